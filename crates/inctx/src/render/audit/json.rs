//! A field here is a promise: add to it, and never rename or remove.

use inctx_audit::origin::Origin;
use inctx_audit::summary::Summary;
use inctx_audit::{Audited, AuditedThread, Held, Standing, Written};
use inctx_context::tokens;
use inctx_files::World;
use inctx_harness::transcript::{Changed, Turn};
use serde_json::{Value, json};

use crate::render::json::{document, path};

fn piece(held: &Held, with_text: bool) -> Value {
    let (load, text) = (&held.load, held.text());
    json!({
        "source": load.source,
        "path": load.path.as_ref().map(path),
        "sha256": load.sha256,
        "reason": load.reason,
        "trigger": load.trigger.as_ref().map(path),
        "evidence": held.evidence,
        "bytes": text.len(),
        "tokens": tokens(text),
        "cut": held.cut.map(|(kept, total)| json!({"kept_bytes": kept, "total_bytes": total})),
        "text": with_text.then_some(text),
        "commit": held.as_of.as_ref().and_then(|as_of| as_of.commit.as_ref()),
        "changed_since": held.as_of.as_ref().map(|as_of| as_of.has_changed),
    })
}

fn write(thread: &AuditedThread, write: &Written) -> Value {
    let rule = |(rule, standing): &(_, Standing)| {
        let (state, evidence) = match standing {
            Standing::Held(evidence) => (json!("had"), Some(*evidence)),
            Standing::Lacked(kind) => (json!(kind), None),
            Standing::Unknown => (json!("unknown"), None),
        };
        json!({"path": path(rule), "state": state, "evidence": evidence})
    };
    json!({"thread": thread.thread.name, "turn": write.turn, "file": path(&write.file), "rules": write.rules.iter().map(rule).collect::<Value>()})
}

fn session(session: &Audited, with_text: bool) -> Value {
    let loads = session
        .threads
        .iter()
        .flat_map(|AuditedThread { thread, held, .. }| {
            held.iter()
                .filter(|held| held.load.first_turn <= thread.turns.len())
                .map(|held| {
                    let mut fields = piece(held, with_text);
                    fields["thread"] = json!(thread.name);
                    fields["first_turn"] = json!(held.load.first_turn);
                    fields["last_turn"] = json!(held.load.last_turn.unwrap_or(thread.turns.len()));
                    fields
                })
        });
    let threads = session.threads.iter().map(|AuditedThread { thread, misses, .. }| {
        let sum = |count: fn(&Turn) -> u64| thread.turns.iter().map(count).fold(0, u64::saturating_add);
        json!({
            "id": thread.name,
            "type": thread.kind,
            "turns": thread.turns.len(),
            "compactions": thread.compactions,
            "resumes": thread.resumes,
            "cache_misses": misses.iter().map(|miss| json!({"turn": miss.turn, "cause": miss.cause, "tokens": miss.tokens, "is_estimate": miss.is_estimate})).collect::<Value>(),
            "usage": {"input": sum(|turn| turn.input), "cache_read": sum(|turn| turn.cache_read), "cache_write": sum(|turn| turn.cache_write), "output": sum(|turn| turn.output)},
        })
    });
    let findings = session.findings.iter().map(|finding| {
        json!({
            "kind": finding.kind,
            "path": path(&finding.path),
            "thread": finding.thread,
            "turn": finding.turn,
            "file": path(&finding.file),
            "message": finding.message,
            "fix": finding.fix,
        })
    });
    let breaks = session.cache_breaks().map(|(thread, miss)| {
        let (message, fix) = super::cache::words(session, miss);
        let (place, tool) = match &miss.changed {
            Some(Changed::Text { place, .. } | Changed::Setting(place)) => (Some(&**place), None),
            Some(Changed::Tool { name, .. }) => (Some("the tools"), Some(name)),
            _ => (None, None),
        };
        json!({
            "kind": "cache-break",
            "path": miss.file().map(path),
            "thread": thread.name,
            "turn": miss.turn,
            "file": null,
            "message": message,
            "fix": fix,
            "place": place,
            "tool": tool,
            "tokens": miss.tokens,
        })
    });
    json!({
        "id": session.session.id,
        "harness": session.session.harness,
        "version": session.version(),
        "cwd": path(&session.session.folder),
        "ended": session.session.ended,
        "turns": session.turns(),
        "threads": threads.collect::<Value>(),
        "loads": loads.collect::<Value>(),
        "writes": session.threads.iter().flat_map(|thread| thread.writes.iter().map(|one| write(thread, one))).collect::<Value>(),
        "findings": findings.chain(breaks).collect::<Value>(),
    })
}

fn with_notes<'a>(
    world: &World,
    sessions: impl IntoIterator<Item = &'a Audited>,
    fields: Value,
) -> String {
    for session in sessions {
        session.notes.iter().for_each(|note| {
            world
                .diagnostics
                .remark(format!("Session {}: {note}", session.session.id))
        });
    }
    document(world, fields)
}

pub(crate) fn sessions(world: &World, all: &[Audited], with_text: bool) -> String {
    with_notes(
        world,
        all,
        json!({"sessions": all.iter().map(|one| session(one, with_text)).collect::<Value>()}),
    )
}

pub(crate) fn turn(
    world: &World,
    session: &Audited,
    thread: &AuditedThread,
    turn: usize,
    with_text: bool,
) -> String {
    let pieces = thread
        .held
        .iter()
        .filter(|held| held.load.is_in(turn))
        .map(|held| piece(held, with_text));
    with_notes(
        world,
        [session],
        json!({"pieces": pieces.collect::<Value>()}),
    )
}

pub(crate) fn origin(world: &World, origin: Option<&Origin>) -> String {
    let found = origin.map(
        |Origin {
             session,
             thread,
             write: at,
         }| {
            let mut fields = write(
                &session.threads[*thread],
                &session.threads[*thread].writes[*at],
            );
            (fields["session"], fields["harness"]) =
                (json!(session.session.id), json!(session.session.harness));
            fields
        },
    );
    with_notes(
        world,
        origin.map(|origin| &origin.session),
        json!({"places": [], "write": found}),
    )
}

pub(crate) fn summary(world: &World, summary: &Summary) -> String {
    let rules = summary.rules.iter().map(|(file, rule)| {
        json!({"path": path(file), "due": rule.due, "in_time": rule.in_time, "unknown": rule.unknown, "ignored": rule.ignored, "resident_tokens": rule.resident_tokens})
    });
    let skills = summary.skills.iter().map(|(file, skill)| {
        json!({"path": path(file), "listed": skill.listed, "called": skill.called, "resident_tokens": skill.resident_tokens})
    });
    let fields = json!({
        "session_count": summary.sessions,
        "turns": summary.turns,
        "rules": rules.collect::<Value>(),
        "skills": skills.collect::<Value>(),
        "unused": summary.unused(world).iter().map(path).collect::<Value>(),
    });
    document(world, fields)
}
