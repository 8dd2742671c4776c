//! What an audit keeps finding, and the edit to a rule that would stop it.

use std::collections::BTreeSet;
use std::path::Path;

use inctx_audit::{Audited, Kind as Found, Standing};
use inctx_context::Source;
use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::paths;
use inctx_harness::transcript::Speech;
use serde_json::json;

use crate::corrections::shared_folder;
use crate::known::Known;
use crate::patterns::{Group, Lesson, Target};
use crate::sessions::{Kind, Sighting};
use crate::words::{pattern, quote, slug};

/// A line that forbids one piece of code or one command, with no exception.
fn forbidden(line: &str) -> Option<&str> {
    let found = pattern!(r"(?i)(?:\b(?:never|do not|don't|must not)(?: (?:use|call|run|import|write|add))? |(?:不要|禁止)(?:使用|调用|运行|用)? ?)`([^`]{4,60})`").captures(line)?;
    let code = found.get(1)?.as_str();
    (!pattern!(r"(?i)\b(?:unless|except|without|when|if|outside)\b").is_match(line))
        .then(|| code.find('(').map_or(code, |at| &code[..=at]))
}

pub(crate) fn sight(session: &Audited) -> Vec<Sighting> {
    let inside = |path: &Path| paths::relative(session.root.as_ref()?, path);
    let sighting = |kind, key, turn, text: &str, details| Sighting {
        kind,
        key,
        turn,
        quote: quote(text, 240),
        details,
        is_untrusted: false,
    };
    let mut sightings = Vec::new();
    for finding in &session.findings {
        let kind = match finding.kind {
            Found::Ignored => Kind::Ignored,
            Found::SkillNotCalled => Kind::SkillNotCalled,
            Found::Late => Kind::Late,
            _ => continue,
        };
        sightings.extend(
            inside(&finding.path)
                .zip(inside(&finding.file))
                .map(|(rule, file)| sighting(kind, rule, finding.turn, &file.clone(), vec![file])),
        );
    }
    // An audit calls a rule ignored only by its guard. These have none yet.
    for (thread, held) in session
        .threads
        .iter()
        .flat_map(|thread| thread.held.iter().map(move |held| (thread, held)))
    {
        let Some((real, rule)) = held
            .real
            .as_ref()
            .filter(|_| held.load.source == Source::File)
            .and_then(|real| Some((real, inside(real)?)))
        else {
            continue;
        };
        for (line, code) in held
            .text()
            .lines()
            .filter_map(|line| Some((line.trim(), forbidden(line)?)))
        {
            let had_it = |write: &&inctx_audit::Written| {
                write
                    .rules
                    .iter()
                    .any(|(path, state)| path == real && matches!(state, Standing::Held(_)))
            };
            let writes = thread
                .writes
                .iter()
                .filter(had_it)
                .filter(|write| write.file.extension().is_none_or(|ending| ending != "md"));
            let written = writes.filter_map(|write| {
                let kind = write
                    .file
                    .extension()
                    .map_or(paths::name(&write.file).into(), |ending| {
                        format!("*.{}", ending.display())
                    });
                Some((
                    write.turn,
                    &**write.added.iter().find(|added| added.contains(code))?,
                    "text",
                    kind,
                ))
            });
            let is_run = |script: &str| {
                script
                    .split(['&', ';', '\n'])
                    .any(|command| format!("{} ", command.trim()).starts_with(&format!("{code} ")))
            };
            let calls = thread.thread.talk.iter().filter(|said| {
                said.kind == Speech::Shell && held.load.is_in(said.turn) && is_run(&said.text)
            });
            let first = written
                .chain(calls.map(|said| (said.turn, &*said.text, "command", String::new())))
                .next();
            let details =
                |key: &str, kind: &str| [&*rule, line, code, key, kind].map(str::to_owned).into();
            sightings.extend(first.map(|(turn, text, key, kind)| {
                sighting(
                    Kind::Unguarded,
                    format!("{rule} {code}"),
                    turn,
                    text,
                    details(key, &kind),
                )
            }));
        }
    }
    sightings
}

