//! What a tool call evidently reads and writes. Nothing is run.

use std::path::{Path, PathBuf};

use inctx_core::Step;
use inctx_core::internal::{World, paths};
use inctx_guard::shell::{self, Command};
use inctx_harness::hook::{Replacement, Tool};

use crate::patch::{self, Hunk, Operation};

const READERS: [&str; 8] = ["cat", "head", "tail", "sed", "nl", "less", "more", "bat"];

#[derive(Default)]
pub(crate) struct Effects<'a> {
    pub reads: Vec<PathBuf>,
    pub writes: Vec<Write<'a>>,
    pub commands: Vec<Command>,
    /// The call, as the harness's model takes it.
    pub steps: Vec<Step>,
}

pub(crate) struct Write<'a> {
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
    pub(crate) fn removes(&self) -> bool {
        matches!(self.how, How::Remove)
    }

    /// The file's text before and, where that is known, after. `earlier` is what this call has already made of it.
    pub(crate) fn texts(&self, world: &World, earlier: Option<String>) -> (String, Option<String>) {
        let read = |path: &Path| world.is_file(path).then(|| world.read(path)).flatten().map(|file| file.text.clone());
        let source = if let How::Patch(from, _) = &self.how { from } else { &self.path };
        let before = earlier.or_else(|| read(source)).unwrap_or_default();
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
    pub(crate) fn of(world: &World, folder: &Path, tool: &'a Tool) -> Self {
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
            (!word.is_empty() && !word.starts_with(['$', '`'])).then(|| world.expand(&command.folder, word))
        };
        let output = |is_appended| match command.printed() {
            Some(text) if is_appended => How::Append(text),
            Some(text) => How::Whole(text),
            None => How::Unknown,
        };
        let operands = command.operands();
        let files = || operands.iter().filter_map(|word| place(word));
        // An editor's script is an operand too, so only what exists, or is a pattern for files, counts.
        let existing = || {
            files().filter(|path| {
                world.is_file(path) || (paths::name(path).starts_with("*.") && world.is_folder(paths::parent(path)))
            })
        };
        for (name, is_appended) in &command.outputs {
            place(name).into_iter().for_each(|path| self.write(path, output(*is_appended)));
        }
        match command.program() {
            "tee" => files().for_each(|path| self.write(path, output(command.has_option('a', "append")))),
            "sed" | "perl" if command.has_option('i', "in-place") => {
                existing().for_each(|path| self.write(path, How::Unknown))
            }
            "dd" => operands
                .iter()
                .filter_map(|word| place(word.strip_prefix("of=")?))
                .for_each(|path| self.write(path, How::Unknown)),
            "rm" => files().for_each(|path| self.write(path, How::Remove)),
            program @ ("cp" | "mv") => {
                let Some((Some(to), sources)) = operands.split_last().map(|(to, sources)| (place(to), sources)) else {
                    return;
                };
                for from in sources.iter().filter_map(|word| place(word)) {
                    let path = if world.is_folder(&to) { to.join(paths::name(&from)) } else { to.clone() };
                    self.write(path, How::Copy(from.clone()));
                    self.writes.extend((program == "mv").then_some(Write { path: from, how: How::Remove }));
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

/// The names of `path` in the repository: as it is written, and where its links lead.
pub(crate) fn names_in_repository(world: &World, path: &Path) -> Vec<PathBuf> {
    let mut names = vec![path.to_owned(), world.real(path)];
    names.dedup();
    names.retain(|name| name.starts_with(world.root()) && !name.starts_with(world.root().join(".git")));
    names
}
