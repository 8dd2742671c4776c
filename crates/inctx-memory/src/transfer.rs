//! Export and import: all history as JSON lines, or a folder of Markdown such as Claude Code's auto memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use inctx_files::frontmatter::{Frontmatter, Repair};
use serde_json::{Value, json};

use crate::{
    Base, ChangeOutcome, Edit, Error, ExportedVersion, Memory, NoteId, NotePath, Report,
    ReportAction, Result, VersionFilter, content, disk,
};

const FORMAT: &str = "inctx-memory";
const FORMAT_VERSION: u64 = 1;
/// A version of the longest note fits, with every character escaped.
const MAX_LINE_BYTES: u64 = 2 << 20;

/// Returns a header line, and then a line for each version, the oldest first.
pub fn export(memory: &dyn Memory) -> Result<String> {
    let mut text = format!("{}\n", json!({"format": FORMAT, "version": FORMAT_VERSION}));
    for tier in memory.tiers()? {
        let versions = memory.versions(tier, None, &VersionFilter::all_with_text())?;
        for version in versions.into_iter().rev() {
            text += &format!("{}\n", json!(ExportedVersion::from(version)));
        }
    }
    Ok(text)
}

fn read_line(file: &mut impl BufRead) -> io::Result<Option<String>> {
    let line = file.take(MAX_LINE_BYTES).lines().next().transpose()?;
    if line
        .as_ref()
        .is_some_and(|line| line.len() as u64 == MAX_LINE_BYTES)
    {
        return Err(io::Error::other("a line is over 2 MiB"));
    }
    Ok(line)
}

/// Returns each note's versions, the oldest first.
fn read_export(path: &Path) -> Result<BTreeMap<NoteId, Vec<ExportedVersion>>> {
    let file = File::open(path).map_err(|cause| Error::file(path, cause))?;
    let mut file = BufReader::new(file);
    let header = read_line(&mut file)
        .map_err(|cause| Error::file(path, cause))?
        .unwrap_or_default();
    let header: Value =
        serde_json::from_str(header.trim_start_matches('\u{feff}')).unwrap_or_default();
    if header["format"] != FORMAT {
        return Err(Error::file(path, "it is not from `inctx memory export`"));
    }
    if header["version"] != FORMAT_VERSION {
        return Err(Error::file(path, "it is from a newer inctx"));
    }
    let mut notes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for number in 2_u64.. {
        let at_line = |cause: io::Error| Error::file(path, format!("line {number}: {cause}"));
        let Some(line) = read_line(&mut file).map_err(at_line)? else {
            break;
        };
        if !line.trim().is_empty() {
            let version: ExportedVersion =
                serde_json::from_str(&line).map_err(|cause| at_line(cause.into()))?;
            notes.entry(version.note).or_default().push(version);
        }
    }
    Ok(notes)
}

/// Imports an export. The whole file is read before anything is written.
pub fn import_history(memory: &dyn Memory, path: &Path) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for versions in read_export(path)?.values() {
        let Some(name) = versions
            .iter()
            .rev()
            .find_map(|version| version.path.as_deref())
        else {
            continue;
        };
        let imported = name
            .parse()
            .and_then(|path: NotePath| memory.import(path.tier, versions));
        reports.push(imported.or_else(|error| Report::of_error(name, error))?);
    }
    Ok(reports)
}

/// Claude Code marks what it has learned of the person with a `type`, and such a note goes to `/user`.
fn default_folder(text: &str) -> &'static str {
    let fields = Frontmatter::or_empty(&content::document(text), Repair::Everything);
    let kind = fields
        .text("type")
        .or_else(|| fields.get("metadata")?["type"].as_str());
    match kind {
        Some("user" | "feedback") => "/user",
        _ => "/project",
    }
}

fn import_file(memory: &dyn Memory, top: &Path, name: &str, into: Option<&str>) -> Result<Report> {
    let text = disk::read(&top.join(name))?;
    let folder = into.unwrap_or_else(|| default_folder(&text));
    let path = format!("{}/{name}", folder.trim_end_matches('/')).parse()?;
    match memory.change(&path, Edit::Write(text.clone()), Base::Absent) {
        Ok(ChangeOutcome::Proposed(_)) => Ok(Report::new(path, ReportAction::Proposed)),
        Ok(_) => Ok(Report::new(path, ReportAction::Imported)),
        Err(Error::Stale {
            current: Some(note),
            ..
        }) if note.text == text => Ok(Report::new(path, ReportAction::Unchanged)),
        Err(Error::Stale { .. }) => {
            Ok(Report::new(path, ReportAction::Conflict).because("another text is there"))
        }
        Err(error) => Err(error),
    }
}

/// Imports the Markdown files below `top`, as notes in the folder `into` or else in the tier that suits each.
pub fn import_folder(memory: &dyn Memory, top: &Path, into: Option<&str>) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for name in disk::files(top)? {
        if name.ends_with(".md") {
            let imported = import_file(memory, top, &name, into);
            reports.push(imported.or_else(|error| Report::of_error(&name, error))?);
        }
    }
    Ok(reports)
}
