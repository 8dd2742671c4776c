use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result};
use inctx_harness::Selected;
use inctx_hook::Response;
use serde_json::Value;

use super::HarnessName;
use crate::render::page::clean;
use crate::{Global, machine};

/// Answer one event of a harness, on standard input; `inctx install` registers this
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The harness
    #[arg(value_name = "NAME", value_parser = HarnessName)]
    harness: Selected,
}

/// It never fails: some harnesses take a hook's failure as a denial.
pub(crate) fn run(global: &Global, args: &Args) -> String {
    let Response { output, notice } = respond(global, args)
        .unwrap_or_else(|error| Response { notice: format!("inctx: {error:#}"), ..Response::default() });
    notice.lines().for_each(|line| drop(writeln!(io::stderr(), "{}", clean(line))));
    output
}

fn respond(global: &Global, args: &Args) -> Result<Response> {
    let (draft, harness) = (machine::here(global)?, args.harness.harness);
    let mut input = Value::Null;
    let attempt = panic::catch_unwind(AssertUnwindSafe(|| -> Result<Response> {
        let text = io::read_to_string(io::stdin()).context("cannot read the event")?;
        input = serde_json::from_str(&text).context("the event is not JSON")?;
        Ok(inctx_hook::respond(&draft, harness, &input)?)
    }));
    Ok(match attempt {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => inctx_hook::fault(&draft, harness, &input, &format!("{error:#}")),
        Err(_) => inctx_hook::fault(&draft, harness, &input, "it crashed"),
    })
}
