//! The queue of proposals, in the terminal.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use inctx_dream::tidying;
use inctx_edit::{Checkout, Node};
use inctx_guard::GUARDS_FOLDER;
use inctx_memory::proposal::{Decision, Draft, Proposal, Status};
use inctx_memory::{Memory, ProposalId};

use super::context::Context;
use crate::render::json::proposals::ReviewOutput;
use crate::render::page::Page;
use crate::render::proposals as render;
use crate::writing::{self, Files};
use crate::{Answer, Format, Global, ask, machine, print};

const DIVIDER: &str =
    "<!-- The text above is what is there now. The proposal follows. Remove this line. -->";

/// Go through the proposals that wait, or decide on one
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
    /// Reject every proposal that waits
    #[arg(long, conflicts_with_all = ["id", "all"])]
    reject_all: bool,
}

/// The rule file that a proposal is for, as it is now.
struct RuleFile {
    files: inctx_edit::Draft,
    path: PathBuf,
    text: Option<String>,
}

impl RuleFile {
    /// A proposal comes from other people, so it may write only inside the repository.
    fn read(global: &Global, name: &str) -> Result<Self> {
        let files = inctx_edit::Draft::for_writing(machine::shared_host(global)?);
        let files = Checkout::read(files.world().root()).with_links(files);
        let world = files.world();
        let path = world.real(&world.root().join(name));
        let is_inside =
            world.inside(world.root(), &path) && !path.starts_with(world.root().join(".git"));
        let ending = path.extension().unwrap_or_default();
        let holds_guards = ending == "yaml" && path.starts_with(world.root().join(GUARDS_FOLDER));
        ensure!(
            is_inside && (ending == "md" || holds_guards),
            "{name} is not a Markdown file or a file of guards in the repository"
        );
        let text = files.text(&path);
        ensure!(
            text.is_some() || files.node(&path).is_none(),
            "cannot read {name} as text in UTF-8"
        );
        Ok(Self { files, path, text })
    }
}

/// What a reviewer accepts.
struct Accepted {
    /// The text that was there when they looked.
    seen: Option<String>,
    /// The new text. A removal has none.
    text: Option<String>,
    is_edited: bool,
}

fn accept_rule_file(
    global: &Global,
    memory: &dyn Memory,
    proposal: &Proposal,
    accepted: Accepted,
) -> Result<Proposal> {
    let id = proposal.queued_id()?;
    let name = &proposal.draft.path;
    let transaction = writing::begin(global, Files::Repository)?;
    let mut file = RuleFile::read(global, name)?;
    // Someone may have saved the file while the editor was open.
    let change = Draft {
        base: accepted.seen,
        text: accepted.text.clone(),
        ..proposal.draft.clone()
    };
    let merged = change.applied(file.text.as_deref());
    let merged = merged.with_context(|| {
        format!("{name} was changed meanwhile in the same lines, so nothing was written")
    })?;

    let text = if accepted.is_edited {
        accepted.text
    } else {
        None
    };
    let decided = memory.decide(
        proposal.draft.tier()?,
        id,
        &Decision {
            accept: true,
            text,
            content_sha256: None,
        },
    )?;
    let is_removal = decided.draft.text.is_none();
    file.files.put(
        &file.path,
        if is_removal {
            None
        } else {
            merged.map(Node::file)
        },
    );
    transaction.commit(&file.files.changes()).with_context(|| {
        format!(
            "it is accepted, but {name} cannot be changed; `inctx memory review {}` has the diff",
            id
        )
    })?;
    Ok(decided)
}

