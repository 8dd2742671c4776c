//! Works out a file's text after an edit or a patch.

use crate::Replacement;

/// What a patch does to one file.
pub(crate) enum Operation {
    Add(String),
    Delete,
    Update {
        hunks: Vec<Hunk>,
        moved_to: Option<String>,
    },
}

#[derive(Debug, Default)]
pub struct Hunk {
    /// A line that comes before it.
    after: String,
    old: Vec<String>,
    new: Vec<String>,
}

impl Hunk {
    pub(crate) fn old_text(&self) -> String {
        self.old.join("\n")
    }
}

pub(crate) fn holds(text: &str, part: &str) -> bool {
    text.contains(part) || find(&lines_of(text), &lines_of(part), 0).is_some()
}

/// Each file of a patch that begins `*** Begin Patch`.
pub(crate) fn parse(patch: &str) -> Vec<(String, Operation)> {
    let mut files: Vec<(String, Operation)> = Vec::new();
    for line in patch.lines() {
        // A line of context starts with a space, and may itself look like a header.
        let is_context =
            line.starts_with(' ') && matches!(files.last(), Some((_, Operation::Update { .. })));
        let header = if is_context {
            None
        } else {
            let rest = line.trim().strip_prefix("***");
            rest.map(|rest| rest.split_once(':').unwrap_or((rest, "")))
        };
        let update = |moved_to| Operation::Update {
            hunks: vec![Hunk::default()],
            moved_to,
        };
        match (
            header.map(|(kind, name)| (kind.trim(), name.trim())),
            files.last_mut(),
        ) {
            (Some(("Add File", name)), _) => {
                files.push((name.into(), Operation::Add(String::new())))
            }
            (Some(("Delete File", name)), _) => files.push((name.into(), Operation::Delete)),
            (Some(("Update File", name)), _) => files.push((name.into(), update(None))),
            (Some(("Move File", names)), _) => {
                files.extend(
                    names
                        .split_once("->")
                        .map(|(from, to)| (from.trim().into(), update(Some(to.trim().into())))),
                );
            }
            (Some(("Move to", name)), Some((_, Operation::Update { moved_to, .. }))) => {
                *moved_to = Some(name.into())
            }
            (None, Some((_, Operation::Add(text)))) => {
                *text += &format!("{}\n", line.strip_prefix('+').unwrap_or(line))
            }
            (None, Some((_, Operation::Update { hunks, .. }))) => add_line(hunks, line),
            _ => {}
        }
    }
    files
}

fn add_line(hunks: &mut Vec<Hunk>, line: &str) {
    if let Some(after) = line.strip_prefix("@@") {
        return hunks.push(Hunk {
            after: after.trim_end_matches('@').trim().into(),
            ..Hunk::default()
        });
    }
    let Some(hunk) = hunks.last_mut() else { return };
    let text = line.strip_prefix(['+', '-', ' ']).unwrap_or(line);
    hunk.old
        .extend((!line.starts_with('+')).then(|| text.to_owned()));
    hunk.new
        .extend((!line.starts_with('-')).then(|| text.to_owned()));
}

/// Harnesses forgive a wrong indent, so this does.
fn find(lines: &[String], wanted: &[String], from: usize) -> Option<usize> {
    let search = |trim: fn(&str) -> &str| {
        let fits = |run: &[String]| {
            run.iter()
                .zip(wanted)
                .all(|(line, other)| trim(line) == trim(other))
        };
        Some(
            from + lines
                .get(from..)?
                .windows(wanted.len().max(1))
                .position(fits)?,
        )
    };
    search(str::trim_end).or_else(|| search(str::trim))
}

fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

/// New text whose place cannot be found goes at the end, so that it is still judged: the harness may find one.
pub(crate) fn patched(text: &str, hunks: &[Hunk]) -> String {
    let mut lines = lines_of(text);
    let mut next = 0;
    for hunk in hunks {
        if !hunk.after.is_empty() {
            next = find(&lines, std::slice::from_ref(&hunk.after), next).unwrap_or(next);
        }
        if !hunk.old.is_empty()
            && let Some(at) = find(&lines, &hunk.old, next)
        {
            lines.splice(at..at + hunk.old.len(), hunk.new.iter().cloned());
            next = at + hunk.new.len();
        } else {
            lines.extend(hunk.new.iter().cloned());
        }
    }
    lines.join("\n") + "\n"
}

pub(crate) fn edited(text: &str, replacements: &[Replacement]) -> String {
    let plain = |text: &str| text.replace("\r\n", "\n");
    replacements.iter().fold(plain(text), |text, replacement| {
        let old = plain(&replacement.old);
        let new = plain(&replacement.new);
        match !old.is_empty() && text.contains(&old) {
            true if replacement.is_for_all => text.replace(&old, &new),
            true => text.replacen(&old, &new, 1),
            false => patched(
                &text,
                &[Hunk {
                    after: String::new(),
                    old: lines_of(&old),
                    new: lines_of(&new),
                }],
            ),
        }
    })
}
