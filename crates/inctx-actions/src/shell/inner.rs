//! What a command runs in its turn: the script that it hands to another shell, and the commands of `find -exec`.

use super::{Certainty, Command, Layer, Word, runners, syntax};

/// A `find` is followed through this many of its clauses.
const MAX_CLAUSES: usize = 32;

/// Returns the script that a command hands to another shell.
pub(super) fn inner_script(command: &Command) -> Option<syntax::Tree> {
    let joined = |words: &[Word]| {
        words
            .iter()
            .map(|word| format!("{} ", word.text))
            .collect::<String>()
    };
    let after = |options: [&str; 2]| {
        let mut parts = command
            .inner_words()
            .splitn(2, |word| options.contains(&&*word.to_lowercase()));
        parts.nth(1).map(joined)
    };
    let script = match command.program() {
        "eval" => return Some(syntax::parse(&joined(&command.inner_words()[1..]))),
        "pwsh" | "powershell" => {
            return Some(super::powershell::parse(&after(["-c", "-command"])?));
        }
        // The syntax of cmd.exe is nearer to PowerShell's than to a POSIX shell's, as it has no escapes by backslash.
        "cmd" => return Some(super::powershell::parse(&after(["/c", "/k"])?)),
        "sh" | "bash" | "zsh" | "dash" | "ksh" => {
            let arguments = command.arguments();
            if runners::has_script(&arguments) {
                arguments.operands().next().cloned()
            } else {
                command.input.clone()
            }
        }
        "flock" | "npx" => command
            .arguments()
            .values("-c --command --call")
            .next()
            .cloned(),
        _ => None,
    };
    Some(syntax::parse(&script?))
}

/// Returns the commands after each `-exec` of a `find`.
pub(super) fn run_by_find(find: &Command, own_runners: &[String]) -> Vec<Command> {
    let mut commands = Vec::new();
    if find.program() != "find" {
        return commands;
    }
    for clause in find
        .inner_words()
        .split(|word| matches!(&**word, ";" | "+"))
        .take(MAX_CLAUSES)
    {
        let is_exec = |word: &Word| matches!(&**word, "-exec" | "-execdir" | "-ok" | "-okdir");
        let Some(start) = clause
            .iter()
            .position(is_exec)
            .map(|at| at + 1)
            .filter(|start| *start < clause.len())
        else {
            continue;
        };
        let mut words = vec![Word::known("find"), clause[start - 1].clone()];
        for word in &clause[start..] {
            words.push(Word {
                unknown_from: word.find("{}").or(word.unknown_from),
                text: word.text.clone(),
            });
        }
        let mut layers = vec![Layer {
            start: 2,
            runner: "find".into(),
            gives_environment: false,
            is_elsewhere: false,
        }];
        for layer in runners::layers(&words[2..], own_runners) {
            layers.push(Layer {
                start: layer.start + 2,
                ..layer
            });
        }
        commands.push(Command {
            words,
            layers,
            outputs: Vec::new(),
            certainty: Certainty::Maybe,
            ..find.clone()
        });
    }
    commands
}
