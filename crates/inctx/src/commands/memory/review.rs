//! The queue of proposals, in the terminal.

use anyhow::{Context as _, Result, ensure};
use inctx_core::internal::World;
use inctx_dream::tidying;
use inctx_memory::Memory;
use inctx_memory::proposal::{Decision, Proposal, Status};
use serde_json::{Value, json};

use super::Context;
use crate::render::proposals as render;
use crate::{Answer, ask};

const DIVIDER: &str = "<!-- The text above is what is there now. The proposal follows. Remove this line. -->";

/// Show the proposals that wait, or decide on one
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("decision").requires("id"))]
pub(super) struct Args {
    /// One proposal
    id: Option<i64>,
    /// Make its change, merged with any since
    #[arg(long, group = "decision")]
    accept: bool,
    /// Change its text in your editor, and then accept it
    #[arg(long, group = "decision")]
    edit: bool,
    /// It does not come back without new evidence
    #[arg(long, group = "decision")]
    reject: bool,
    /// Show those that were decided too
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

/// A proposal comes from other people, so it may write only inside the repository.
fn rule_file(world: &World, name: &str) -> Result<std::path::PathBuf> {
    let path = world.real(&world.root().join(name));
    let is_inside = world.inside(world.root(), &path) && !path.starts_with(world.root().join(".git"));
    ensure!(
        is_inside && path.extension().is_some_and(|ending| ending == "md"),
        "{name} is not a Markdown file in the repository"
    );
    Ok(path)
}

impl Args {
    /// None on a conflict.
    fn accepted(&self, world: &World, memory: &dyn Memory, proposal: &Proposal) -> Result<Option<Proposal>> {
        let (draft, note) = (&proposal.draft, proposal.draft.note()?);
        ensure!(
            self.edit || !tidying::is_outdated(world, memory, draft)?,
            "what it would take out of {} is no longer stale or repeated here; --reject it, or take it with --edit",
            draft.path
        );
        let file = note.is_none().then(|| rule_file(world, &draft.path)).transpose()?;
        let current = note.map(|path| memory.get(&path)).transpose()?.flatten();
        let read = |file| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", draft.path));
        let now = file
            .as_ref()
            .filter(|file| file.exists())
            .map(read)
            .transpose()?
            .or(current.as_ref().map(|note| note.text.clone()));
        let accept = |text: Option<String>, is_edited: bool| {
            let decision = Decision {
                accept: true,
                text: text.clone().filter(|_| is_edited),
                content_sha256: current.as_ref().map(|note| note.sha256.clone()),
            };
            let decided = memory.decide(draft.tier()?, proposal.id, &decision)?;
            let text = text.filter(|_| decided.draft.text.is_some());
            if let Some(file) = &file {
                let written = text
                    .map_or_else(|| std::fs::remove_file(file), |text| inctx_edit::write_file(file, text.as_bytes()));
                written.with_context(|| {
                    format!(
                        "it is accepted, but {} cannot be changed; `inctx memory review {}` has the diff",
                        draft.path, proposal.id
                    )
                })?;
            }
            Ok(Some(decided))
        };
        match (draft.applied(now.as_deref()), self.edit) {
            (Some(text), false) => accept(text, false),
            (None, false) => Ok(None),
            (applied, true) => {
                let both = || {
                    format!(
                        "{}\n{DIVIDER}\n{}",
                        now.clone().unwrap_or_default(),
                        draft.text.as_deref().unwrap_or_default()
                    )
                };
                ask::in_editor(world, &applied.map_or_else(both, Option::unwrap_or_default), |text| {
                    ensure!(
                        !text.contains(DIVIDER),
                        "the line between the two texts is still there, so nothing was changed"
                    );
                    accept(Some(text), true)
                })
            }
        }
    }

    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let mut shown =
            memory.tiers()?.into_iter().map(|tier| memory.proposals(tier)).collect::<Result<Vec<_>, _>>()?.concat();
        shown.retain(|one| self.id.map_or(self.all || one.status == Status::Pending, |id| id == one.id));
        shown.sort_by_key(|one| one.id);
        ensure!(self.id.is_none() || !shown.is_empty(), "there is no such proposal; `inctx memory review` lists them");
        let fields = |all: &[Proposal]| json!({"proposals": all.iter().map(|one| render::json(context.world, one)).collect::<Value>()});
        let Some(proposal) = shown.first().filter(|_| self.accept || self.edit || self.reject) else {
            return Ok(context.answer(fields(&shown), || render::queue(&shown)));
        };
        let decided = match self.reject {
            true => Some(memory.decide(proposal.draft.tier()?, proposal.id, &Decision::default())?),
            false => self.accepted(context.world, memory, proposal)?,
        };
        let (code, proposal) = (decided.is_none().into(), decided.unwrap_or(proposal.clone()));
        Ok(Answer { code, ..context.answer(fields(std::slice::from_ref(&proposal)), || render::decided(&proposal)) })
    }
}
