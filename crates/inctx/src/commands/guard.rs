use std::path::PathBuf;

use anyhow::Result;
use inctx_check::Severity;
use inctx_guard::scan::{Scan, Subject};

use crate::render::{findings, sarif};
use crate::{Answer, Format, Global, machine};

const HELP: &str = "\
Guards are written in a rule's frontmatter. It exits 1 if one that denies or asks
matches, or does not parse.

Examples:
  inctx guard src/payments
  inctx guard --staged
  inctx guard --since origin/main --format github";

/// Run the rules' guards over files, for CI and pre-commit
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// Files and folders to judge whole [default: the repository]
    #[arg(value_name = "PATH", conflicts_with_all = ["staged", "since"])]
    paths: Vec<PathBuf>,
    /// Judge only what the staged changes add
    #[arg(long, conflicts_with = "since")]
    staged: bool,
    /// Judge only what was added since REV, committed or not, by REV's guards too
    #[arg(long, value_name = "REV")]
    since: Option<String>,
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<Answer> {
    let here = machine::world(global)?;
    let world = inctx_edit::Draft::new(machine::repository(global, false)?).world();
    let subject = match &args.since {
        Some(name) => Subject::Since(name.clone()),
        None if args.staged => Subject::Staged(here.path_variable("GIT_INDEX_FILE")),
        None if args.paths.is_empty() => Subject::Paths(vec![world.root().to_owned()]),
        None => Subject::Paths(
            args.paths
                .iter()
                .map(|path| machine::locate(&here, path))
                .collect(),
        ),
    };
    let scan = Scan::of(&world, subject)?;
    let found = inctx_check::guard_findings(&world, &scan)?;
    let output = match global.format {
        Format::Text => findings::guarded(&world, &found, &scan),
        Format::Json => findings::json(&world, &found, None),
        Format::Github => findings::github(&world, &found),
        Format::Sarif => sarif::log(&world, &found),
    };
    Ok(Answer::new(
        output,
        found
            .iter()
            .any(|finding| finding.severity != Severity::Note),
    ))
}
