//! A session as one page that loads nothing. Its script sets a transcript's words only as text.

use std::collections::BTreeSet;

use inctx_audit::cache::{Cause, Miss};
use inctx_audit::{Audited, AuditedThread, Held, Standing, Written};
use inctx_context::{Evidence, Source};
use serde_json::{Value, json};

use super::{cache, details, label, standing, when};
use crate::render::words;

fn thread(
    session: &Audited,
    AuditedThread {
        thread,
        held,
        writes,
        misses,
    }: &AuditedThread,
    texts: &[&str],
) -> Value {
    let load = |held: &Held| {
        json!({
            "lane": if held.load.source == Source::SkillEntry { "skills, listed".into() } else { label(session, held) },
            "label": label(session, held),
            "details": details(session, held),
            "first": held.load.first_turn,
            "last": held.load.last_turn.unwrap_or(thread.turns.len()),
            "text": texts.binary_search(&held.text()).ok(),
            "is_entry": held.is_entry(),
            "is_cut": held.cut.is_some(),
            "is_predicted": held.evidence != Evidence::Observed,
        })
    };
    let write = |write: &Written| {
        let rules = write.rules.iter().map(|(path, state)| {
            json!([
                session.show(path),
                standing(*state),
                matches!(state, Standing::Lacked(_))
            ])
        });
        let findings = session.findings.iter().filter(|one| {
            (&one.thread, one.turn, &one.file) == (&thread.name, write.turn, &write.file)
        });
        let findings = findings.map(
            |one| json!({"kind": one.kind, "path": session.show(&one.path), "message": one.message, "fix": one.fix}),
        );
        json!({"turn": write.turn, "file": session.show(&write.file), "rules": rules.collect::<Value>(), "findings": findings.collect::<Value>()})
    };
    let miss = |miss: &Miss| {
        let (message, fix) = cache::words(session, miss);
        let finding = json!({"kind": "cache-break", "path": cache::subject(session, miss), "message": message, "fix": fix});
        json!({"turn": miss.turn, "line": cache::line(miss), "finding": (miss.cause == Cause::Break).then_some(finding)})
    };
    let parent_turn = session.threads.first().map(|main| {
        main.thread
            .turns
            .partition_point(|turn| turn.time <= thread.started)
    });
    json!({
        "name": thread.name,
        "kind": thread.kind,
        "turns": thread.turns.len(),
        "parent_turn": parent_turn,
        "compactions": thread.compactions,
        "usage": thread.turns.iter().map(|turn| json!([turn.input, turn.cache_read, turn.cache_write])).collect::<Value>(),
        "misses": misses.iter().map(miss).collect::<Value>(),
        "loads": held.iter().filter(|held| held.load.first_turn <= thread.turns.len()).map(load).collect::<Value>(),
        "writes": writes.iter().map(write).collect::<Value>(),
    })
}

pub(crate) fn page(session: &Audited) -> String {
    let texts: BTreeSet<_> = session
        .threads
        .iter()
        .flat_map(|thread| &thread.held)
        .map(Held::text)
        .collect();
    let texts = Vec::from_iter(texts);
    let listed = &session.session;
    let data = json!({
        "title": format!("{} {}", listed.harness, session.version().unwrap_or_default()),
        "about": format!("Session {} · {} · {} UTC", listed.id, words::count(session.turns(), "turn", "turns"), when(listed.ended)),
        "notes": session.notes,
        "threads": session.threads.iter().map(|one| thread(session, one, &texts)).collect::<Value>(),
        "texts": texts,
    });
    // With no `<` in it, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = [inctx_html::STYLE, include_str!("page.css")].concat(),
        data = data,
        script = include_str!("page.js")
    )
}
