//! `inctx rules`: the scorecard, and one rule's breaches.

pub(super) mod add;
mod enforce;
mod slim;

use anyhow::{Context, Result};
use inctx_audit::Auditor;
use inctx_audit::import::Importer;
use inctx_files::World;
use inctx_guard::Guards;
use inctx_harness::Selected;
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::Survey;
use inctx_harness::team::Team;
use inctx_ledger::Listed;
use inctx_rules::cost::Cost;
use inctx_rules::detail::Detail;
use inctx_rules::measures::Measures;
use inctx_rules::replay::History;
use inctx_rules::scorecard::Scorecard;
use inctx_rules::{Rulebook, repetitions};

use super::Selection;
use crate::history::{SessionPaths, progress, without_repeats};
use crate::render::{json, rules as render};
use crate::{Answer, Format, Global, machine};

const HELP: &str = "\
It splits the instruction files into rules, and plays your past sessions through
their guards. A rule that has no guard is measured by one that its words spell
out, if they do. Nothing leaves this machine.

Examples:
  inctx rules
  inctx rules 3f2a9c1
  inctx rules --sessions ~/team-transcripts
  inctx rules enforce
  inctx rules slim
  inctx rules slim
  inctx rules add 'Never run `npm publish`.'";

/// Show which rules agents break, and what the instructions cost
#[derive(clap::Args)]
#[command(after_help = HELP, args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show one rule and its breaches, by the id of the rule or of its guard
    id: Option<String>,
    /// List every rule, measured or not
    #[arg(long, conflicts_with = "id")]
    all: bool,
    #[command(flatten)]
    past: Past,
}

#[derive(clap::Subcommand)]
enum Action {
    Enforce(enforce::Args),
    Add(add::Args),
    Slim(slim::Args),
}

/// The options that choose the sessions by which rules are measured.
#[derive(clap::Args)]
struct Past {
    #[command(flatten)]
    sessions: SessionPaths,
    #[command(flatten)]
    selection: Selection,
}

/// The repository's rules, its guards and its sessions.
struct Project<'a> {
    importer: Importer<'a>,
    sessions: Vec<Listed>,
    /// There is one for each harness that the team uses or that a session ran on.
    surveys: Vec<Survey>,
    book: Rulebook,
    inventory: Inventory,
}

/// Returns the world from the repository's root, since the rules of all its folders count.
pub(super) fn whole_repository(global: &Global) -> Result<World> {
    machine::world_in(global, machine::plain_world(global)?.root())
}

/// Returns the rules that the team's harnesses are meant to get, with the ids of their present words.
pub(super) fn rulebook(global: &Global, world: &World) -> Result<Rulebook> {
    Ok(rulebook_of(world, &whole_repository(global)?))
}

/// What a survey notes about a file goes to `quiet`, since it is for `explain` and `check` to say.
fn rulebook_of(world: &World, quiet: &World) -> Rulebook {
    let inventory = Inventory::of_project(quiet);
    let harnesses = Team::choose(quiet, &[], &inventory).harnesses;
    let surveys: Vec<_> = harnesses
        .iter()
        .map(|selected| Survey::of(quiet, selected, &inventory))
        .collect();
    Rulebook::of(world, &inventory, &surveys)
}

impl<'a> Project<'a> {
    fn read(global: &Global, world: &'a World, past: &Past) -> Result<Self> {
        let importer = Importer::new(world, None)?;
        let mut sessions = without_repeats(
            &past
                .sessions
                .import(&machine::plain_world(global)?, &importer)?,
        );
        sessions.retain(|session| past.selection.holds(session));
        let inventory = Inventory::of_project(world);
        let mut harnesses = Team::choose(world, &[], &inventory).harnesses;
        for session in &sessions {
            if !harnesses
                .iter()
                .any(|known| known.harness.name == session.harness)
            {
                harnesses.extend(session.harness.parse::<Selected>());
            }
        }
        harnesses.sort_by_key(|selected| selected.harness.name);
        harnesses.dedup_by_key(|selected| selected.harness.name);
        // What a survey notes about a file is for `explain` and `check` to say.
        let quiet = whole_repository(global)?;
        let surveys: Vec<_> = harnesses
            .iter()
            .map(|selected| Survey::of(&quiet, selected, &inventory))
            .collect();
        let mut book = Rulebook::of(world, &inventory, &surveys);
        book.trace(world, Some(&importer.ledger))?;
        Ok(Self {
            importer,
            sessions,
            surveys,
            book,
            inventory,
        })
    }

    fn accepted_guards(&self, world: &World) -> Measures {
        let guards = Guards::of_project(world, &self.inventory);
        for fault in guards.faults() {
            world.diagnostics.note(&fault.file, fault.message);
        }
        Measures::accepted(guards, &self.book)
    }

    /// Gives the sessions to `work`, and shows its progress through them.
    fn with_history<T>(
        &self,
        work: impl FnOnce(&History) -> Result<T, inctx_ledger::Error>,
    ) -> Result<T> {
        let bar = progress("Judging", self.sessions.len() as u64)?;
        let done = work(&History {
            ledger: &self.importer.ledger,
            sessions: &self.sessions,
            on_each: &|| bar.inc(1),
        });
        bar.finish_and_clear();
        Ok(done?)
    }
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<Answer> {
    match &args.action {
        Some(Action::Enforce(args)) => return enforce::run(global, args),
        Some(Action::Add(args)) => return add::run(global, args),
        Some(Action::Slim(args)) => return slim::run(global, args),
        None => {}
    }
    let world = &whole_repository(global)?;
    let project = Project::read(global, world, &args.past)?;
    let book = &project.book;
    let measures = project.accepted_guards(world).with_derived(world, book);
    let judged = project.with_history(|history| history.judge(world, &measures, "rules"))?;
    let mut card = Scorecard::of(book, &measures, &judged);
    card.repetitions = repetitions::read(world, &project.importer.ledger)?;
    let is_json = global.format == Format::Json;

    let Some(id) = &args.id else {
        let cost = Cost::of(world, book, &project.surveys, &judged);
        let output = if is_json {
            json::rules::scorecard(world, &card, &cost)
        } else {
            render::scorecard::text(world, &card, &cost, args.all)
        };
        return Ok(output.into());
    };
    let auditor =
        Auditor::new(machine::shared_host(global)?).taking_all(args.past.sessions.is_given());
    let mut detail = Detail::find(&card, id).with_context(|| {
        format!("no rule or guard has the id `{id}`; `inctx rules --all` lists them")
    })?;
    project.with_history(|history| detail.add_standings(&auditor, history))?;
    let output = if is_json {
        json::rules::detail(world, &card, &detail)
    } else {
        render::detail::text(world, &card, &detail)
    };
    Ok(output.into())
}
