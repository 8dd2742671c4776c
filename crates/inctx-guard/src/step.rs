//! What `first` and `then` ask the agent to do.

use inctx_actions::shell::Command;

use crate::command::CommandPattern;
use crate::path_pattern::{check_is_inside, filled, has_placeholders};
use crate::written::WrittenStep;

/// A command is quoted to the model, so it has no room for a message of its own.
const MAX_COMMAND_CHARS: usize = 200;

/// Each list that is not empty must be done, by any one of its items.
pub(crate) struct Step {
    pub run: Vec<RequiredCommand>,
    pub read: Vec<String>,
    pub change: Vec<String>,
}

pub(crate) struct RequiredCommand {
    pub source: String,
    pattern: CommandPattern,
}

impl RequiredCommand {
    fn new(source: &str) -> Self {
        Self {
            source: source.trim().to_owned(),
            pattern: CommandPattern::new(source),
        }
    }

    /// inctx repeats this command to the agent, so a repository must not be able to hide a program in it.
    pub(crate) fn check_is_simple(&self) -> Result<(), String> {
        let source = &self.source;
        let has_syntax = source
            .replace("$$$", "")
            .contains(['|', ';', '&', '<', '>', '`', '$', '\n']);
        let is_simple = !has_syntax
            && !source.contains("://")
            && source.chars().count() <= MAX_COMMAND_CHARS
            && self.pattern.command_count() == 1;
        if !is_simple {
            return Err(
                "`run` must be one simple command, with no pipe, substitution or URL".into(),
            );
        }
        Ok(())
    }

    pub(crate) fn is_run_by(&self, command: &Command) -> bool {
        !self.pattern.matches(&[command]).is_empty()
    }
}

impl Step {
    pub(crate) fn new(written: WrittenStep) -> Result<Self, String> {
        check_is_inside(&written.read.0)?;
        check_is_inside(&written.change.0)?;
        let run = written
            .run
            .0
            .iter()
            .map(|source| RequiredCommand::new(source))
            .collect();
        let step = Self {
            run,
            read: written.read.0,
            change: written.change.0,
        };
        if step.run.is_empty() && step.read.is_empty() && step.change.is_empty() {
            return Err("`first` and `then` need `run`, `read` or `change`".into());
        }
        Ok(step)
    }

    pub(crate) fn has_placeholders(&self) -> bool {
        self.read
            .iter()
            .chain(&self.change)
            .any(|pattern| has_placeholders(pattern))
    }

    /// Returns it as an order, such as "run `pnpm test`".
    pub(crate) fn words(&self, captures: &[String]) -> String {
        let commands = self
            .run
            .iter()
            .map(|command| command.source.clone())
            .collect();
        let paths = |patterns: &[String]| {
            patterns
                .iter()
                .map(|pattern| filled(pattern, captures))
                .collect()
        };
        let mut orders = Vec::new();
        let lists: [(&str, Vec<String>); 3] = [
            ("read", paths(&self.read)),
            ("change", paths(&self.change)),
            ("run", commands),
        ];
        for (verb, items) in lists {
            if !items.is_empty() {
                orders.push(format!("{verb} {}", alternatives(&items)));
            }
        }
        orders.join(" and ")
    }
}

/// Returns "`a` or `b`".
pub(crate) fn alternatives(items: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = items
        .iter()
        .map(|item| format!("`{}`", item.as_ref()))
        .collect();
    quoted.join(" or ")
}
