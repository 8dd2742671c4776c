use anyhow::{Context, Result};
use inctx_check::{RULES, Severity};
use inctx_harness::Selected;

use super::HarnessName;
use crate::render::page::{PLAIN, Page, STRONG};
use crate::render::{findings, sarif};
use crate::{Answer, Format, Global, machine};

const HELP: &str = "\
It exits 1 if there is an error or a warning. Notes do not fail it.

Examples:
  inctx check
  inctx check --format sarif > inctx.sarif
  inctx check --explain over-budget";

/// Find lost instructions in the whole repository, for CI
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(crate) struct Args {
    /// A harness to check for; may be repeated [default: those that the team uses]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = HarnessName)]
    harness: Vec<Selected>,
    /// Also use the home folder, the environment and other files outside the repository
    #[arg(long)]
    user: bool,
    /// Describe a rule
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<Answer> {
    if let Some(name) = &args.explain {
        let names = || RULES.map(|rule| rule.name).join(", ");
        let rule = RULES
            .iter()
            .find(|rule| rule.name == name)
            .with_context(|| format!("`{name}` is not a rule; use one of {}", names()))?;
        let mut page = Page::default();
        page.paragraph(0, &format!("{}: {}", rule.name, rule.summary), STRONG);
        page.blank();
        page.paragraph(0, rule.about, PLAIN);
        return Ok(page.finish().into());
    }
    let world = machine::repository(global, args.user)?;
    let found = inctx_check::check(&world, &args.harness)?;
    let output = match global.format {
        Format::Text => findings::text(&world, &found),
        Format::Json => findings::json(&world, &found),
        Format::Github => findings::github(&world, &found),
        Format::Sarif => sarif::log(&world, &found),
    };
    Ok(Answer { output, has_findings: found.iter().any(|finding| finding.severity != Severity::Note) })
}
