//! Reading, changing and finding notes.

use std::io::{self, IsTerminal};

use anyhow::{Context as _, Result, bail, ensure};
use inctx_memory::{
    Base, ChangeOutcome, Error, Memory, NotePath, Tier, VersionFilter, history, text_of, tool,
};

use super::context::Context;
use crate::render::json::memory::{ChangeOutput, ListOutput, ReadOutput, SearchOutput};
use crate::render::memory as render;
use crate::{Answer, ask};

#[derive(clap::Args)]
pub(super) struct Why {
    /// Why, for the note's history
    #[arg(long, short = 'm', value_name = "TEXT")]
    pub reason: Option<String>,
    /// The session that it comes from [default: the harness's, if it says]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// The turn of that session
    #[arg(long, value_name = "N")]
    pub turn: Option<i64>,
}

#[derive(clap::Args)]
struct Lock {
    /// Only if the note still has this hash, or the start of it; else exit 1
    #[arg(long, value_name = "HEX")]
    if_sha: Option<String>,
}

impl Lock {
    /// A short hash is completed from the note's history.
    fn hash(&self, memory: &dyn Memory, path: &NotePath) -> Result<Option<String>> {
        let Some(given) = self.if_sha.as_ref().map(|hash| hash.to_lowercase()) else {
            return Ok(None);
        };
        ensure!(
            (8..=64).contains(&given.len()) && given.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "--if-sha takes 8 to 64 hex digits"
        );
        let known = if given.len() < 64 {
            memory.versions(path.tier, Some(path), &VersionFilter::default())?
        } else {
            Vec::new()
        };
        Ok(known
            .into_iter()
            .filter_map(|version| version.sha256)
            .find(|hash| hash.starts_with(&given))
            .or(Some(given)))
    }
}

fn changed(context: &Context, path: &NotePath, outcome: &ChangeOutcome) -> Answer {
    context.answer(ChangeOutput::new(path, outcome), || {
        render::outcome(path, outcome)
    })
}

pub(super) fn list(context: &Context, memory: &dyn Memory, folder: &str) -> Result<Answer> {
    let notes = if let Ok(path) = folder.parse()
        && let Some(note) = memory.get(&path)?
    {
        vec![note]
    } else {
        memory.under(folder, false)?
    };
    let fields = ListOutput::new(context.place.caller.project.clone(), &notes);
    Ok(context.answer(fields, || {
        render::list(
            &notes,
            context.place.caller.project.as_deref().unwrap_or_default(),
        )
    }))
}

/// Print a note
#[derive(clap::Args)]
pub(super) struct Read {
    path: NotePath,
    /// An earlier version of it
    #[arg(long, value_name = "N")]
    version: Option<i64>,
}

impl Read {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let path = self.path.to_string();
        let output = if let Some(version) = self.version {
            let versions = history::of(memory, &self.path)?;
            let old = versions.into_iter().find(|old| old.version == version);
            let Some((sha256, text)) = old.and_then(|old| old.sha256.zip(old.text)) else {
                bail!("{path} has no text as version {version}");
            };
            ReadOutput {
                path,
                sha256,
                text,
                version,
            }
        } else {
            let note = memory.read(&self.path)?;
            ReadOutput {
                path,
                sha256: note.sha256,
                text: note.text,
                version: note.version,
            }
        };
        Ok(context.raw_answer(&output, &output.text))
    }
}

/// Save the text on standard input as a note
#[derive(clap::Args)]
pub(super) struct Write {
    path: NotePath,
    #[command(flatten)]
    lock: Lock,
    /// If that hash is stale, merge edits that do not overlap
    #[arg(long, requires = "if_sha")]
    merge: bool,
    /// Replace whatever is there; the old version is kept
    #[arg(long, conflicts_with = "if_sha")]
    force: bool,
    #[command(flatten)]
    pub why: Why,
}