/// The folder whose rule or skill it is, with a `/` after it unless it is the top.
fn holder(rule: &str) -> String {
    let parts = rule
        .split('/')
        .take(rule.matches('/').count())
        .take_while(|part| !part.starts_with('.'));
    parts.map(|part| format!("{part}/")).collect()
}

fn guard(known: &Known, group: &Group) -> Option<Lesson> {
    let [rule, line, code, key, ..] = &group.seen.first()?.1.details[..] else {
        return None;
    };
    let file = known
        .world
        .read(&known.world.root().join(rule))
        .filter(|file| file.text.contains(line))?;
    let fields = Some(Frontmatter::or_empty(&file, Repair::Everything)).filter(|fields| {
        fields
            .get("guards")
            .is_none_or(|all| !all.to_string().contains(code.trim_end_matches('(')))
    })?;
    // For all files it would block prose that names the code.
    let kinds = group
        .seen
        .iter()
        .filter_map(|(_, one)| one.details.get(4))
        .filter(|kind| !kind.is_empty());
    let seen = BTreeSet::from_iter(kinds.map(|kind| format!("**/{kind}")));
    let scope = [fields.list("paths"), seen.into_iter().collect()]
        .iter()
        .find(|paths| !paths.is_empty())
        .map(|paths| format!("paths: {}\n", json!(paths)))
        .unwrap_or_default();
    let (id, value) = (
        format!("no-{}", slug(code)),
        if key == "text" {
            regex::escape(code)
        } else {
            code.clone()
        },
    );
    let text = format!(
        "---\n{scope}guards:\n  - id: {id}\n    {key}: {}\n    message: {}\n---\n",
        json!(value),
        json!(line.trim_start_matches(['-', '*', ' ']))
    );
    let why = format!(
        "The model had {rule}, which forbids `{code}`, and did it all the same. A guard stops that outside the model, once `inctx install` has run."
    );
    Some(Lesson::new(
        Target::File(format!("{}.agents/rules/{id}.md", holder(rule)), text),
        why,
    ))
}

pub(crate) fn lesson(group: &Group, known: &Known) -> Option<Lesson> {
    let (first, files) = (group.seen.first()?.1, || {
        group
            .seen
            .iter()
            .flat_map(|(_, one)| &one.details)
            .map(String::as_str)
    });
    let (rule, text) = (&first.key, known.text(&first.key));
    match first.kind {
        Kind::Unguarded => guard(known, group),
        Kind::Ignored if !text.as_ref()?.contains("action: warn") => {
            known.world.diagnostics.remark(format!(
                "In {} sessions the model broke a guard of {rule}. `inctx install` enforces it.",
                group.count()
            ));
            None
        }
        Kind::Ignored => {
            let why = format!(
                "The model had {rule}, and wrote what its guard forbids. A warning does not stop it."
            );
            Some(Lesson::new(
                Target::File(rule.clone(), text?.replace("action: warn", "action: deny")),
                why,
            ))
        }
        Kind::SkillNotCalled => {
            let (name, glob) = (
                paths::name(paths::parent(Path::new(rule))),
                shared_folder(files())? + "/**",
            );
            let why = format!(
                "The skill `{name}` was listed, and never loaded before these writes. A path rule arrives whether or not a skill is chosen."
            );
            text.map(|_| {
                Lesson::note(
                    &format!("skill {name}"),
                    format!("Load the skill `{name}` (`{rule}`) before you change these files."),
                    why,
                )
                .for_paths(&glob)
            })
        }
        _ => {
            let (root, place) = (
                known.text("AGENTS.md").unwrap_or_default(),
                shared_folder(files()).map_or("a file that it covers".into(), |folder| {
                    format!("in `{folder}`")
                }),
            );
            let why = format!(
                "{rule} keeps arriving only after the write. `inctx install` delivers it in time; this line is for those who lack the hook."
            );
            let end = if root.contains("\r\n") { "\r\n" } else { "\n" };
            let added = format!(
                "{root}{}Before you write {place}, read `{rule}`.{end}",
                if root.is_empty() || root.ends_with('\n') {
                    ""
                } else {
                    end
                }
            );
            (text.is_some() && !root.contains(rule))
                .then(|| Lesson::new(Target::File("AGENTS.md".into(), added), why))
        }
    }
}
