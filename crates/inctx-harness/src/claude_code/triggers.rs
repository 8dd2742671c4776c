//! Which files a step counts as touching.

use std::path::PathBuf;

use inctx_actions::shell::{self, Command};
use inctx_context::Step;
use inctx_files::World;

use super::behaviour::{Behaviour, Behaviours};

/// A touched file, and what the way of touching it brings.
pub(super) struct Touch {
    pub file: PathBuf,
    /// Nested `CLAUDE.md` files, and rules.
    pub lazy_files: bool,
    pub agents_files: bool,
    pub skills: bool,
}

pub(super) fn touches(world: &World, behaviours: Behaviours, step: &Step) -> Vec<Touch> {
    let written = |file: &PathBuf| Touch {
        file: file.clone(),
        lazy_files: behaviours.has(Behaviour::AttachesOnWrite),
        agents_files: false,
        skills: true,
    };
    match step {
        Step::Read(file) => vec![Touch {
            file: file.clone(),
            lazy_files: true,
            agents_files: world.can_read(file),
            skills: true,
        }],
        Step::Write(file) => vec![written(file)],
        Step::Edit(file) if world.can_read(file) => vec![written(file)],
        Step::Prompt(text) => mentioned(world, text)
            .into_iter()
            .map(|file| Touch {
                file,
                lazy_files: true,
                agents_files: behaviours.has(Behaviour::AttachesAgentsFilesOnMention),
                skills: true,
            })
            .collect(),
        Step::Bash(script) if behaviours.has(Behaviour::AttachesOnShellRead) => {
            viewed(world, script)
                .into_iter()
                .map(|file| Touch {
                    file,
                    lazy_files: true,
                    agents_files: false,
                    skills: false,
                })
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The files that a prompt names with `@`.
pub(super) fn mentioned(world: &World, prompt: &str) -> Vec<PathBuf> {
    let names = prompt
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('@'));
    let paths = names.map(|name| {
        world.expand(
            &world.cwd,
            name.trim_end_matches(['.', ',', '?', '!', ':', ';']),
        )
    });
    paths.filter(|path| world.is_file(path)).collect()
}

/// The files of viewing commands that each name one. A pipe, a redirect or a `cd` rules out the whole script.
fn viewed(world: &World, script: &str) -> Vec<PathBuf> {
    let commands = shell::parse(script);
    if commands.iter().any(|command| {
        command.is_before_pipe
            || command.is_redirected()
            || command.is_substituted
            || command.program() == "cd"
    }) {
        return Vec::new();
    }
    let files = commands
        .iter()
        .filter_map(viewed_name)
        .map(|name| world.expand(&world.cwd, name));
    files.filter(|path| world.is_file(path)).collect()
}

fn viewed_name(command: &Command) -> Option<&str> {
    let has_option = |letter| {
        command
            .words
            .iter()
            .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
    };
    // Numbers are the values of options such as `-n` and `-A`.
    let operands: Vec<_> = command
        .plain_words()
        .filter(|word| word.trim_start_matches('+').parse::<u64>().is_err())
        .collect();
    // Claude Code does not look behind a wrapper.
    match (command.words.first()?.text.as_str(), operands.as_slice()) {
        ("cat" | "head" | "tail" | "nl", [file]) => Some(file),
        ("sed", [_, file]) if has_option('n') && !has_option('i') => Some(file),
        ("grep" | "rg", [_, file]) if !has_option('r') && !has_option('R') => Some(file),
        _ => None,
    }
}
