//! Hash locks, search and the index.

use inctx_memory::{Base, Edit, Error, Tier, index};

use crate::support::{Team, move_to, on_each_store, path, remove, text, write};

on_each_store!(
    a_stale_change_is_refused_or_merged,
    a_note_and_a_folder_cannot_share_a_path,
    search_ranks_by_stems,
    no_tier_crowds_another_out_of_the_index
);

fn a_stale_change_is_refused_or_merged(team: &Team) {
    let memory = &*team.admin();
    let note = path("/project/a.md");
    let first = write(memory, "/project/a.md", "one\ntwo\n").sha256;
    assert_eq!(first, inctx_files::sha256(b"one\ntwo\n"));
    write(memory, "/project/a.md", "ONE\ntwo\n");
    for (edit, base) in [
        (Edit::Write("x".into()), Base::Absent),
        (Edit::Write("x".into()), Base::Hash(first.clone())),
        (Edit::Remove, Base::Hash(first.clone())),
        (move_to("/project/b.md"), Base::Hash(first.clone())),
        (Edit::Write("uno\ntwo\n".into()), Base::Merge(first.clone())),
    ] {
        match memory.change(&note, edit.clone(), base) {
            Err(Error::Stale { current, .. }) => assert_eq!(current.unwrap().text, "ONE\ntwo\n"),
            other => panic!("{edit:?}: {other:?}"),
        }
    }
    let appended = Edit::Write("one\ntwo\nthree\n".into());
    memory.change(&note, appended, Base::Merge(first)).unwrap();
    assert_eq!(text(memory, "/project/a.md"), "ONE\ntwo\nthree\n");
    // The same text again makes no version.
    assert_eq!(
        write(memory, "/project/a.md", "ONE\ntwo\nthree\n").version,
        3
    );
}

fn a_note_and_a_folder_cannot_share_a_path(team: &Team) {
    let memory = &*team.admin();
    write(memory, "/project/a/b.md", "x");
    for name in ["/project/a", "/project/a/b.md/c.md"] {
        match memory.change(&path(name), Edit::Write("x".into()), Base::Any) {
            Err(Error::Taken { path, .. }) => assert_eq!(path, "/project/a/b.md"),
            other => panic!("{name}: {other:?}"),
        }
    }
}

fn search_ranks_by_stems(team: &Team) {
    let memory = &*team.admin();
    write(
        memory,
        "/project/retry.md",
        "# Payments\n\nRetrying a charge needs the same key.\n",
    );
    write(memory, "/org/zh.md", "数据库的缓存必须在测试前清空。");
    write(memory, "/user/tea.md", "The key to good tea is the water.");
    for (query, tier, expected) in [
        (
            "What key do retried charges need?",
            None,
            &["/project/retry.md", "/user/tea.md"][..],
        ),
        ("缓存怎么清空", None, &["/org/zh.md"]),
        ("库", None, &["/org/zh.md"]),
        ("key", Some(Tier::User), &["/user/tea.md"]),
        ("key", Some(Tier::Agent), &[]),
        (r#""foo-bar* NEAR( ^x: %00"#, None, &[]),
        ("", None, &[]),
    ] {
        let hits = memory.search(tier, query, 10).unwrap();
        let found: Vec<_> = hits.into_iter().map(|hit| hit.path).collect();
        assert_eq!(found, expected, "{query}");
    }
    let hits = memory.search(None, "retries", 10).unwrap();
    assert_eq!(hits[0].snippet, "Retrying a charge needs the same key.");
    remove(memory, "/user/tea.md");
    assert!(memory.search(None, "tea", 10).unwrap().is_empty());
}

fn no_tier_crowds_another_out_of_the_index(team: &Team) {
    let memory = &*team.admin();
    write(memory, "/org/first.md", "Old, and alone in its tier.");
    for number in 0..40 {
        write(
            memory,
            &format!("/project/{number}.md"),
            &"word ".repeat(50),
        );
    }
    let index = index::text(memory).unwrap();
    assert!(index.len() < 5_200, "{index}");
    assert!(index.contains("/org/first.md"), "{index}");
    assert!(index.ends_with("search finds them.\n"), "{index}");
}
