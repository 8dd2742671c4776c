//! The text of a lock file.
//!
//! It is JSON with one entry to a line, so that git can merge two branches' locks by keeping the lines of both. Such a
//! merge may leave a path twice or drop a comma, and a host that ignores `.gitattributes` may leave conflict markers.
//! All of these are read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::merge_conflict;
use crate::patch::{Patch, Undo};
use crate::settings::Setting;

const VERSION: u64 = 1;

/// Paths start at the lock's top folder, and have `/` between their parts.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Record {
    /// Whether copies stand in for links.
    pub copy: bool,
    pub harnesses: Vec<String>,
    pub files: BTreeMap<String, Entry>,
    pub moves: Vec<Move>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Entry {
    File { sha256: String },
    Link { to: String },
    Block { sha256: String, undo: Undo },
    Settings { settings: Vec<Setting>, undo: Undo },
}

/// A person's file, whose text went into another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub from: String,
    pub into: String,
    /// This turns the text of `into` into that of `from`.
    pub patch: Patch,
    pub undo: Undo,
    /// What `into` was a link to, if it was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// This holds all that a lock file's text says.
#[derive(Default)]
pub(crate) struct Parsed {
    /// This has the first entry for each path.
    pub record: Record,
    /// The further entries that a merge left for a path.
    pub rivals: Vec<(String, Entry)>,
    version: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("it is from a newer inctx")]
    Newer,
    #[error("it has no `version`")]
    NoVersion,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Parsed {
    pub(crate) fn of(text: &str) -> Result<Self, ParseError> {
        let text = text.trim_start_matches('\u{feff}');
        let sides = match merge_conflict::sides(text) {
            Some(sides) => vec![sides.ours, sides.theirs],
            None => vec![text.to_owned()],
        };
        let mut parsed = Self::default();
        for side in sides {
            let parts = match parts_by_line(&side) {
                Some(parts) => parts,
                None => vec![serde_json::from_str(&side)?],
            };
            for (key, value) in parts.into_iter().flatten() {
                parsed.add(&key, value)?;
            }
        }
        if parsed.version.is_none() {
            return Err(ParseError::NoVersion);
        }
        Ok(parsed)
    }

    fn add(&mut self, key: &str, value: Value) -> Result<(), ParseError> {
        let record = &mut self.record;
        match key {
            "version" if value == VERSION => self.version = Some(VERSION),
            "version" => return Err(ParseError::Newer),
            "copy" => record.copy |= bool::deserialize(value)?,
            "harnesses" => add_new(&mut record.harnesses, Vec::deserialize(value)?),
            "moves" => add_new(&mut record.moves, Vec::deserialize(value)?),
            "files" => {
                for (name, entry) in BTreeMap::<String, Entry>::deserialize(value)? {
                    if *record
                        .files
                        .entry(name.clone())
                        .or_insert_with(|| entry.clone())
                        != entry
                    {
                        self.rivals.push((name, entry));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !all.contains(&item) {
            all.push(item);
        }
    }
}

/// Reads each line as a small lock of its own. Returns none for a text that is laid out in another way.
fn parts_by_line(text: &str) -> Option<Vec<Map<String, Value>>> {
    // A file that was cut off has lost entries, and must not pass for a whole one.
    if text.lines().rfind(|line| !line.trim().is_empty())? != "}" {
        return None;
    }
    let mut parts = Vec::new();
    for line in text.lines().map(|line| line.trim().trim_end_matches(',')) {
        let part = match line {
            "" | "{" | "}" | "]" | "\"files\": {" | "\"moves\": [" => continue,
            _ if line.starts_with('{') => format!("{{\"moves\": [{line}]}}"),
            _ if line.ends_with('}') => format!("{{\"files\": {{{line}}}}}"),
            _ => format!("{{{line}}}"),
        };
        parts.push(serde_json::from_str(&part).ok()?);
    }
    Some(parts)
}

impl Record {
    pub(crate) fn text(&self) -> String {
        let mut fields = vec![format!("  \"version\": {VERSION}")];
        if self.copy {
            fields.push("  \"copy\": true".into());
        }
        if !self.harnesses.is_empty() {
            fields.push(format!("  \"harnesses\": {}", json!(self.harnesses)));
        }
        let files: Vec<_> = self
            .files
            .iter()
            .map(|(name, entry)| format!("\n    {}: {}", json!(name), json!(entry)))
            .collect();
        fields.push(format!("  \"files\": {{{}\n  }}", files.join(",")));
        if !self.moves.is_empty() {
            let moves: Vec<_> = self
                .moves
                .iter()
                .map(|moved| format!("\n    {}", json!(moved)))
                .collect();
            fields.push(format!("  \"moves\": [{}\n  ]", moves.join(",")));
        }
        format!("{{\n{}\n}}\n", fields.join(",\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        let parsed = Parsed::of(text).unwrap();
        parsed
            .record
            .files
            .into_keys()
            .chain(parsed.rivals.into_iter().map(|(name, _)| name))
            .collect()
    }

    #[test]
    fn what_is_written_is_json_and_reads_back() {
        let mut record = Record {
            copy: true,
            harnesses: vec!["codex".into()],
            ..Record::default()
        };
        record
            .files
            .insert("支付 \"a\"/}".into(), Entry::Link { to: "b".into() });
        let patch = Patch::between("a\n", "b\n");
        let undo = Undo::new(None, "a\n");
        record.moves.push(Move {
            from: "a".into(),
            into: "b".into(),
            patch,
            undo,
            link: None,
        });
        let pretty = format!(
            "{:#}",
            serde_json::from_str::<Value>(&record.text()).unwrap()
        );
        for text in [record.text(), record.text().replace('\n', "\r\n"), pretty] {
            assert!(Parsed::of(&text).unwrap().record == record, "{text}");
        }
    }

    #[test]
    fn a_merge_that_kept_the_lines_of_both_sides_is_read() {
        let text = r#"{
  "version": 1,
  "files": {
    "a": {"kind":"file","sha256":"1"}
    "a": {"kind":"file","sha256":"2"},
    "b": {"kind":"file","sha256":"3"}
  }
}"#;
        assert_eq!(names(text), ["a", "b", "a"]);
    }

    #[test]
    fn a_conflict_inside_an_entry_gives_the_entries_of_both_sides() {
        let text = r#"{
  "version": 1,
  "files": {
<<<<<<< HEAD
    "a": {
=======
    "b": {
>>>>>>> other
      "kind": "file",
      "sha256": "1"
    }
  }
}"#;
        assert_eq!(names(text), ["a", "b"]);
    }

    #[test]
    fn a_lock_that_is_cut_off_or_newer_is_refused() {
        assert!(matches!(
            Parsed::of("{\n  \"version\": 1,\n  \"files\": {\n"),
            Err(ParseError::Json(_))
        ));
        assert!(matches!(
            Parsed::of("{\"version\": 2}"),
            Err(ParseError::Newer)
        ));
        assert!(matches!(Parsed::of("{}"), Err(ParseError::NoVersion)));
    }
}
