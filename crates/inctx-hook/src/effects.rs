//! What a tool call evidently reads and writes. Nothing is run.

use std::path::{Path, PathBuf};

use inctx_core::Step;
use inctx_core::internal::shell::matching;
use inctx_core::internal::{Walk, World, paths};
use inctx_guard::shell::{self, Command};
use inctx_harness::hook::{Replacement, Tool};

use crate::patch::{self, Hunk, Operation};

const READERS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "less", "more", "bat"];

#[derive(Default)]
pub struct Effects<'a> {
    pub reads: Vec<PathBuf>,
    pub writes: Vec<Write<'a>>,
    pub commands: Vec<Command>,
    /// The call, as the harness's model takes it.
    pub steps: Vec<Step>,
}

pub struct Write<'a> {
    pub path: PathBuf,
    how: How<'a>,
}

enum How<'a> {
    Whole(String),
    Append(String),
    Edit(&'a [Replacement]),
    /// With the file that the text comes from.
    Patch(PathBuf, Vec<Hunk>),
    Copy(PathBuf),
    Unknown,
    Remove,
}

impl Write<'_> {
    pub fn removes(&self) -> bool {
        matches!(self.how, How::Remove)
    }

    /// Whether it gives the file just this text, whatever was there.
    pub fn sets(&self, text: &str) -> bool {
        matches!(&self.how, How::Whole(own) if own == text)
    }

    /// The file's text before and, where that is known, after. `earlier` is what this call has already made of it.
    pub fn texts(&self, world: &World, earlier: Option<String>) -> (String, Option<String>) {
        let read = |path: &Path| world.is_file(path).then(|| world.read(path)).flatten().map(|file| file.text.clone());
        let source = if let How::Patch(from, _) = &self.how { from } else { &self.path };
        let mut before = earlier.or_else(|| read(source)).unwrap_or_default();
        // Old text that is not found may still be there for the harness, and is not the change's doing.
        let replaced: Vec<_> = match &self.how {
            How::Edit(replacements) => replacements.iter().map(|replacement| replacement.old.clone()).collect(),
            How::Patch(_, hunks) => hunks.iter().map(Hunk::old_text).collect(),
            _ => Vec::new(),
        };
        for old in replaced {
            if !patch::holds(&before, &old) {
                before += &format!("\n{old}\n");
            }
        }
        let after = match &self.how {
            How::Whole(text) => Some(text.clone()),
            How::Append(text) => Some(before.clone() + text),
            How::Edit(replacements) => Some(patch::edited(&before, replacements)),
            How::Patch(_, hunks) => Some(patch::patched(&before, hunks)),
            How::Copy(from) => read(from).filter(|_| world.inside(world.root(), from)),
            How::Unknown | How::Remove => None,
        };
        (before, after)
    }
}

impl<'a> Effects<'a> {
    /// Relative paths start at `folder`.
    pub fn of(world: &World, folder: &Path, tool: &'a Tool) -> Self {
        let mut effects = Self::default();
        let place = |path: &str| world.expand(folder, path);
        match tool {
            Tool::Read { path, .. } => {
                effects.reads.push(place(path));
                effects.steps.push(Step::Read(place(path)));
            }
            Tool::Write { path, text } => {
                effects.write(place(path), text.clone().map_or(How::Unknown, How::Whole));
                effects.steps.push(Step::Write(place(path)));
            }
            Tool::Edit { path, replacements } => {
                effects.write(place(path), How::Edit(replacements));
                effects.steps.push(Step::Edit(place(path)));
            }
            Tool::Patch(text) => effects.add_patch(world, folder, text),
            Tool::Shell { script, folder: own } => {
                let start = place(own.as_deref().unwrap_or_default());
                for mut command in shell::parse(script) {
                    command.folder = world.expand(&start, &command.folder.to_string_lossy());
                    effects.add_command(world, &command);
                    effects.commands.push(command);
                }
                // The models take a command to run where the session started.
                effects.steps.extend((start == world.cwd).then(|| Step::Bash(script.clone())));
            }
            Tool::Delegate | Tool::Other => {}
        }
        effects
    }

    fn write(&mut self, path: PathBuf, how: How<'a>) {
        self.writes.push(Write { path, how });
    }

