//! Notes, their history, and the store's settings.

use inctx_memory::access::Policy;
use inctx_memory::tokens::Token;
use inctx_memory::{Error, Hit, Note, NotePath, Outcome, Report, Stamp, Tier, Version};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::audit::when;
use super::page::{BAD, DIM, GOOD, PLAIN, Page, STRONG, WARN, padded, width};
use super::words::name_of;

fn time(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

fn who(Stamp { author, agent, .. }: &Stamp) -> String {
    agent
        .as_ref()
        .filter(|agent| *agent != author)
        .map_or(author.clone(), |agent| format!("{agent} for {author}"))
}

/// A block for each item, or `otherwise` if there is none.
fn each<T>(items: &[T], otherwise: &str, write: impl Fn(&mut Page, &T)) -> String {
    let mut page = Page::default();
    items.iter().for_each(|item| write(&mut page, item));
    items
        .is_empty()
        .then(|| page.paragraph(0, otherwise, PLAIN));
    page.finish()
}

pub(crate) fn note_json(note: &Note) -> Value {
    json!({"path": note.path, "sha256": note.sha256, "version": note.version, "bytes": note.size, "summary": note.summary, "time": time(note.updated)})
}

pub(crate) fn list(notes: &[Note], project: &str) -> String {
    each(
        notes,
        &format!(
            "There are no notes here. `inctx memory write /project/NAME.md` saves one. This project is called {project}; if it had another name, give that with --project."
        ),
        |page, note| {
            page.line(&[
                (&note.path, STRONG),
                (
                    &format!(
                        "  v{}  {:.12}  {}",
                        note.version,
                        note.sha256,
                        when(time(note.updated))
                    ),
                    DIM,
                ),
            ]);
            page.paragraph(2, &note.summary, PLAIN);
        },
    )
}

pub(crate) fn hits(hits: &[Hit]) -> String {
    each(hits, "No note matches.", |page, hit| {
        page.line(&[(&hit.path, STRONG)]);
        page.paragraph(2, &hit.snippet, PLAIN);
    })
}

pub(crate) fn outcome_json(path: &NotePath, outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Written(note) => {
            json!({"action": "written", "path": note.path, "sha256": note.sha256, "version": note.version})
        }
        Outcome::Removed => json!({"action": "removed", "path": path.as_str()}),
        Outcome::Proposed(id) => {
            json!({"action": "proposed", "path": path.as_str(), "proposal": id})
        }
    }
}

pub(crate) fn outcome(path: &NotePath, outcome: &Outcome) -> String {
    let text = match outcome {
        Outcome::Written(note) => {
            format!(
                "{} is at version {}, with hash {:.12}.",
                note.path, note.version, note.sha256
            )
        }
        Outcome::Removed => {
            format!("{path} is removed. `inctx memory restore {path}` brings it back.")
        }
        Outcome::Proposed(id) => format!(
            "{path} has not changed yet. This is proposal {id}, and waits for a person in `inctx memory review`."
        ),
    };
    Page::saying(&text)
}

pub(crate) fn conflict_json(error: &Error, advice: Option<&str>) -> Value {
    let (path, note) = match error {
        Error::Stale { path, current } => (Some(path), current.as_ref()),
        Error::Taken { path, .. } => (Some(path), None),
        _ => (None, None),
    };
    let (sha256, text, version) = (
        note.map(|note| &note.sha256),
        note.map(|note| &note.text),
        note.map(|note| note.version),
    );
    json!({"action": "conflict", "why": advice.map_or(error.to_string(), |advice| format!("{error}; {advice}")), "path": path, "sha256": sha256, "text": text, "version": version})
}

pub(crate) fn conflict(error: &Error, advice: Option<&str>) -> String {
    let mut page = Page::default();
    page.labelled(
        &[("conflict  ", BAD)],
        &format!(
            "{error}, so nothing was changed{}.",
            advice
                .map(|advice| format!("; {advice}"))
                .unwrap_or_default()
        ),
        PLAIN,
    );
    if let Error::Stale {
        current: Some(note),
        ..
    } = error
    {
        page.paragraph(
            10,
            &format!(
                "Start again from version {}, below, and give --if-sha {:.12}.",
                note.version, note.sha256
            ),
            PLAIN,
        );
        page.blank();
        page.quote(&note.text);
    }
    page.finish()
}

pub(crate) fn reports(reports: &[Report]) -> String {
    each(reports, "Nothing needed changing.", |page, report| {
        page.line(&[
            (
                &padded(&report.action, 14),
                if report.is_trouble() { BAD } else { GOOD },
            ),
            (&report.path, PLAIN),
        ]);
        report
            .why
            .iter()
            .for_each(|why| page.paragraph(14, why, DIM));
    })
}

pub(crate) fn version_json(one: &Version) -> Value {
    let Stamp {
        author,
        agent,
        session,
        turn,
        reason,
    } = &one.stamp;
    json!({
        "version": one.version, "sha256": one.sha256, "author": author, "time": time(one.time), "path": one.path, "operation": one.operation,
        "agent": agent, "session": session, "turn": turn, "reason": reason, "proposal": one.proposal, "redacted": one.redacted.map(time),
    })
}

