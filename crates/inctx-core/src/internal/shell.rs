//! What a shell command evidently does to files. Nothing is run, and what needs expansion is taken as unknown.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::{Walk, World, paths};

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

    fn edits_in_place(&self) -> bool {
        self.words.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place"))
    }

    /// The script that `sh -c` and its like are given.
    fn inner_script(&self) -> Option<&str> {
        match self.words.as_slice() {
            [shell, option, script, ..] if shell.ends_with("sh") && matches!(&**option, "-c" | "-lc" | "-ec") => {
                Some(script)
            }
            _ => None,
        }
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
    located_from(world, world.cwd.clone(), script)
}

fn located_from(world: &World, mut folder: PathBuf, script: &str) -> Vec<(Command, PathBuf)> {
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

/// The repository's files that a shell's pattern stands for, or else the path itself.
pub fn matching(world: &World, path: PathBuf) -> Vec<PathBuf> {
    let is_plain = |path: &&Path| !path.to_string_lossy().contains(['*', '?', '{']);
    let base = path.ancestors().find(is_plain).filter(|base| *base != path && base.starts_with(world.root()));
    let Some((base, rest)) = base.and_then(|base| Some((base, paths::relative(base, &path)?))) else {
        return vec![path];
    };
    let depth = if rest.contains("**") { Walk::ALL.depth } else { rest.matches('/').count() };
    let glob = GlobBuilder::new(&rest).literal_separator(true).build().map(|glob| glob.compile_matcher());
    let mut found = if depth == 0 { world.list(base) } else { world.files_under(base, Walk { depth, hidden: false }) };
    found.retain(|file| glob.as_ref().is_ok_and(|glob| glob.is_match(file.strip_prefix(base).unwrap_or(file))));
    if found.is_empty() { vec![path] } else { found }
}

/// Where `cp` or `mv` puts its sources.
fn copies(world: &World, command: &Command, mut operands: Vec<PathBuf>) -> Vec<PathBuf> {
    if operands.len() < 2 {
        return Vec::new();
    }
    let names_folder_first = command.words.get(1).is_some_and(|word| word == "-t");
    let to = operands.remove(if names_folder_first { 0 } else { operands.len() - 1 });
    let sources = operands.into_iter().flat_map(|from| matching(world, from));
    if world.is_folder(&to) { sources.map(|from| to.join(paths::name(&from))).collect() } else { vec![to] }
}

/// The files that a script writes by a redirect, `tee`, `sed -i`, `cp` or `mv`, inside `sh -c` too.
pub fn written_files(world: &World, script: &str) -> Vec<PathBuf> {
    let files = |(command, folder): (Command, PathBuf)| {
        let operands = command.operands().map(|name| world.expand(&folder, name));
        let files = match command.program() {
            "tee" => operands.collect(),
            "sed" if command.edits_in_place() => {
                operands.flat_map(|path| matching(world, path)).filter(|file| world.is_file(file)).collect()
            }
            "cp" | "mv" => copies(world, &command, operands.collect()),
            _ => Vec::new(),
        };
        files.into_iter().chain(command.output.as_ref().map(|(name, _)| world.expand(&folder, name)))
    };
    let unwrapped = |(command, folder): (Command, PathBuf)| {
        let inner = command.inner_script().unwrap_or_default();
        located_from(world, folder.clone(), inner).into_iter().chain([(command, folder)])
    };
    located(world, script).into_iter().flat_map(unwrapped).flat_map(files).collect()
}

/// Whether a script has a command of a kind that [`written_files`] knows to write.
pub fn may_write(script: &str) -> bool {
    parse(script).iter().any(|command| match command.program() {
        _ if command.output.as_ref().is_some_and(|(name, _)| name != "/dev/null") => true,
        "tee" | "cp" | "mv" => true,
        "sed" => command.edits_in_place(),
        _ => command.inner_script().is_some_and(may_write),
    })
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
                    world.change(&paths::resolve(&to, rest), Some(document.text.clone()));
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