/// Accepts a proposal, and returns it as decided. Returns `None` on a conflict.
fn accepted(
    context: &Context,
    memory: &dyn Memory,
    proposal: &Proposal,
    with_editor: bool,
) -> Result<Option<Proposal>> {
    let draft = &proposal.draft;
    ensure!(
        with_editor || !tidying::is_outdated(context.world, memory, draft)?,
        "what it would take out of {} is no longer stale or repeated here; --reject it, or take it with --edit",
        draft.path
    );
    let note_path = draft.note()?;
    let note = note_path
        .as_ref()
        .map(|path| memory.get(path))
        .transpose()?
        .flatten();
    let seen = match note_path {
        Some(_) => note.as_ref().map(|note| note.text.clone()),
        None => RuleFile::read(context.global, &draft.path)?.text,
    };
    let accept = |text: Option<String>| {
        if note_path.is_none() {
            let accepted = Accepted {
                seen: seen.clone(),
                text,
                is_edited: with_editor,
            };
            return accept_rule_file(context.global, memory, proposal, accepted).map(Some);
        }
        let decision = Decision {
            accept: true,
            text: if with_editor { text } else { None },
            content_sha256: note.as_ref().map(|note| note.sha256.clone()),
        };
        Ok(Some(memory.decide(
            draft.tier()?,
            proposal.queued_id()?,
            &decision,
        )?))
    };
    let shown = match draft.applied(seen.as_deref()) {
        Some(text) if !with_editor => return accept(text),
        None if !with_editor => return Ok(None),
        Some(text) => text.unwrap_or_default(),
        None => format!(
            "{}\n{DIVIDER}\n{}",
            seen.as_deref().unwrap_or_default(),
            draft.text.as_deref().unwrap_or_default()
        ),
    };
    ask::in_editor(context.world, &shown, |text| {
        ensure!(
            !text.contains(DIVIDER),
            "the line between the two texts is still there, so nothing was changed"
        );
        accept(Some(text))
    })
}

fn rejected(memory: &dyn Memory, proposal: &Proposal) -> Result<Proposal> {
    Ok(memory.decide(
        proposal.draft.tier()?,
        proposal.queued_id()?,
        &Decision::default(),
    )?)
}

/// Shows the proposals one at a time, and takes a key for each.
fn go_through(context: &Context, memory: &dyn Memory, proposals: &[Proposal]) -> Result<()> {
    for (index, proposal) in proposals.iter().enumerate() {
        print(&render::one(proposal))?;
        let question = format!(
            "[{}/{}] Accept, edit, reject, skip, reject the rest (x) or quit?",
            index + 1,
            proposals.len()
        );
        let decided = match ask::choose(&question, "aersxq")? {
            Some('a') => accepted(context, memory, proposal, false),
            Some('e') => accepted(context, memory, proposal, true),
            Some('r') => rejected(memory, proposal).map(Some),
            Some('s') => continue,
            Some('x') => {
                for rest in &proposals[index..] {
                    rejected(memory, rest)?;
                }
                return print(&render::rejected(proposals.len() - index));
            }
            _ => return Ok(()),
        };
        // One that cannot be decided stays in the queue, and keeps nobody from the others.
        print(&match decided {
            Ok(decided) => {
                render::decided(proposal.queued_id()?, decided.as_ref().unwrap_or(proposal))
            }
            Err(error) => Page::saying(&format!("It still waits: {error:#}")),
        })?;
    }
    Ok(())
}

impl Args {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let mut proposals = Vec::new();
        for tier in memory.tiers()? {
            proposals.extend(memory.proposals(tier)?);
        }
        let queue = |shown: &[Proposal]| {
            context.answer(ReviewOutput::new(context.world, shown), || {
                render::queue(shown)
            })
        };
        let Some(id) = self.id.map(ProposalId) else {
            proposals.retain(|one| self.all || one.status == Status::Pending);
            proposals.sort_by_key(|one| one.id);
            if self.reject_all {
                let decided = proposals
                    .iter()
                    .map(|one| rejected(memory, one))
                    .collect::<Result<Vec<_>>>()?;
                return Ok(
                    context.answer(ReviewOutput::new(context.world, &decided), || {
                        render::rejected(decided.len())
                    }),
                );
            }
            let is_watched = context.global.format == Format::Text
                && ask::is_possible()
                && std::io::stdout().is_terminal();
            if is_watched && !self.all && !proposals.is_empty() {
                go_through(context, memory, &proposals)?;
                return Ok(Answer::default());
            }
            return Ok(queue(&proposals));
        };
        let proposal = proposals
            .into_iter()
            .find(|one| one.id == Some(id))
            .context("there is no such proposal; `inctx memory review` lists them")?;
        let decided = if self.reject {
            Some(rejected(memory, &proposal)?)
        } else if self.accept || self.edit {
            accepted(context, memory, &proposal, self.edit)?
        } else {
            return Ok(queue(&[proposal]));
        };
        let code = decided.is_none().into();
        let proposal = decided.unwrap_or(proposal);
        let fields = ReviewOutput::new(context.world, std::slice::from_ref(&proposal));
        let answer = context.answer(fields, || render::decided(id, &proposal));
        Ok(Answer { code, ..answer })
    }
}
