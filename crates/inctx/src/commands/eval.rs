use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use inctx_files::{World, paths};
use inctx_run::Interrupt;
use inctx_run::eval::experiment::{Experiment, Mode};
use inctx_run::eval::report::Report;
use inctx_run::eval::schedule::Schedule;

use crate::history::progress;
use crate::render::eval::results::Results;
use crate::render::eval::{html, text};
use crate::render::json;
use crate::render::page::Page;
use crate::{Format, Global, ask, machine};

const HELP: &str = "\
Each run has a fresh copy and home, but no sandbox: the agent runs with your
rights. Run the same command again to go on after an interruption.

Examples:
  inctx eval --init
  inctx eval experiment.toml --offline
  inctx eval experiment.toml";

/// Measure whether an instruction, or its place, makes a difference
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// The experiment
    #[arg(default_value = "experiment.toml")]
    file: PathBuf,
    /// Write an experiment to start from
    #[arg(long, conflicts_with_all = ["offline", "rescore", "yes", "html"])]
    init: bool,
    /// Use a scripted model, for free: measure only delivery, place and tokens
    #[arg(long, conflicts_with = "rescore")]
    offline: bool,
    /// Run nothing, and judge the kept runs by the file as it is now
    #[arg(long)]
    rescore: bool,
    /// Spend without asking
    #[arg(long)]
    yes: bool,
    /// Where to write the page [default: beside the raw results; offline, nowhere]
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn init(world: &World, path: &Path, is_json: bool) -> Result<String> {
    ensure!(!world.exists(path), "{} is already there", world.show(path));
    inctx_edit::write_file(path, include_bytes!("experiment.toml"))
        .with_context(|| format!("cannot write {}", world.show(path)))?;
    let text = format!(
        "Wrote {0}. Put your rules and tasks in it, and try it for free with `inctx eval {0} --offline`.",
        world.show(path)
    );
    Ok(if is_json {
        json::document(
            world,
            json::setup::EvalInitOutput {
                path: json::path(&path),
            },
        )
    } else {
        Page::saying(&text)
    })
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<String> {
    let world = &machine::plain_world(global)?;
    let is_json = global.format == Format::Json;
    let path = world.real(&paths::resolve(&world.cwd, &args.file));
    if args.init {
        return init(world, &path, is_json);
    }
    ensure!(
        world.exists(&path),
        "there is no {}; `inctx eval --init` writes one",
        args.file.display()
    );
    let mode = if args.offline {
        Mode::Offline
    } else if args.rescore {
        Mode::Rescore
    } else {
        Mode::Real
    };
    let experiment = &Experiment::read(world, &path, mode)?;
    let mut schedule = Schedule::open(experiment)?;
    ensure!(
        mode != Mode::Rescore || !schedule.records().is_empty(),
        "no kept run has this experiment's agents, arms, prompts and checks"
    );
    if mode != Mode::Rescore && schedule.left() > 0 && !schedule.is_at_cap() {
        let plan = text::plan(experiment, schedule.left(), schedule.total());
        let is_agreed = mode == Mode::Offline
            || args.yes
            || (ask::is_possible() && ask::confirm(&format!("{}Start?", Page::saying(&plan)))?);
        ensure!(is_agreed, "nothing was run. {plan} --yes starts it");
        if args.yes && !is_json {
            crate::print(&(Page::saying(&plan) + "\n"))?;
        }
        let bar = progress("Running", schedule.left() as u64)?;
        let ran = schedule.run(
            &machine::shared_host(global)?,
            &Interrupt::watch(),
            |record| bar.inc(record.counts().into()),
        );
        bar.finish_and_clear();
        match ran {
            Err(error) if mode == Mode::Real => {
                return Err(error)
                    .context("the experiment has stopped, and its finished runs are kept");
            }
            ran => ran?,
        }
    }
    let records = schedule.records();
    let reports = experiment
        .agents
        .iter()
        .map(|agent| Report::of(world, experiment, agent, &records))
        .collect();
    let page = match &args.html {
        Some(name) => Some(paths::resolve(&world.cwd, name)),
        None if mode == Mode::Offline => None,
        None => Some(experiment.results().join("report.html")),
    };
    let results = Results {
        experiment,
        reports,
        records,
        planned: schedule.total(),
        is_at_cap: schedule.is_at_cap(),
        page,
    };
    if let Some(path) = &results.page {
        super::write_page(world, path, &html::page(&results))?;
    }
    Ok(if is_json {
        json::eval::results(world, &results)
    } else {
        text::results(world, &results)
    })
}