    fn add_patch(&mut self, world: &World, folder: &Path, text: &str) {
        for (name, operation) in patch::parse(text) {
            let path = world.expand(folder, &name);
            match operation {
                Operation::Add(text) => self.write(path, How::Whole(text)),
                Operation::Delete => self.write(path, How::Remove),
                Operation::Update { hunks, moved_to: None } => self.write(path.clone(), How::Patch(path, hunks)),
                Operation::Update { hunks, moved_to: Some(name) } => {
                    self.write(world.expand(folder, &name), How::Patch(path.clone(), hunks));
                    self.write(path, How::Remove);
                }
            }
        }
    }

    fn add_command(&mut self, world: &World, command: &Command) {
        // A variable later in a path still leaves its folder evident.
        let place = |word: &str| {
            let word = word.strip_prefix("$PWD").map_or(word.to_owned(), |rest| format!(".{rest}"));
            (!word.is_empty() && !word.starts_with(['$', '`'])).then(|| world.expand(&command.folder, &word))
        };
        let output = |is_appended| match command.printed() {
            Some(text) if is_appended => How::Append(text),
            Some(text) => How::Whole(text),
            None => How::Unknown,
        };
        let mut operands = command.operands();
        let is_gits = command.program() == "git"
            && matches!(operands.first(), Some(&("rm" | "mv")))
            && !command.has_option('n', "cached");
        let program = if is_gits { operands.remove(0) } else { command.program() };
        let files = || operands.iter().filter_map(|word| place(word));
        // An editor's script is an operand too, so only what exists counts.
        let existing = || files().flat_map(|path| matching(world, path)).filter(|path| world.is_file(path));
        for (name, is_appended) in &command.outputs {
            place(name).into_iter().for_each(|path| self.write(path, output(*is_appended)));
        }
        match program {
            "tee" => files().for_each(|path| self.write(path, output(command.has_option('a', "append")))),
            "sed" | "perl" if command.has_option('i', "in-place") => {
                existing().for_each(|path| self.write(path, How::Unknown))
            }
            "dd" => operands
                .iter()
                .filter_map(|word| place(word.strip_prefix("of=")?))
                .for_each(|path| self.write(path, How::Unknown)),
            "rm" => files().flat_map(|path| with_contents(world, path)).for_each(|path| self.write(path, How::Remove)),
            "cp" | "mv" if operands.len() > 1 => {
                let last = if command.has_option('t', "target-directory") { 0 } else { operands.len() - 1 };
                let Some(to) = place(operands[last]) else { return };
                for (_, source) in operands.iter().enumerate().filter(|(at, _)| *at != last) {
                    let into = |from: &Path| if world.is_folder(&to) { to.join(paths::name(from)) } else { to.clone() };
                    let Some(from) = place(source) else {
                        self.write(into(Path::new(source)), How::Unknown);
                        continue;
                    };
                    for from in matching(world, from) {
                        self.write(
                            into(&from),
                            if program == "mv" {
                                How::Patch(from.clone(), Vec::new())
                            } else {
                                How::Copy(from.clone())
                            },
                        );
                        let gone = with_contents(world, from).into_iter().filter(|_| program == "mv");
                        gone.for_each(|path| self.write(path, How::Remove));
                    }
                }
            }
            "apply_patch" | "applypatch" => {
                let text = command.input.as_deref().or(operands.first().copied());
                self.add_patch(world, &command.folder, text.unwrap_or_default());
            }
            program if READERS.contains(&program) => self.reads.extend(existing()),
            _ => {}
        }
    }
}

/// What a shell's pattern stands for, and what lies in each folder of that. Two levels are enough to meet a guard,
/// and are quick to list.
fn with_contents(world: &World, path: PathBuf) -> Vec<PathBuf> {
    let tops = matching(world, path).into_iter().filter(|top| top.starts_with(world.root()));
    tops.flat_map(|top| [world.files_under(&top, Walk { depth: 1, hidden: true }), vec![top]].concat()).collect()
}

/// The names of `path` in the repository: as it is written, and where its links lead.
pub fn names_in_repository(world: &World, path: &Path) -> Vec<PathBuf> {
    let mut names = vec![path.to_owned(), world.real(path)];
    names.dedup();
    names.retain(|name| name.starts_with(world.root()) && !name.starts_with(world.root().join(".git")));
    names
}
