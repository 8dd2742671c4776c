//! The options that choose an analyst, and the consent that comes before anything is sent to one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use inctx_analyst::{Analyst, Question, Reply};
use inctx_files::World;

#[derive(clap::Args)]
pub(crate) struct AnalystArgs {
    /// Write the questions into DIR, and read the answers that are there
    #[arg(long, value_name = "DIR", help_heading = "Who reads the prose")]
    ask: Option<PathBuf>,
}

impl AnalystArgs {
    pub(crate) fn is_chosen(&self) -> bool {
        self.ask.is_some()
    }

    /// Returns the folder of `--ask`, as the user typed it.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.ask.as_deref()
    }

    /// Returns one reply for each question, in order.
    pub(crate) fn consult(
        &self,
        _world: &World,
        questions: &[Question],
        _is_agreed: bool,
    ) -> Result<Vec<Reply>> {
        let folder = self.folder().context("no analyst was chosen")?;
        Ok(Analyst::folder(std::path::absolute(folder)?).answer(questions)?)
    }
}
