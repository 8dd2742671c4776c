//! Export and import: all history as JSON lines, or a folder of Markdown such as Claude Code's auto memory.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use inctx_files::frontmatter::{Frontmatter, Repair};
use serde_json::{Value, json};

use crate::{
    Base, Edit, Error, Memory, NotePath, Outcome, Report, Result, Version, VersionFilter, content,
    folder,
};

const FORMAT: &str = "inctx-memory";
const VERSION: u64 = 1;
/// A version of the longest note fits, with every character escaped.
const MAX_LINE_BYTES: u64 = 2 << 20;

/// A first line, and then each version, the oldest first.
pub fn export(memory: &dyn Memory) -> Result<String> {
    let mut text = format!("{}\n", json!({"format": FORMAT, "version": VERSION}));
    for tier in memory.tiers()? {
        let versions = memory.versions(
            tier,
            None,
            &VersionFilter {
                with_text: true,
                ..VersionFilter::default()
            },
        )?;
        text.extend(
            versions
                .iter()
                .rev()
                .map(|version| format!("{}\n", json!(version))),
        );
    }
    Ok(text)
}

/// What is wrong with one note does not stop the others.
pub(crate) fn reported(path: &str, report: Result<Report>) -> Result<Report> {
    match report {
        Err(error @ (Error::Invalid(_) | Error::Denied(_) | Error::File { .. })) => {
            Ok(Report::new(path, "refused").because(error))
        }
        Err(error @ (Error::Stale { .. } | Error::Taken { .. } | Error::NotFound(_))) => {
            Ok(Report::new(path, "conflict").because(error))
        }
        other => other,
    }
}

/// The whole file is read before anything is written.
pub fn import_history(memory: &dyn Memory, path: &Path) -> Result<Vec<Report>> {
    let file = std::fs::File::open(path).map_err(|cause| Error::file(path, cause))?;
    let mut notes: BTreeMap<i64, Vec<Version>> = BTreeMap::new();
    let mut file = BufReader::new(file);
    let mut lines =
        std::iter::from_fn(
            || match file.by_ref().take(MAX_LINE_BYTES).lines().next()? {
                Ok(line) if line.len() as u64 == MAX_LINE_BYTES => {
                    Some(Err(std::io::Error::other("a line is over 2 MiB")))
                }
                line => Some(line),
            },
        );
    let first = lines
        .next()
        .transpose()
        .map_err(|cause| Error::file(path, cause))?
        .unwrap_or_default();
    match serde_json::from_str::<Value>(first.trim_start_matches('\u{feff}')).unwrap_or_default() {
        first if first["format"] != FORMAT => {
            return Err(Error::file(path, "it is not from `inctx memory export`"));
        }
        first if first["version"] != VERSION => {
            return Err(Error::file(path, "it is from a newer inctx"));
        }
        _ => {}
    }
    for (number, line) in (2..)
        .zip(lines)
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
    {
        let version = line
            .and_then(|line| Ok(serde_json::from_str::<Version>(&line)?))
            .map_err(|cause| Error::file(path, format!("line {number}: {cause}")))?;
        notes.entry(version.note).or_default().push(version);
    }
    let import = |versions: &Vec<Version>| {
        let name = versions
            .iter()
            .rev()
            .find_map(|version| version.path.as_deref())?;
        Some(reported(
            name,
            name.parse()
                .and_then(|path: NotePath| memory.import(path.tier, versions)),
        ))
    };
    notes.values().filter_map(import).collect()
}

/// Claude Code marks what it has learned of the person with a `type`, and that goes to `/user`, unless `into` is given.
pub fn import_folder(memory: &dyn Memory, top: &Path, into: Option<&str>) -> Result<Vec<Report>> {
    let import = |name: &String| {
        let text = folder::read(&top.join(name))?;
        let fields = Frontmatter::or_empty(&content::document(&text), Repair::Everything);
        let kind = fields
            .text("type")
            .or_else(|| fields.get("metadata")?["type"].as_str());
        let usual = if matches!(kind, Some("user" | "feedback")) {
            "/user"
        } else {
            "/project"
        };
        let path = format!("{}/{name}", into.unwrap_or(usual).trim_end_matches('/')).parse()?;
        Ok(
            match memory.change(&path, Edit::Write(text.clone()), Base::Absent) {
                Err(Error::Stale {
                    current: Some(note),
                    ..
                }) if note.text == text => Report::new(path, "unchanged"),
                Err(Error::Stale { .. }) => {
                    Report::new(path, "conflict").because("another text is there")
                }
                outcome => Report::new(
                    path,
                    if matches!(outcome?, Outcome::Proposed(_)) {
                        "proposed"
                    } else {
                        "imported"
                    },
                ),
            },
        )
    };
    folder::files(top)?
        .iter()
        .filter(|name| name.ends_with(".md"))
        .map(|name| reported(name, import(name)))
        .collect()
}
