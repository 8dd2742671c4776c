//! The six commands of Anthropic's memory tool, which the MCP tools use too. A call carries no hash, so it is held to
//! the version that its client last read.

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

use crate::merge::with_line_end;
use crate::reads::{LastRead, Reads};
use crate::{Base, ChangeOutcome, Edit, Error, Memory, Note, NotePath, ProposalId, Result};

/// The model is told that a view is cut here.
const MAX_VIEW_CHARS: usize = 16_000;
const MAX_LISTED: usize = 500;
/// An edit of a note that the client has not read is tried this often while others keep changing the note.
const MAX_TRIES: usize = 200;
const NOTE_IS_GONE: &str = "Nothing was changed: this note was moved or removed after you read it. \
    Write it again only if it is still wanted.";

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

/// What the model is told.
#[derive(Debug, PartialEq)]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
}

impl ToolReply {
    pub fn success(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: false,
        }
    }

    pub fn refusal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
    }
}

pub struct Tool<'a> {
    pub memory: &'a dyn Memory,
    pub reads: &'a dyn Reads,
    /// What stands before a tier in the client's paths.
    pub root: &'a str,
}

/// Replaces `old`, which `text` must have exactly once. `path` names the note in an error.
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
    Ok(with_line_end(&before.concat()) + &with_line_end(new) + &after.concat())
}

fn waits_for_review(id: ProposalId) -> String {
    format!("Nothing has changed yet: this is proposal {id}, and waits for a person's review.")
}

fn size(bytes: i64) -> String {
    if bytes < 1024 {
        format!("{bytes}B")
    } else {
        format!("{:.1}K", bytes as f64 / 1024.0)
    }
}

