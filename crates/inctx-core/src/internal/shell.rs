//! What a shell command evidently does to files. Nothing is run, and what needs expansion is taken as unknown.

use std::path::PathBuf;

use super::{Walk, World};

/// One command between `&&`, `;`, `|` or line ends.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub words: Vec<String>,
    /// Whether its output goes to another command, or its input comes from one.
    pub piped: bool,
    /// The file after `>`, and whether it was `>>`.
    pub output: Option<(String, bool)>,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// The words after the program that are no options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.words.iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-'))
    }
}

pub fn parse(script: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    let (mut start, mut redirect, mut after_pipe) = (0, None, false);
    let (mut quote, mut escaped) = (None, false);
    let mut characters = script.char_indices().chain([(script.len(), '\n')]).peekable();
    while let Some((at, character)) = characters.next() {
        match character {
            _ if std::mem::take(&mut escaped) => {}
            '\\' if quote != Some('\'') => escaped = true,
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(character),
            '>' if script[..at].ends_with(" 2") => drop(characters.next_if(|(_, next)| *next == '&')),
            '>' => redirect = redirect.or(Some(at)),
            '&' | '|' | ';' | '\n' => {
                let doubled = characters.next_if(|(next, same)| *same == character && *next < script.len()).is_some();
                let pipe = character == '|' && !doubled;
                let split = |text| shlex::split(text).unwrap_or_default();
                let mut words = split(&script[start..redirect.unwrap_or(at)]);
                words.retain(|word| !word.starts_with("2>"));
                let output = redirect.take().and_then(|from| {
                    let target = &script[from..at];
                    Some((split(target.trim_start_matches('>')).into_iter().next()?, target.starts_with(">>")))
                });
                if !words.is_empty() {
                    commands.push(Command { words, piped: pipe || after_pipe, output });
                }
                (start, after_pipe) = ((at + 1 + usize::from(doubled)).min(script.len()), pipe);
            }
            _ => {}
        }
    }
    commands
}

/// Each command with the folder that it runs in.
fn located(world: &World, script: &str) -> Vec<(Command, PathBuf)> {
    let mut folder = world.cwd.clone();
    let locate = |command: Command| {
        if let ("cd", Some(target)) = (command.program(), command.operands().next()) {
            folder = world.expand(&folder, target);
        }
        (command, folder.clone())
    };
    parse(script).into_iter().map(locate).collect()
}

/// The files that a script prints whole.
pub fn printed_files(world: &World, script: &str) -> Vec<PathBuf> {
    let printing = located(world, script)
        .into_iter()
        .filter(|(command, _)| matches!(command.program(), "cat" | "nl") && !command.piped && command.output.is_none());
    let files = |(command, folder): (Command, PathBuf)| -> Vec<_> {
        command.operands().map(|name| world.expand(&folder, name)).collect()
    };
    printing.flat_map(files).collect()
}

/// The files that a script writes by a redirect, `tee`, `sed -i`, `cp` or `mv`.
pub fn written_files(world: &World, script: &str) -> Vec<PathBuf> {
    let files = |(command, folder): (Command, PathBuf)| {
        let mut files: Vec<_> = command.operands().map(|name| world.expand(&folder, name)).collect();
        match command.program() {
            "tee" => {}
            "sed" if command.words.iter().any(|word| word.starts_with("-i")) => {
                files.retain(|file| world.is_file(file))
            }
            "cp" | "mv" => files = files.pop().into_iter().collect(),
            _ => files.clear(),
        }
        files.into_iter().chain(command.output.map(|(name, _)| world.expand(&folder, &name)))
    };
    located(world, script).into_iter().flat_map(files).collect()
}

/// Applies `echo >`, `cp`, `mv` and `rm` to the imagined files.
pub(super) fn imagine(world: &mut World, script: &str) {
    for (command, folder) in located(world, script) {
        let operands: Vec<_> = command.operands().map(|name| world.expand(&folder, name)).collect();
        let files = |world: &World, path: &PathBuf| {
            if world.is_folder(path) { world.files_under(path, Walk::ALL) } else { vec![path.clone()] }
        };
        match (command.program(), operands.as_slice(), &command.output) {
            ("echo", _, Some((name, append))) => {
                let path = world.expand(&folder, name);
                let old = append.then(|| world.read(&path)).flatten().map(|document| document.text.clone());
                world.change(&path, Some(old.unwrap_or_default() + &command.words[1..].join(" ") + "\n"));
            }
            ("rm", targets, _) => {
                let removed: Vec<_> = targets.iter().flat_map(|target| files(world, target)).collect();
                removed.iter().for_each(|file| world.change(file, None));
            }
            (program @ ("cp" | "mv"), [from, to], _) => {
                let into_folder = from.file_name().filter(|_| world.is_folder(to));
                let to = into_folder.map_or_else(|| to.clone(), |name| to.join(name));
                for file in files(world, from) {
                    let (Some(document), Ok(rest)) = (world.read(&file), file.strip_prefix(from)) else { continue };
                    world.change(&super::paths::resolve(&to, rest), Some(document.text.clone()));
                    if program == "mv" {
                        world.change(&file, None);
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_count_only_outside_quotes() {
        let commands = parse("echo 'a | b' >> \"my file\" && cat x 2>&1 | head;ls");
        let summary: Vec<_> = commands.iter().map(|c| (c.words.join(","), c.piped, c.output.clone())).collect();
        assert_eq!(
            summary,
            [
                ("echo,a | b".into(), false, Some(("my file".into(), true))),
                ("cat,x".into(), true, None),
                ("head".into(), true, None),
                ("ls".into(), false, None),
            ]
        );
    }
}
