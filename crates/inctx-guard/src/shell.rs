//! The simple commands in a shell script, wherever they stand: in pipes, lists, substitutions or `sh -c`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::code::{Language, Syntax};

/// Programs that run the rest of their line.
const WRAPPERS: [&str; 10] = ["sudo", "doas", "env", "command", "exec", "time", "timeout", "nice", "nohup", "xargs"];
const MAX_SHELLS_IN_SHELLS: usize = 4;

#[derive(Debug, Default)]
pub struct Command {
    /// Without their quotes, and without a wrapper such as `sudo`. Expansions stay as they are written.
    pub words: Vec<String>,
    pub(crate) wrappers: Vec<String>,
    /// The `NAME=VALUE` words before it.
    pub(crate) assignments: Vec<String>,
    pub(crate) is_after_pipe: bool,
    /// Whether it stands in `$(...)`.
    pub(crate) is_substituted: bool,
    /// Where `cd` has led, from the folder that the script starts in.
    pub folder: PathBuf,
    /// Its standard input, where the script spells that out.
    pub input: Option<String>,
    /// Each file that its output goes to, and whether it is appended.
    pub outputs: Vec<(String, bool)>,
}

impl Command {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| base_name(word))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn operands(&self) -> Vec<&str> {
        self.arguments().iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect()
    }

    /// Whether it has this short option, alone or among others, or this long one. What follows `-I` or `-M` is a value.
    pub fn has_option(&self, short: char, long: &str) -> bool {
        self.arguments().iter().any(|word| match word.strip_prefix("--") {
            Some(name) => name.split('=').next() == Some(long),
            None => word.strip_prefix('-').is_some_and(|rest| {
                rest.chars()
                    .take_while(|one| one.is_ascii_alphanumeric() && !"IM".contains(*one))
                    .any(|one| one == short)
            }),
        })
    }

    /// What it prints, where the script spells that out.
    pub fn printed(&self) -> Option<String> {
        let unescaped = |text: String| text.replace("\\n", "\n").replace("\\t", "\t");
        match (self.program(), self.arguments()) {
            ("echo", [option, rest @ ..]) if matches!(&**option, "-e" | "-n" | "-en" | "-ne") => {
                Some(unescaped(rest.join(" ")) + "\n")
            }
            ("echo", words) => Some(words.join(" ") + "\n"),
            ("printf", [format]) => Some(unescaped(format.clone())),
            ("printf", [format, values @ ..]) if format.matches('%').count() == 1 => {
                Some(values.iter().map(|value| unescaped(format.clone()).replace("%s", value)).collect())
            }
            ("cat", _) if self.operands().is_empty() => self.input.clone(),
            ("tee", _) => self.input.clone(),
            _ => None,
        }
    }

    /// The script that it hands to another shell.
    fn inner_script(&self) -> Option<String> {
        match self.program() {
            "eval" => Some(self.arguments().join(" ")),
            "sh" | "bash" | "zsh" | "dash" if self.has_option('c', "command") => {
                self.operands().into_iter().find(|word| *word != "pipefail").map(str::to_owned)
            }
            "sh" | "bash" | "zsh" | "dash" => self.input.clone(),
            _ => None,
        }
    }
}

pub(crate) fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn word(node: &Syntax) -> String {
    let text = node.text();
    shlex::split(&text).filter(|words| words.len() == 1).map_or_else(|| text.to_string(), |words| words.concat())
}

fn simple(node: &Syntax, folder: &Path) -> Command {
    let mut words: Vec<_> =
        node.field("name").into_iter().chain(node.field_children("argument")).map(|part| word(&part)).collect();
    let mut start = 0;
    while let Some(wrapper) = words.get(start).map(|word| base_name(word)).filter(|word| WRAPPERS.contains(word)) {
        // `command -v` only looks a name up.
        if wrapper == "command" && words.get(start + 1).is_some_and(|word| word.eq_ignore_ascii_case("-v")) {
            break;
        }
        let is_setup = |pair: &&[String]| {
            pair[1].starts_with(|mark: char| mark == '-' || mark.is_ascii_digit())
                || pair[1].contains('=')
                || matches!(&*pair[0], "-u" | "-g" | "-I")
        };
        start += 1 + words[start..].windows(2).take_while(is_setup).count();
    }
    let wrappers = words.drain(..if start < words.len() { start } else { 0 }).collect();
    let assignments =
        node.children().filter(|part| part.kind() == "variable_assignment").map(|part| word(&part)).collect();
    Command { words, wrappers, assignments, folder: folder.to_owned(), ..Command::default() }
}

