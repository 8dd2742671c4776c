//! What a call did, in the form that cues are matched with.

use std::path::{Path, PathBuf};

use inctx_actions::shell::Command;
use inctx_actions::{Action, Extent};

use super::cues::Kind;
use super::{commands, errors, paths};

/// This much is looked at from each end of an output.
const OUTPUT_END_BYTES: usize = 8 << 10;

pub(super) struct Occasion<'a> {
    commands: Vec<&'a Command>,
    /// Each is from the root, with a slash at each end.
    paths: Vec<String>,
    has_failed: bool,
    /// It is in lower case, and is empty where it is a file's text.
    output: String,
}

/// Returns the script that a command runs, as in `./build.sh` and `sh build.sh`.
fn script_of(command: &Command) -> Option<PathBuf> {
    let word = match command.inner_words() {
        [_, script, ..]
            if matches!(
                command.program(),
                "sh" | "bash" | "node" | "python" | "python3"
            ) =>
        {
            script
        }
        [program, ..] if program.contains('/') => program,
        _ => return None,
    };
    word.path(command.folder.as_deref(), None)
}

fn ends_of(output: &str) -> String {
    if output.len() <= 2 * OUTPUT_END_BYTES {
        return output.to_lowercase();
    }
    let start = &output[..output.floor_char_boundary(OUTPUT_END_BYTES)];
    let end = &output[output.ceil_char_boundary(output.len() - OUTPUT_END_BYTES)..];
    format!("{start}\n{end}").to_lowercase()
}

impl<'a> Occasion<'a> {
    pub(super) fn new(root: &Path, actions: &'a [Action], has_failed: bool, output: &str) -> Self {
        let mut files = Vec::new();
        for action in actions {
            match action {
                Action::Run(command) => files.extend(script_of(command)),
                Action::Read(read) if read.extent == Extent::Matches => {}
                Action::Read(read) => files.push(read.path.clone()),
                Action::Write(write) => files.push(write.path.clone()),
                Action::Remove(path) => files.push(path.clone()),
            }
        }
        let from_root = |file: &PathBuf| inctx_files::paths::relative(root, file);
        let commands: Vec<_> = inctx_actions::commands(actions).collect();
        // A pipe hides a failure, so any output counts, unless the call only shows text that may quote an error.
        let only_shows = inctx_actions::reads(actions).next().is_some()
            || commands.iter().all(|command| {
                command.is_after_pipe || matches!(command.program(), "cd" | "git" | "inctx")
            });
        Self {
            paths: files
                .iter()
                .filter_map(from_root)
                .map(|path| format!("/{path}/"))
                .collect(),
            output: if has_failed || !only_shows {
                ends_of(output)
            } else {
                String::new()
            },
            commands,
            has_failed,
        }
    }

    pub(super) fn has(&self, kind: Kind, cue: &str) -> bool {
        match kind {
            Kind::Error => errors::matches(cue, self.has_failed, &self.output),
            Kind::Command => self
                .commands
                .iter()
                .any(|command| commands::matches(cue, command, self.has_failed, &self.output)),
            Kind::Path => self.paths.iter().any(|path| paths::matches(cue, path)),
        }
    }
}