pub(crate) fn log(versions: &[Version]) -> String {
    each(versions, "There is no such change.", |page, one| {
        let what = format!(
            "  v{} {}{}",
            one.version,
            name_of(one.operation),
            if one.redacted.is_some() {
                ", redacted"
            } else {
                ""
            }
        );
        page.line(&[
            (one.path.as_deref().unwrap_or("(no path)"), STRONG),
            (&what, PLAIN),
            (
                &format!("  {:.12}", one.sha256.as_deref().unwrap_or_default()),
                DIM,
            ),
        ]);
        let (session, turn) = (
            one.stamp.session.as_ref().map(|id| format!("session {id}")),
            one.stamp.turn.map(|turn| format!("turn {turn}")),
        );
        let facts = [
            Some(when(time(one.time))),
            Some(who(&one.stamp)),
            session,
            turn,
            one.proposal.map(|id| format!("proposal {id}")),
        ];
        page.paragraph(
            2,
            &facts.into_iter().flatten().collect::<Vec<_>>().join(", "),
            DIM,
        );
        one.stamp
            .reason
            .iter()
            .for_each(|reason| page.paragraph(2, reason, PLAIN));
    })
}

pub(super) fn write_diff(page: &mut Page, indent: &str, diff: &str) {
    for line in diff.lines() {
        let style = [("+", GOOD), ("-", WARN), ("@", DIM)]
            .into_iter()
            .find(|(mark, _)| line.starts_with(mark))
            .map_or(PLAIN, |(_, style)| style);
        page.line(&[(indent, PLAIN), (&line.replace('\t', "    "), style)]);
    }
}

pub(crate) fn diff(diff: &str) -> String {
    each(
        Some(diff).filter(|diff| !diff.is_empty()).as_slice(),
        "The texts are the same.",
        |page, diff| write_diff(page, "", diff),
    )
}

pub(crate) fn blame(lines: &[(&Version, &str)]) -> String {
    let label = |one: &Version| {
        format!(
            "v{} {} {} {:.8}",
            one.version,
            time(one.time).strftime("%F"),
            who(&one.stamp),
            one.stamp.session.as_deref().unwrap_or_default()
        )
    };
    let columns = lines
        .iter()
        .map(|(one, _)| width(label(one).trim_end()))
        .max()
        .unwrap_or_default();
    each(lines, "It has no lines.", |page, (one, text)| {
        page.line(&[
            (&padded(label(one).trim_end(), columns + 2), DIM),
            (&text.replace('\t', "    "), PLAIN),
        ])
    })
}

pub(crate) fn policies(all: &[(Tier, Policy)]) -> String {
    each(all, "", |page, (tier, policy)| {
        let writes = if policy.review || *tier == Tier::Org {
            "All writes but an admin's go to review."
        } else {
            "Writes take effect at once."
        };
        let dreams = policy
            .accept_from
            .map(|least| format!(" A dream's note is accepted from {least} sessions."))
            .unwrap_or_default();
        page.labelled(
            &[(&padded(&format!("/{}", tier.name()), 10), STRONG)],
            &format!("{writes}{dreams}"),
            PLAIN,
        );
    })
}

pub(crate) fn token_json(
    Token {
        name,
        grant,
        created,
        revoked,
    }: &Token,
) -> Value {
    json!({"name": name, "role": grant.role, "user": grant.user, "tiers": grant.tiers, "projects": grant.projects, "created": time(*created), "revoked": revoked.map(time)})
}

pub(crate) fn tokens(all: &[Token]) -> String {
    each(
        all,
        "There are no tokens. `inctx memory token add NAME` makes one.",
        |page,
         Token {
             name,
             grant,
             revoked,
             ..
         }| {
            page.line(&[
                (name, STRONG),
                (&format!("  {}", name_of(grant.role)), PLAIN),
                (if revoked.is_some() { "  revoked" } else { "" }, BAD),
            ]);
            let (tiers, projects) = (
                grant.tiers.iter().map(|tier| format!("/{} ", tier.name())),
                grant.projects.as_ref().map(|names| names.join(", ")),
            );
            page.paragraph(
                2,
                &format!(
                    "{}as {}, in {}",
                    tiers.collect::<String>(),
                    grant.user,
                    projects.unwrap_or("all projects".into())
                ),
                DIM,
            );
        },
    )
}

pub(crate) fn serving(url: &str, has_token: bool) -> String {
    let mut page = Page::default();
    page.line(&[
        ("Serving the memory at ", PLAIN),
        (url, STRONG),
        (" until Ctrl-C.", PLAIN),
    ]);
    for (label, route) in [
        ("Review", "review"),
        ("MCP", "mcp"),
        ("OpenAPI", "openapi.json"),
    ] {
        page.line(&[
            (&padded(&format!("  {label}"), 11), DIM),
            (&format!("{url}/{route}"), PLAIN),
        ]);
    }
    (!has_token).then(|| {
        page.paragraph(
            0,
            "There is no token yet. Make one with `inctx memory token add NAME --role admin`.",
            WARN,
        )
    });
    page.finish()
}
