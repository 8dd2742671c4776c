use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use inctx_analyst::{Model, ModelName};
use inctx_audit::import::Importer;
use inctx_dream::analysts::Plan;
use inctx_dream::known::Known;
use inctx_dream::sessions::{self, Reading, Session};
use inctx_dream::{claims, patterns};
use inctx_files::World;
use inctx_harness::config::Config;
use inctx_harness::transcript::Transcript;
use inctx_memory::proposal::{Draft, Proposal, Status};
use jiff::Timestamp;

use super::Selection;
use crate::history::{SessionPaths, progress};
use crate::render::dream::{self as render, Dream};
use crate::store::Place;
use crate::{Answer, Format, Global, ask, machine};

const HELP: &str = "\
It finds commands that keep failing, corrections that people repeat, lookups,
rules that are ignored or late, and stale notes. Each becomes a proposal for
`inctx memory review`. Nothing leaves this machine unless you name a model or
use a shared store.

Examples:
  inctx dream
  inctx dream ~/transcripts --since 2026-12-01
  inctx dream --model anthropic:claude-sonnet-5 --dry-run
  inctx dream --model openai:local --base-url http://localhost:8080/v1
  inctx dream --effect";

/// Propose notes and rules from what recurs in past sessions
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// Transcripts, or folders of them [default: this repository's sessions]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    sessions: SessionPaths,
    /// Whose /project it is [default: INCTX_PROJECT, or this repository's remote]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// In how many sessions a pattern must show
    #[arg(long, value_name = "N", default_value_t = 3)]
    min_sessions: usize,
    /// Send and queue nothing, and show what would leave this machine
    #[arg(long)]
    dry_run: bool,
    /// Send proposals to a shared store without asking
    #[arg(long, conflicts_with = "dry_run")]
    yes: bool,
    /// Compare how often each accepted pattern came before and since
    #[arg(long, conflicts_with_all = ["dry_run", "yes"])]
    effect: bool,
    /// Have a model read the sessions too: anthropic:, openai: or gemini:NAME
    #[arg(long, value_name = "PROVIDER:NAME", help_heading = "With a model")]
    model: Option<ModelName>,
    /// Its address [default: ANTHROPIC_BASE_URL or the like, or the provider's own]
    #[arg(
        long,
        value_name = "URL",
        requires = "model",
        help_heading = "With a model"
    )]
    base_url: Option<String>,
    /// The most tokens to spend in this run
    #[arg(
        long,
        value_name = "TOKENS",
        default_value_t = 500_000,
        requires = "model",
        help_heading = "With a model"
    )]
    budget: usize,
    /// How many tokens of sessions one request holds
    #[arg(
        long,
        value_name = "TOKENS",
        default_value_t = 24_000,
        requires = "model",
        help_heading = "With a model"
    )]
    batch: usize,
    /// How many requests at once
    #[arg(
        long,
        value_name = "N",
        default_value_t = 4,
        requires = "model",
        help_heading = "With a model"
    )]
    jobs: usize,
}

impl Args {
    fn named(&self) -> SessionPaths {
        SessionPaths {
            paths: [&self.paths[..], &self.sessions.paths].concat(),
        }
    }

    fn transcripts(&self, world: &World, importer: &Importer) -> Result<Vec<Transcript>> {
        let named = self.named();
        let mut all = if named.is_given() {
            named.transcripts(world)?
        } else {
            importer.own(Transcript::all(world))?
        };
        all.retain(|one| self.selection.has_harness(one.harness.name));
        let modified = |one: &Transcript| {
            // A database's time says nothing of one session in it.
            if !one.key.is_empty() {
                return None;
            }
            Timestamp::try_from(world.modified(&one.path).1?).ok()
        };
        all.retain(|one| modified(one).is_none_or(|time| self.selection.has_time(time)));
        Ok(all)
    }

