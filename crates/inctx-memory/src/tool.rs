//! The six commands of Anthropic's memory tool, which the MCP tools use too. A call carries no hash, so it is held to
//! the version that its client last read.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use utoipa::ToSchema;

use crate::{Base, Edit, Error, Memory, Note, NotePath, Outcome, Result};

/// The model is told that a view is cut here.
const MAX_VIEW_CHARS: usize = 16_000;
/// It follows the hash of a note that the client has seen only part of, and so may edit and not replace.
const IN_PART: &str = " in part";
const MAX_LISTED: usize = 500;
/// For an edit of a note that the client has not read, and that others keep changing.
const MAX_TRIES: usize = 200;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    View {
        path: String,
        view_range: Option<[i64; 2]>,
    },
    Create {
        path: String,
        file_text: String,
    },
    StrReplace {
        path: String,
        old_str: String,
        new_str: Option<String>,
    },
    Insert {
        path: String,
        insert_line: i64,
        insert_text: String,
    },
    Delete {
        path: String,
    },
    Rename {
        old_path: String,
        new_path: String,
    },
}

/// The hash of each note that one client last saw, which is empty once it knows that the note is gone.
pub trait Reads {
    fn last(&self, path: &str) -> Result<Option<String>>;
    fn set(&self, path: &str, sha256: &str) -> Result<()>;
}

impl Reads for Mutex<BTreeMap<String, String>> {
    fn last(&self, path: &str) -> Result<Option<String>> {
        Ok(self
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(path)
            .cloned())
    }

    fn set(&self, path: &str, sha256: &str) -> Result<()> {
        self.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(path.into(), sha256.into());
        Ok(())
    }
}

pub struct Tool<'a> {
    pub memory: &'a dyn Memory,
    pub reads: &'a dyn Reads,
    /// What stands before a tier in the client's paths.
    pub root: &'a str,
}

/// `text` with its one `old` replaced.
pub fn replaced(path: &str, text: &str, old: &str, new: &str) -> Result<String> {
    let lines: Vec<_> = text
        .match_indices(old)
        .take(20)
        .map(|(at, _)| (text[..at].matches('\n').count() + 1).to_string())
        .collect();
    match lines.len() {
        1 if !old.is_empty() => Ok(text.replacen(old, new, 1)),
        0 | 1 => Err(Error::Invalid(format!(
            "No replacement was performed, old_str `{old}` did not appear verbatim in {path}."
        ))),
        _ => Err(Error::Invalid(format!(
            "No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {}. Please ensure it is unique",
            lines.join(", ")
        ))),
    }
}

fn inserted(text: &str, line: i64, new: &str) -> Result<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let range = format!(
        "Invalid `insert_line` parameter: {line}. It should be within the range of lines of the file: [0, {}]",
        lines.len()
    );
    let (before, after) = usize::try_from(line)
        .ok()
        .and_then(|at| lines.split_at_checked(at))
        .ok_or(Error::Invalid(range))?;
    let ended = |text: String| {
        if text.is_empty() || text.ends_with('\n') {
            text
        } else {
            text + "\n"
        }
    };
    Ok(ended(before.concat()) + &ended(new.into()) + &after.concat())
}

fn size(bytes: i64) -> String {
    if bytes < 1024 {
        format!("{bytes}B")
    } else {
        format!("{:.1}K", bytes as f64 / 1024.0)
    }
}