impl Write {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        ensure!(
            !io::stdin().is_terminal(),
            "pipe the text in, or use `inctx memory edit {}`",
            self.path
        );
        let text = text_of(io::stdin())
            .with_context(|| format!("the text for {} is refused", self.path))?;
        let base = match self.lock.hash(memory, &self.path)? {
            Some(hash) if self.merge => Base::Merge(hash),
            Some(hash) => Base::Hash(hash),
            None if self.force => Base::Any,
            None => Base::Absent,
        };
        Ok(changed(
            context,
            &self.path,
            &memory.change(&self.path, inctx_memory::Edit::Write(text), base)?,
        ))
    }
}

/// Replace one passage of a note, or open it in your editor
#[derive(clap::Args)]
pub(super) struct Edit {
    path: NotePath,
    /// A passage that the note has once
    #[arg(
        long,
        value_name = "TEXT",
        requires = "new",
        allow_hyphen_values = true
    )]
    old: Option<String>,
    /// What takes its place
    #[arg(
        long,
        value_name = "TEXT",
        requires = "old",
        allow_hyphen_values = true
    )]
    new: Option<String>,
    #[command(flatten)]
    lock: Lock,
    #[command(flatten)]
    pub why: Why,
}

impl Edit {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let path = &self.path;
        let note = memory.get(path)?;
        let given = self.lock.hash(memory, path)?;
        if given.is_some() && given.as_ref() != note.as_ref().map(|note| &note.sha256) {
            bail!(Error::stale(path, note));
        }
        let base = given
            .map(Base::Hash)
            .or(note.as_ref().map(|note| Base::Merge(note.sha256.clone())))
            .unwrap_or(Base::Absent);
        let save = |text| Ok(memory.change(path, inctx_memory::Edit::Write(text), base)?);
        let outcome = match self.old.as_ref().zip(self.new.as_ref()) {
            Some((old, new)) => save(tool::replaced(
                path.as_str(),
                &note.ok_or_else(|| Error::no_note(path))?.text,
                old,
                new,
            )?)?,
            None => ask::in_editor(
                context.world,
                note.as_ref().map_or("", |note| &note.text),
                save,
            )?,
        };
        Ok(changed(context, path, &outcome))
    }
}

/// Rename a note, within its tier
#[derive(clap::Args)]
pub(super) struct Move {
    from: NotePath,
    to: NotePath,
    #[command(flatten)]
    lock: Lock,
    #[command(flatten)]
    pub why: Why,
}

impl Move {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let base = self
            .lock
            .hash(memory, &self.from)?
            .map_or(Base::Any, Base::Hash);
        Ok(changed(
            context,
            &self.from,
            &memory.change(
                &self.from,
                inctx_memory::Edit::Move {
                    to: self.to.clone(),
                    text: None,
                },
                base,
            )?,
        ))
    }
}

/// Remove a note; its history is kept
#[derive(clap::Args)]
pub(super) struct Remove {
    path: NotePath,
    #[command(flatten)]
    lock: Lock,
    #[command(flatten)]
    pub why: Why,
}

impl Remove {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let base = self
            .lock
            .hash(memory, &self.path)?
            .map_or(Base::Any, Base::Hash);
        Ok(changed(
            context,
            &self.path,
            &memory.change(&self.path, inctx_memory::Edit::Remove, base)?,
        ))
    }
}

/// Find notes by any words, or a question
#[derive(clap::Args)]
pub(super) struct Search {
    /// In quotes if it has a word such as --force
    // Apart from the rest, since a list that takes hyphens would take the options after it too.
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// More of the query
    #[arg(value_name = "WORD")]
    rest: Vec<String>,
    /// How many to show, up to 100
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Only in org, project, user or agent
    #[arg(long)]
    tier: Option<Tier>,
}

impl Search {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let hits = memory.search(
            self.tier,
            &format!("{} {}", self.query, self.rest.join(" ")),
            self.limit,
        )?;
        Ok(context.answer(SearchOutput::new(&hits), || render::hits(&hits)))
    }
}