/// The grammar hangs a redirection on a whole list or pipeline. It belongs to the last command there.
fn redirected<'a>(redirect: &Syntax<'a>) -> Option<Syntax<'a>> {
    let statement = redirect.ancestors().find(|above| above.kind() != "heredoc_redirect")?;
    let mut owner = if statement.kind() == "command" { statement } else { statement.field("body")? };
    while matches!(&*owner.kind(), "list" | "pipeline" | "negated_command")
        || (owner.kind() == "compound_statement" && owner.named_children().count() == 1)
    {
        owner = owner.named_children().last()?;
    }
    Some(owner)
}

fn redirect(command: &mut Command, node: &Syntax) {
    match &*node.kind() {
        "heredoc_redirect" => {
            let body = node.children().find(|part| part.kind() == "heredoc_body");
            command.input = Some(body.map(|body| body.text().into_owned()).unwrap_or_default());
        }
        "herestring_redirect" => command.input = node.named_children().last().map(|text| word(&text) + "\n"),
        _ => {
            let mut words = node.field_children("destination").map(|part| word(&part));
            let sign = node.children().find(|part| matches!(&*part.kind(), ">" | ">>" | ">|" | "&>" | "&>>"));
            command.outputs.extend(words.next().zip(sign.map(|sign| sign.text().ends_with(">>"))));
            command.words.extend(words);
        }
    }
}

pub fn parse(script: &str) -> Vec<Command> {
    parse_in(script, Path::new(""), 0)
}

fn parse_in(script: &str, start: &Path, depth: usize) -> Vec<Command> {
    let Some(tree) = Language::Shell.parse(script) else { return Vec::new() };
    let (mut commands, mut places) = (Vec::<Command>::new(), HashMap::new());
    let (mut folder, mut earlier, mut substitution_end) = (start.to_owned(), Vec::new(), 0);
    // Where each open subshell ends, and the folder outside it.
    let mut subshells: Vec<(usize, PathBuf)> = Vec::new();
    for node in tree.root().dfs() {
        while let Some((_, outside)) = subshells.pop_if(|(end, _)| *end <= node.range().start) {
            folder = outside;
        }
        match &*node.kind() {
            "subshell" => subshells.push((node.range().end, folder.clone())),
            "command_substitution" => {
                substitution_end = substitution_end.max(node.range().end);
                subshells.push((node.range().end, folder.clone()));
            }
            "command" => {
                let mut command = simple(&node, &folder);
                let statement = node
                    .parent()
                    .filter(|above| above.kind() == "redirected_statement")
                    .unwrap_or_else(|| node.clone());
                command.is_after_pipe = statement.prev().is_some_and(|before| before.kind() == "|");
                command.is_substituted = substitution_end > node.range().start;
                if command.is_after_pipe {
                    command.input = commands
                        .iter()
                        .rfind(|before| before.is_substituted == command.is_substituted)
                        .and_then(Command::printed);
                }
                match (command.program(), command.operands().first()) {
                    ("cd" | "pushd", Some(target)) => {
                        earlier.push(folder.clone());
                        folder.push(target.strip_prefix("$PWD").map_or(target.to_string(), |rest| format!(".{rest}")));
                    }
                    ("cd" | "popd", None) => folder = earlier.pop().unwrap_or(folder),
                    _ => {}
                }
                places.insert(node.node_id(), commands.len());
                commands.push(command);
            }
            "file_redirect" | "heredoc_redirect" | "herestring_redirect" => {
                let place = redirected(&node).and_then(|owner| places.get(&owner.node_id()).copied());
                let place = place.unwrap_or_else(|| {
                    commands.push(Command { folder: folder.clone(), ..Command::default() });
                    commands.len() - 1
                });
                redirect(&mut commands[place], &node);
            }
            _ => {}
        }
    }
    let with_inner = |command: Command| {
        let script = command.inner_script().filter(|_| depth < MAX_SHELLS_IN_SHELLS);
        let inner = script.map(|script| parse_in(&script, &command.folder, depth + 1));
        [command].into_iter().chain(inner.into_iter().flatten())
    };
    commands.into_iter().flat_map(with_inner).collect()
}