impl Tool<'_> {
    /// Takes the root off a client's path.
    fn inner<'p>(&self, path: &'p str) -> Result<&'p str> {
        match path.strip_prefix(self.root) {
            Some(rest) if self.root.is_empty() || rest.is_empty() || rest.starts_with('/') => {
                Ok(rest)
            }
            _ => Err(Error::Invalid(format!(
                "A path must start with {}/.",
                self.root
            ))),
        }
    }

    fn note_or_folder(&self, path: &str) -> Result<NotePath> {
        self.inner(path)?.trim_end_matches('/').parse()
    }

    fn remember(&self, note: &Note, is_whole: bool) -> Result<()> {
        let read = LastRead {
            sha256: note.sha256.clone(),
            is_whole,
        };
        self.reads.set(&note.path, Some(read))
    }

    fn forget(&self, path: &str) -> Result<()> {
        if self.reads.last(path)?.is_some() {
            self.reads.set(path, None)?;
        }
        Ok(())
    }

    fn show(&self, note: &Note, range: Option<[i64; 2]>) -> Result<String> {
        let [first, last] = range.unwrap_or([1, -1]);
        let mut text = String::new();
        let mut skips_lines = false;
        for (number, line) in (1..).zip(note.text.lines()) {
            if first <= number && (last < 0 || number <= last) {
                text += &format!("\n{number:>6}\t{line}");
            } else {
                skips_lines = true;
            }
        }
        let is_cut = text.chars().count() > MAX_VIEW_CHARS;
        let is_whole = !(is_cut || skips_lines)
            || self
                .reads
                .last(&note.path)?
                .is_some_and(|read| read.is_whole && read.sha256 == note.sha256);
        self.remember(note, is_whole)?;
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
        let inner = self.inner(path)?;
        let may_be_note = !inner.ends_with('/') && inner.trim_start_matches('/').contains('/');
        if may_be_note && let Some(note) = self.memory.get(&inner.parse()?)? {
            return self.show(&note, range);
        }
        self.list(path)
    }

    /// Lists a folder two levels deep, with the size of each entry.
    fn list(&self, path: &str) -> Result<String> {
        let folder = self.inner(path)?.trim_matches('/');
        let notes = self.memory.under(folder, false)?;
        let depth = folder.split('/').filter(|part| !part.is_empty()).count();
        if notes.is_empty() && depth > 1 {
            self.forget(&format!("/{folder}"))?;
            return Err(Error::no_note(path));
        }
        let mut sizes = BTreeMap::new();
        if depth == 0 {
            for tier in self.memory.tiers()? {
                sizes.insert(format!("/{}/", tier.name()), 0);
            }
        }
        for note in &notes {
            let folder_ends = note.path.match_indices('/').map(|(at, _)| at + 1);
            for end in folder_ends.chain([note.path.len()]).skip(depth + 1).take(2) {
                *sizes.entry(note.path[..end].into()).or_default() += note.size;
            }
        }
        let mut text = format!(
            "Here're the files and directories up to 2 levels deep in {path}, excluding hidden items and node_modules:"
        );
        for (entry, bytes) in sizes.iter().take(MAX_LISTED) {
            text += &format!("\n{}\t{}{entry}", size(*bytes), self.root);
        }
        if sizes.len() > MAX_LISTED {
            text += "\n[There are more.]";
        }
        Ok(text)
    }

    fn create(&self, path: &str, text: &str) -> Result<String> {
        let inner: NotePath = self.inner(path)?.parse()?;
        let base = match self.reads.last(inner.as_str())? {
            None => Base::Absent,
            Some(read) if read.is_whole => Base::Hash(read.sha256),
            // No note has the empty hash, so the write is refused as stale, and the client is shown the text.
            Some(_) => Base::Hash(String::new()),
        };
        match self.memory.change(&inner, Edit::Write(text.into()), base)? {
            ChangeOutcome::Proposed(id) => return Ok(waits_for_review(id)),
            ChangeOutcome::Written(note) => self.remember(&note, true)?,
            ChangeOutcome::Removed => {}
        }
        Ok(format!("File created successfully at: {path}"))
    }

    /// Applies `change` to a note's text, and returns the message `done`.
    fn edit(
        &self,
        path: &str,
        change: impl Fn(&str) -> Result<String>,
        done: &str,
    ) -> Result<String> {
        let inner: NotePath = self.inner(path)?.parse()?;
        let read = self.reads.last(inner.as_str())?;
        let mut tries = 0;
        let outcome = loop {
            let note = self.memory.read(&inner)?;
            check_unchanged(&note, read.as_ref())?;
            let edit = Edit::Write(change(&note.text)?);
            match self.memory.change(&inner, edit, Base::Hash(note.sha256)) {
                Err(Error::Stale { .. }) if read.is_none() && tries < MAX_TRIES => tries += 1,
                outcome => break outcome?,
            }
        };
        if let ChangeOutcome::Proposed(id) = outcome {
            return Ok(waits_for_review(id));
        }
        // An edit shows the client no more of the note than it had seen before.
        if let ChangeOutcome::Written(note) = outcome
            && let Some(read) = read
        {
            self.remember(&note, read.is_whole)?;
        }
        Ok(done.into())
    }

    /// Moves or removes one note, or all those in a folder. Each is checked before any is changed.
    fn change_each(
        &self,
        path: &str,
        edit: impl Fn(&Note) -> Result<Edit>,
        done: String,
    ) -> Result<String> {
        let inner = self.note_or_folder(path)?;
        let notes = match self.memory.get(&inner)? {
            Some(note) => vec![note],
            None => self.memory.under(inner.as_str(), true)?,
        };
        if notes.is_empty() {
            return Err(Error::no_note(path));
        }
        let mut edits = Vec::new();
        for note in &notes {
            check_unchanged(note, self.reads.last(&note.path)?.as_ref())?;
            edits.push(edit(note)?);
        }
        let mut first_proposal = None;
        for (note, edit) in notes.iter().zip(edits) {
            let base = Base::Hash(note.sha256.clone());
            if let ChangeOutcome::Proposed(id) =
                self.memory.change(&note.path.parse()?, edit, base)?
            {
                first_proposal.get_or_insert(id);
            }
        }
        if let Some(id) = first_proposal {
            return Ok(waits_for_review(id));
        }
        for note in &notes {
            self.forget(&note.path)?;
        }
        Ok(done)
    }

    fn rename(&self, old_path: &str, new_path: &str) -> Result<String> {
        let from = self.note_or_folder(old_path)?;
        let to = self.note_or_folder(new_path)?;
        let edit = |note: &Note| {
            let to = format!("{to}{}", &note.path[from.as_str().len()..]).parse()?;
            match self.memory.get(&to)? {
                Some(other) => Err(Error::taken_by(other)),
                None => Ok(Edit::Move { to, text: None }),
            }
        };
        self.change_each(
            old_path,
            edit,
            format!("Successfully renamed {old_path} to {new_path}"),
        )
    }

    fn try_run(&self, command: &Command) -> Result<String> {
        match command {
            Command::View { path, view_range } => self.view(path, *view_range),
            Command::Create { path, file_text } => self.create(path, file_text),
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
            Command::Delete { path } => self.change_each(
                path,
                |_| Ok(Edit::Remove),
                format!("Successfully deleted {path}"),
            ),
            Command::Rename { old_path, new_path } => self.rename(old_path, new_path),
        }
    }

    /// Runs a command. A refusal is a reply for the model, and only a failure of the store is an error.
    pub fn run(&self, command: &Command) -> Result<ToolReply> {
        let refusal = match self.try_run(command) {
            Ok(text) => return Ok(ToolReply::success(text)),
            Err(Error::Stale {
                current: Some(note),
                ..
            }) => format!(
                "Nothing was changed, since you have not seen this note as it is now. Try again from this text.\n{}",
                self.show(&note, None)?
            ),
            Err(Error::Stale {
                path,
                current: None,
            }) => {
                self.forget(&path)?;
                NOTE_IS_GONE.into()
            }
            Err(Error::NotFound(_)) => {
                "The path does not exist. Please provide a valid path.".into()
            }
            Err(Error::Taken { path, .. }) => {
                format!("Error: The destination {}{path} already exists", self.root)
            }
            Err(Error::Invalid(text) | Error::Denied(text)) => format!("Error: {text}"),
            Err(error) => return Err(error),
        };
        Ok(ToolReply::refusal(refusal))
    }
}

/// Refuses a change to a note that someone else has changed since the client read it.
fn check_unchanged(note: &Note, read: Option<&LastRead>) -> Result<()> {
    if read.is_some_and(|read| read.sha256 != note.sha256) {
        return Err(Error::stale(&note.path, Some(note.clone())));
    }
    Ok(())
}
