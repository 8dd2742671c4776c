//! A damaged database is named, with the way to recover, and is left as it is.

use std::fs;
use std::path::Path;

use crate::dream::sessions;
use crate::support::Tree;
use crate::team::Team;

fn check(tree: &Tree, file: &Path, arguments: &[&str], advice: &str) {
    let whole = fs::read(file).unwrap();
    let mut overwritten = whole.clone();
    overwritten[4096..].fill(0xa5);
    for damaged in [
        b"not a database\n".repeat(100),
        whole[..whole.len() / 2].to_vec(),
        overwritten,
    ] {
        fs::write(file, &damaged).unwrap();
        let output = tree.run(arguments);
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{error}");
        for words in [
            file.to_str().unwrap(),
            "it is damaged",
            "move it aside",
            advice,
        ] {
            assert!(error.contains(words), "{error}");
        }
        assert!(fs::read(file).unwrap() == damaged);
    }
    fs::rename(file, file.with_extension("damaged")).unwrap();
}

#[test]
fn a_memory_store_comes_back_from_a_synced_folder() {
    let team = Team::sqlite();
    team.with("write /project/a.md", "kept");
    team.ask("sync ../notes");
    check(
        &team.tree,
        Path::new(&team.store),
        &["memory", "ls"],
        "inctx memory sync",
    );
    team.ask("sync ../notes");
    assert_eq!(team.text("/project/a.md"), "kept");
}

#[test]
fn a_ledger_comes_back_from_the_transcripts() {
    let tree = Tree::new("\n=== AGENTS.md\nROOT");
    sessions(&tree, 0..1, |script| _ = script.says("Hello."));
    let before = tree.run(&["audit"]).stdout;
    check(
        &tree,
        &tree.root.join("home/.local/share/inctx/ledger.sqlite"),
        &["audit"],
        "inctx audit",
    );
    assert_eq!(tree.run(&["audit"]).stdout, before);
}