    fn sessions(
        &self,
        global: &Global,
        world: &World,
        importer: &Importer,
        dream: &mut Dream,
    ) -> Result<Vec<Session>> {
        let transcripts = self.transcripts(world, importer)?;
        let opening = render::sources(world, &transcripts);
        let reading = Reading::plan(world, &importer.ledger, transcripts.clone())?;
        dream.transcripts = transcripts.len();
        dream.new = reading.new.len();
        if global.format == Format::Text {
            crate::print(&render::reading(&opening, dream.new, dream.transcripts))?;
        }
        let bar = progress(
            "Reading",
            reading.new.iter().map(|transcript| transcript.size).sum(),
        )?;
        let mut sessions = reading.finish(
            world,
            &machine::shared_host(global)?,
            self.named().is_given(),
            |transcript| bar.inc(transcript.size),
        )?;
        bar.finish_and_clear();
        sessions.retain(|session| self.selection.has_time(session.digest.ended));
        dream.sessions = sessions::count(&sessions);
        Ok(sessions)
    }

    /// Leaves out what was decided before, and queues the rest unless the user is yet to agree.
    fn queue(
        &self,
        known: &Known,
        place: &Place,
        drafts: Vec<Draft>,
        dream: &mut Dream,
    ) -> Result<()> {
        for draft in drafts {
            match (draft.twin(&known.proposals), draft.check()) {
                (Some(twin), _) if twin.status == Status::Pending => {
                    dream.proposals.push(twin.clone())
                }
                (Some(_), _) => dream.decided += 1,
                (_, Err(error)) => known.world.diagnostics.remark(format!(
                    "A proposal for {} is left out: {error}.",
                    draft.path
                )),
                _ => dream
                    .proposals
                    .push(Proposal::new(draft, place.caller.stamp.clone())),
            }
        }
        let unsent: Vec<_> = dream
            .proposals
            .iter_mut()
            .filter(|one| one.id.is_none())
            .collect();
        let asks = || {
            anyhow::Ok(
                ask::is_possible()
                    && ask::confirm(&render::question(unsent.iter().map(|one| &**one)))?,
            )
        };
        if self.dry_run || unsent.is_empty() || (place.is_shared() && !self.yes && !asks()?) {
            return Ok(());
        }
        place.with(|memory| {
            for one in unsent {
                *one = memory.propose(one.draft.clone())?;
            }
            Ok(())
        })
    }
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<Answer> {
    let world = &machine::world(global)?;
    let is_json = global.format == Format::Json;
    let mut dream = Dream {
        is_dry: args.dry_run,
        ..Dream::default()
    };
    let place = Place::new(world, args.project.as_deref());
    let options = Config::read(world).dream;
    let importer = Importer::new(world, None)?;
    let model = args
        .model
        .clone()
        .map(|name| Model::new(world, name, args.base_url.as_deref()))
        .transpose()?;
    if let Some(model) = &model
        && !args.dry_run
    {
        model.check_key()?;
    }
    // A second run waits, and then finds the work done.
    let turn = inctx_hook::data_folder(world).join("dream.lock");
    let _turn = File::create(&turn)
        .and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", turn.display()))?;
    let mut sessions = args.sessions(global, world, &importer, &mut dream)?;
    let known = &place.peek(|memory| Ok(Known::read(world, memory)?))?;
    if let Some(model) = &model {
        let plan = Plan::new(
            model,
            known,
            &options,
            &importer.ledger,
            &mut sessions,
            args.batch,
            args.budget,
        )?;
        if args.dry_run {
            dream.outgoing = Some(render::Outgoing::of(model, &plan));
        } else {
            let bar = progress("Asking", plan.batches.len() as u64)?;
            dream.spent = Some((
                plan.run(
                    known,
                    &importer.ledger,
                    &mut sessions,
                    args.jobs,
                    args.budget,
                    || bar.inc(1),
                )?,
                plan.has_more,
            ));
            bar.finish_and_clear();
        }
    }
    let contradictions = claims::contradictions(known, &mut sessions);
    if args.effect {
        return Ok(render::effects(world, &patterns::effects(known, &sessions), is_json).into());
    }
    let mut drafts = [
        patterns::drafts(known, &sessions, args.min_sessions),
        contradictions,
    ]
    .concat();
    drafts.retain(|draft| {
        !options.ignore.iter().any(|phrase| {
            (draft.diff() + &draft.why)
                .to_lowercase()
                .contains(&phrase.to_lowercase())
        })
    });
    args.queue(known, &place, drafts, &mut dream)?;
    let has_failed = dream
        .spent
        .as_ref()
        .is_some_and(|(spent, _)| spent.failure.is_some());
    Ok(Answer {
        code: if has_failed { 2 } else { 0 },
        ..if is_json {
            dream.json(world)
        } else {
            dream.text(world)
        }
        .into()
    })
}
