//! The file of cues. It has a line for each cue, then an empty line, and then a line for each note.
//!
//! Nearly every call matches nothing, and so reads only the cues, which need no parsing but a split at tabs.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cues::{Cue, Kind, cues_of};
use super::occasion::Occasion;

/// A cue that more notes name, such as the command that runs the tests, brings only this many of them.
const MAX_NOTES_PER_CUE: usize = 3;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct Note {
    /// It starts with the note's tier.
    pub path: String,
    pub version: i64,
    pub sha256: String,
    pub text: String,
}

/// A cue that fired, and the path of the note that names it.
struct Fired {
    cue: Cue,
    note: String,
}

/// `notes` has the latest first.
fn text_of(notes: &[Note]) -> io::Result<String> {
    let mut all = Vec::new();
    for note in notes {
        all.extend(cues_of(&note.text).into_iter().map(|cue| (cue, note)));
    }
    // A note that names something in its first line is about it.
    all.sort_by_key(|(cue, _)| (cue.kind, cue.line > 0));
    let mut text = String::new();
    let mut counts = HashMap::new();
    let mut cued = BTreeMap::new();
    for (cue, note) in &all {
        let count = counts.entry((cue.kind, &cue.text)).or_insert(0);
        *count += 1;
        if *count <= MAX_NOTES_PER_CUE {
            text += &format!(
                "{}\t{}\t{}\t{}\n",
                cue.kind.name(),
                cue.text,
                cue.line,
                note.path
            );
            cued.insert(&note.path, note);
        }
    }
    text.push('\n');
    for (path, note) in cued {
        text += &format!("{path}\t{}\n", serde_json::to_string(note)?);
    }
    Ok(text)
}

/// Leaves the notes that name something in a file for the hook. `notes` has the latest first.
pub fn write_cues(file: &Path, notes: &[Note]) -> io::Result<()> {
    inctx_edit::write_file(file, text_of(notes)?.as_bytes())
}

fn fired(line: &str, occasion: &Occasion) -> Option<Fired> {
    let (kind, rest) = line.split_once('\t')?;
    let kind = Kind::ALL.into_iter().find(|one| one.name() == kind)?;
    let (text, rest) = rest.split_once('\t')?;
    if !occasion.has(kind, text) {
        return None;
    }
    let (line, note) = rest.split_once('\t')?;
    let cue = Cue {
        kind,
        text: text.to_owned(),
        line: line.parse().ok()?,
    };
    Some(Fired {
        cue,
        note: note.trim_end_matches('\n').to_owned(),
    })
}

/// Returns the notes that an occasion calls for and that `is_new` accepts, each with its best cue. The best comes first.
pub(super) fn called_for(
    file: &Path,
    occasion: &Occasion,
    is_new: impl Fn(&str) -> bool,
    limit: usize,
) -> io::Result<Vec<(Cue, Note)>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, File::open(file)?);
    let mut wanted: Vec<Fired> = Vec::new();
    let mut line = String::new();
    while reader.read_line(&mut line)? > 1 {
        if wanted.len() < limit
            && let Some(found) = fired(&line, occasion)
            && is_new(&found.note)
            && !wanted.iter().any(|other| other.note == found.note)
        {
            wanted.push(found);
        }
        line.clear();
    }
    let mut notes = Vec::new();
    if wanted.is_empty() {
        return Ok(notes);
    }
    let rest = io::read_to_string(reader)?;
    for Fired { cue, note } in wanted {
        let start = format!("{note}\t");
        if let Some(json) = rest.lines().find_map(|line| line.strip_prefix(&start)) {
            notes.push((cue, serde_json::from_str(json)?));
        }
    }
    Ok(notes)
}