impl Tool<'_> {
    fn inner<'p>(&self, path: &'p str) -> Result<&'p str> {
        let rest = path
            .strip_prefix(self.root)
            .filter(|rest| self.root.is_empty() || rest.is_empty() || rest.starts_with('/'));
        rest.ok_or_else(|| Error::Invalid(format!("A path must start with {}/.", self.root)))
    }

    fn last_read(&self, path: &str) -> Result<Option<String>> {
        Ok(self.reads.last(path)?.filter(|hash| !hash.is_empty()))
    }

    fn forget(&self, path: &str) -> Result<()> {
        self.last_read(path)?
            .map_or(Ok(()), |_| self.reads.set(path, ""))
    }

    /// None for a folder.
    fn note_at(&self, path: &str) -> Result<Option<Note>> {
        let inner = self.inner(path)?;
        if inner.ends_with('/') || !inner.trim_start_matches('/').contains('/') {
            Ok(None)
        } else {
            self.memory.get(&inner.parse()?)
        }
    }

    fn show(&self, note: &Note, range: Option<[i64; 2]>) -> Result<String> {
        let [first, last] = range.unwrap_or([1, -1]);
        let lines = (1..)
            .zip(note.text.lines())
            .filter(|(at, _)| first <= *at && (last < 0 || *at <= last));
        let text: String = lines
            .map(|(at, line)| format!("\n{at:>6}\t{line}"))
            .collect();
        let is_cut = text.chars().count() > MAX_VIEW_CHARS;
        let is_whole = (!is_cut && text.matches('\n').count() == note.text.lines().count())
            || self.reads.last(&note.path)?.as_ref() == Some(&note.sha256);
        self.reads.set(
            &note.path,
            &format!("{}{}", note.sha256, if is_whole { "" } else { IN_PART }),
        )?;
        let ending = if is_cut {
            "\n[Cut. Give a range of lines for the rest. So long a note can be edited, and not replaced.]"
        } else {
            ""
        };
        Ok(format!(
            "Here's the content of {}{} with line numbers:{text:.MAX_VIEW_CHARS$}{ending}",
            self.root, note.path
        ))
    }

    fn view(&self, path: &str, range: Option<[i64; 2]>) -> Result<String> {
        if let Some(note) = self.note_at(path)? {
            return self.show(&note, range);
        }
        let folder = self.inner(path)?.trim_matches('/');
        let (notes, depth) = (
            self.memory.under(folder, false)?,
            folder.split('/').filter(|part| !part.is_empty()).count(),
        );
        if notes.is_empty() && depth > 1 {
            self.forget(&format!("/{folder}"))?;
            return Err(Error::no_note(path));
        }
        let tiers = if depth == 0 {
            self.memory.tiers()?
        } else {
            Vec::new()
        };
        let mut sizes: BTreeMap<_, _> = tiers
            .iter()
            .map(|tier| (format!("/{}/", tier.name()), 0))
            .collect();
        for note in &notes {
            let ends = note
                .path
                .match_indices('/')
                .map(|(at, _)| at + 1)
                .chain([note.path.len()]);
            ends.skip(depth + 1)
                .take(2)
                .for_each(|end| *sizes.entry(note.path[..end].into()).or_default() += note.size);
        }
        let lines: String = sizes
            .iter()
            .take(MAX_LISTED)
            .map(|(path, bytes)| format!("\n{}\t{}{path}", size(*bytes), self.root))
            .collect();
        let ending = if sizes.len() > MAX_LISTED {
            "\n[There are more.]"
        } else {
            ""
        };
        Ok(format!(
            "Here're the files and directories up to 2 levels deep in {path}, excluding hidden items and node_modules:{lines}{ending}"
        ))
    }

    fn told(&self, outcome: Outcome, done: String) -> Result<String> {
        match outcome {
            Outcome::Written(note) => self.reads.set(&note.path, &note.sha256).map(|()| done),
            Outcome::Removed => Ok(done),
            Outcome::Proposed(id) => Ok(format!(
                "Nothing has changed yet: this is proposal {id}, and waits for a person's review."
            )),
        }
    }

    fn edit(
        &self,
        path: &str,
        change: impl Fn(&str) -> Result<String>,
        done: &str,
    ) -> Result<String> {
        let inner: NotePath = self.inner(path)?.parse()?;
        let (read, mut tries) = (self.last_read(inner.as_str())?, 0);
        loop {
            let note = self.memory.read(&inner)?;
            if read
                .as_ref()
                .is_some_and(|hash| !hash.starts_with(&note.sha256))
            {
                return Err(Error::Stale {
                    path: note.path.clone(),
                    current: Some(note.into()),
                });
            }
            match self.memory.change(
                &inner,
                Edit::Write(change(&note.text)?),
                Base::Hash(note.sha256),
            ) {
                Err(Error::Stale { .. }) if read.is_none() && tries < MAX_TRIES => tries += 1,
                // A client that edits what it has not read has still not seen the rest.
                Ok(Outcome::Written(_)) if read.is_none() => return Ok(done.into()),
                Ok(Outcome::Written(note))
                    if read.as_ref().is_some_and(|hash| hash.ends_with(IN_PART)) =>
                {
                    return self
                        .reads
                        .set(&note.path, &(note.sha256.clone() + IN_PART))
                        .map(|()| done.into());
                }
                outcome => return self.told(outcome?, done.into()),
            }
        }
    }

    /// One note, or all those in a folder. Each is checked before any is changed.
    fn each(
        &self,
        path: &str,
        edit: impl Fn(&Note) -> Result<Edit>,
        done: String,
    ) -> Result<String> {
        let inner: NotePath = self.inner(path)?.trim_end_matches('/').parse()?;
        let notes = self.memory.get(&inner)?.map_or_else(
            || self.memory.under(inner.as_str(), true),
            |note| Ok(vec![note]),
        )?;
        let mut edits = Vec::new();
        for note in &notes {
            if self
                .last_read(&note.path)?
                .is_some_and(|hash| !hash.starts_with(&note.sha256))
            {
                return Err(Error::Stale {
                    path: note.path.clone(),
                    current: Some(note.clone().into()),
                });
            }
            edits.push((
                note.path.parse()?,
                edit(note)?,
                Base::Hash(note.sha256.clone()),
            ));
        }
        let outcomes = edits
            .into_iter()
            .map(|(path, edit, base)| self.memory.change(&path, edit, base))
            .collect::<Result<Vec<_>>>()?;
        match outcomes
            .iter()
            .find(|outcome| matches!(outcome, Outcome::Proposed(_)))
        {
            Some(proposed) => self.told(proposed.clone(), done),
            None if notes.is_empty() => Err(Error::no_note(path)),
            None => notes
                .iter()
                .try_for_each(|note| self.forget(&note.path))
                .map(|()| done),
        }
    }

    fn try_run(&self, command: &Command) -> Result<String> {
        match command {
            Command::View { path, view_range } => self.view(path, *view_range),
            Command::Create { path, file_text } => {
                let inner: NotePath = self.inner(path)?.parse()?;
                let read = self.last_read(inner.as_str())?;
                let outcome = self.memory.change(
                    &inner,
                    Edit::Write(file_text.clone()),
                    read.map_or(Base::Absent, Base::Hash),
                )?;
                self.told(outcome, format!("File created successfully at: {path}"))
            }
            Command::StrReplace {
                path,
                old_str,
                new_str,
            } => self.edit(
                path,
                |text| replaced(path, text, old_str, new_str.as_deref().unwrap_or_default()),
                "The memory file has been edited.",
            ),
            Command::Insert {
                path,
                insert_line,
                insert_text,
            } => self.edit(
                path,
                |text| inserted(text, *insert_line, insert_text),
                &format!("The file {path} has been edited."),
            ),
            Command::Delete { path } => self.each(
                path,
                |_| Ok(Edit::Remove),
                format!("Successfully deleted {path}"),
            ),
            Command::Rename { old_path, new_path } => {
                let [from, to] = [old_path, new_path]
                    .map(|path| self.inner(path)?.trim_end_matches('/').parse::<NotePath>());
                let (from, to) = (from?, to?);
                let edit = |note: &Note| {
                    let place = format!("{to}{}", &note.path[from.as_str().len()..]).parse()?;
                    self.memory
                        .get(&place)?
                        .map_or(Ok(Edit::Move(place, None)), |other| {
                            Err(Error::Taken {
                                path: other.path,
                                id: other.id,
                            })
                        })
                };
                self.each(
                    old_path,
                    edit,
                    format!("Successfully renamed {old_path} to {new_path}"),
                )
            }
        }
    }

    /// The inner error is a refusal, in words for the model. The outer one is a failure of the store.
    pub fn run(&self, command: &Command) -> Result<std::result::Result<String, String>> {
        Ok(Err(match self.try_run(command) {
            Ok(text) => return Ok(Ok(text)),
            Err(Error::Stale {
                current: Some(note),
                ..
            }) => {
                format!(
                    "Nothing was changed, since you have not seen this note as it is now. Try again from this text.\n{}",
                    self.show(&note, None)?
                )
            }
            Err(Error::Stale {
                path,
                current: None,
            }) => {
                self.forget(&path)?;
                "Nothing was changed: this note was moved or removed after you read it. Write it again only if it is still wanted.".into()
            }
            Err(Error::NotFound(_)) => {
                "The path does not exist. Please provide a valid path.".into()
            }
            Err(Error::Taken { path, .. }) => {
                format!("Error: The destination {}{path} already exists", self.root)
            }
            Err(Error::Invalid(text) | Error::Denied(text)) => format!("Error: {text}"),
            Err(error) => return Err(error),
        }))
    }
}
