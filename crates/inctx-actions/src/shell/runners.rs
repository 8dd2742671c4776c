//! The programs that run the rest of their line, such as `sudo`, `npx` and `docker exec`.

use super::arguments::{names_a_script, table_name};
use super::{Argument, Arguments, Word};

/// No real command has more wrappers than this.
const MAX_LAYERS: usize = 8;
/// A wrapper's own options lie within this many words.
const MAX_WRAPPER_WORDS: usize = 64;

/// A program that a wrapper runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The index of its name among the command's words.
    pub start: usize,
    /// The wrapper's name, such as `sudo` or `uv run`.
    pub runner: String,
    /// Whether the wrapper gives it an environment, as `uv run` does. A team may forbid the bare program and ask for this.
    pub gives_environment: bool,
    pub(super) is_elsewhere: bool,
}

/// Where the wrapped program stands.
#[derive(Clone, Copy)]
enum Place {
    /// It follows this many operands of the wrapper's own.
    After(usize),
    /// It follows one of these options.
    Behind(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Environment,
    Container,
}

use Kind::{Container, Environment, Plain};
use Place::{After, Behind};

/// Each row has the wrapper's words, with alternatives parted by `|`. The first row that fits holds.
#[rustfmt::skip]
const RUNNERS: &[(&str, Place, Kind)] = &[
    ("sudo|doas|env|command|builtin|exec|time|nice|nohup|xargs", After(0), Plain),
    ("timeout|gtimeout", After(1), Plain),
    ("ionice|setsid|stdbuf|watch|caffeinate|chronic|unbuffer|strace|noglob|xvfb-run|cross-env|dotenv", After(0), Environment),
    ("flock|taskset|chrt", After(1), Environment),
    ("rtk proxy|err|summary|test", After(0), Environment),
    ("rtk", After(0), Environment),
    ("npx|bunx|pnpx|uvx|corepack", After(0), Environment),
    ("npm|pnpm|yarn|bun exec|dlx|x", After(0), Environment),
    ("yarn workspace", After(1), Environment),
    ("uv tool run", After(0), Environment),
    ("uv|poetry|pipenv|pdm|hatch|rye|pixi|pipx|conda|mamba|micromamba|volta|devbox run", After(0), Environment),
    ("bundle|asdf|pyenv|rbenv|fnm|opam exec", After(0), Environment),
    ("direnv|nvm exec", After(1), Environment),
    ("rustup run", After(1), Environment),
    ("python|python3|py", Behind("-m"), Environment),
    ("mise exec|x", Behind("--"), Environment),
    ("doppler|op|infisical|dotenvx run", Behind("--"), Environment),
    ("nix develop|shell", Behind("-c --command"), Environment),
    ("sh|bash|zsh|dash|ksh|source|.", After(0), Environment),
    ("docker|podman compose exec|run", After(1), Container),
    ("docker|podman|docker-compose exec|run", After(1), Container),
    ("kubectl exec", Behind("--"), Container),
];

/// Returns the programs behind the wrappers that `words` starts with.
pub(super) fn layers(words: &[Word], own_runners: &[String]) -> Vec<Layer> {
    let mut layers = Vec::new();
    let mut start = 0;
    while layers.len() < MAX_LAYERS {
        let end = words.len().min(start + MAX_WRAPPER_WORDS);
        let Some(mut layer) = wrapped(&words[start..end], own_runners) else {
            break;
        };
        layer.start += start;
        start = layer.start;
        layers.push(layer);
    }
    layers
}

fn wrapped(words: &[Word], own_runners: &[String]) -> Option<Layer> {
    let program = table_name(words.first()?);
    let own = own_runners
        .iter()
        .map(|name| (name.as_str(), After(0), Environment));
    let is_for_it = |name: &str| {
        name.split([' '])
            .next()
            .is_some_and(|names| names.split('|').any(|name| table_name(name) == program))
    };
    let rows: Vec<_> = own
        .chain(RUNNERS.iter().copied())
        .filter(|(name, ..)| name.contains(program) && is_for_it(name))
        .collect();
    if rows.is_empty() {
        return None;
    }
    let arguments = Arguments::of(words);
    // `command -v` only looks a name up, and a shell with `-c` is given a script and not a program.
    let first_option_is =
        |names: &[&str]| words.get(1).is_some_and(|word| names.contains(&&**word));
    if (program == "command" && first_option_is(&["-v", "-V"]))
        || (program.ends_with("sh") && has_script(&arguments))
    {
        return None;
    }
    // Assignments, as after `env`, are part of the wrapper.
    let mut operands = Vec::new();
    for argument in &arguments.all {
        if let Argument::Operand { word, index, .. } = argument
            && !word.contains('=')
        {
            operands.push(*index);
        }
    }
    for (name, place, kind) in rows {
        let subcommands: Vec<_> = name.split(' ').skip(1).collect();
        let mut spelling = vec![program];
        for (names, index) in subcommands.iter().zip(&operands) {
            spelling.extend(names.split('|').find(|name| *name == &*words[*index]));
        }
        if spelling.len() <= subcommands.len() {
            continue;
        }
        let start = match place {
            After(count) => *operands.get(subcommands.len() + count)?,
            Behind(options) => {
                let option = words
                    .iter()
                    .position(|word| options.split(' ').any(|option| option == &**word))?;
                // In `python tool.py -m x` the option is the script's.
                if subcommands.is_empty() && operands.first().is_some_and(|first| *first < option) {
                    return None;
                }
                Some(option + 1).filter(|start| *start < words.len())?
            }
        };
        let runner = if subcommands.is_empty() && matches!(place, Behind(_)) {
            format!("{program} -m")
        } else {
            spelling.join(" ")
        };
        return Some(Layer {
            start,
            runner,
            gives_environment: kind != Plain,
            is_elsewhere: kind == Container,
        });
    }
    // `yarn prisma` runs the package's program if there is no script of that name.
    let start = *operands.first()?;
    let layer = Layer {
        start,
        runner: program.to_owned(),
        gives_environment: true,
        is_elsewhere: false,
    };
    names_a_script(program, &words[start]).then_some(layer)
}

/// Whether a shell is given its script with `-c`, before any operand.
pub(super) fn has_script(arguments: &Arguments) -> bool {
    let mut options = arguments.all.iter().map_while(|argument| match argument {
        Argument::Option { name, .. } => Some(name),
        Argument::Operand { .. } => None,
    });
    options.any(|name| name == "-c")
}
