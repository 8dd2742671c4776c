//! Tells whether a few words name a path or one of the repository's own commands.

use inctx_actions::shell::{self, Arguments, Command, Word};

use crate::tasks::Kind;

/// A path with one of these as a word is made up.
const PLACEHOLDERS: &str = "foo bar baz qux xxx xyz yyy abc my your some something whatever placeholder \
    yyyy nnn nnnn x n";
/// So is one in which a whole part is one of these.
const PLACEHOLDER_PARTS: &str = "name file filename folder dir example feature slug";
const ENDINGS: &str = "md mdx mdc rst txt adoc json jsonc jsonl yaml yml toml ini cfg conf xml csv lock sql proto graphql \
    prisma tf nix sh bash zsh ps1 bat js jsx mjs cjs ts tsx mts cts vue svelte astro html css scss py pyi ipynb rs go \
    java kt kts gradle scala swift c h cc cpp hpp cs rb php ex exs erl hs lua dart zig png svg jpg gif pdf mk";
const INTERPRETERS: &str = "node bun deno tsx ts-node python python3 ruby";
/// No package has a program of these names, so `pnpm lint` can only mean a script.
const USUAL_SCRIPTS: &str = "build check clean coverage dev e2e fmt format generate lint start test typecheck type-check validate verify";
/// These come with a package of another name, or with the machine.
const USUAL_PROGRAMS: &str = "tsc tsgo tsserver node env python python3 pip ipython bash sh make just pytest ruff mypy pyright \
    ty black isort flake8 pylint tox nox pre-commit prek coverage jupyter uvicorn mkdocs eslint prettier vitest jest playwright";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Name {
    Path(String),
    Link(String),
    Task {
        kind: Kind,
        name: String,
        /// This is false where the name may as well be that of an installed program.
        must_be_defined: bool,
    },
}

pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn has_file_ending(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, ending)| is_among(ENDINGS, ending))
}

pub(super) fn is_placeholder(name: &str) -> bool {
    let is_capitals = |part: &str| {
        part.len() > 1
            && part
                .chars()
                .all(|mark| mark.is_ascii_uppercase() || mark == '_')
    };
    let mut folders = name.split('/').rev().skip(1);
    let mut stems = name.split('/').filter_map(|part| part.split('.').next());
    // A capital starts a word, as in `MyComponent`.
    let mut spaced = String::new();
    let mut previous = ' ';
    for mark in name.chars() {
        if mark.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(mark.to_ascii_lowercase());
        previous = mark;
    }
    name.contains("path/to")
        || name.contains("...")
        || folders.any(is_capitals)
        || stems.any(|stem| {
            is_among(PLACEHOLDER_PARTS, &stem.to_lowercase())
                || stem.to_lowercase().ends_with("name")
        })
        || spaced
            .split(|mark: char| !mark.is_alphanumeric())
            .any(|word| is_among(PLACEHOLDERS, word))
}

fn path(text: &str) -> Option<Name> {
    // A line's number or a symbol may follow, as in `a.rs:12` and `a.py::test`.
    let (path, place) = text.split_once([':', '#']).unwrap_or((text, ""));
    let is_plain = path
        .chars()
        .all(|mark| mark.is_alphanumeric() || "._-/".contains(mark));
    let is_a_path = (path.contains('/') || has_file_ending(path))
        && path.contains(char::is_alphabetic)
        && !path.starts_with(['/', '-'])
        && !path.ends_with(['-', '_', '.'])
        && (place.is_empty() || has_file_ending(path));
    (is_plain && is_a_path).then(|| Name::Path(path.to_owned()))
}

pub(super) fn link(destination: &str) -> Option<Name> {
    let is_a_path = (destination.contains('/') || destination.contains('.'))
        && !destination.starts_with(['~', '@'])
        && !destination.starts_with("//")
        && !destination.contains([':', '{', '<', '$', '*', '\\', '@']);
    is_a_path.then(|| Name::Link(destination.to_owned()))
}

/// Outside of code, only a file's path with a folder in it can be told from other words.
pub(super) fn in_prose(word: &str) -> Option<Name> {
    let word = word
        .trim_start_matches(['(', '"'])
        .trim_end_matches([' ', '.', ',', ';', ':', ')', '"']);
    // Two names such as `Node.js/Next.js` are no path.
    let (folder, _) = word.rsplit_once('/')?;
    if has_file_ending(word) && !has_file_ending(folder) {
        path(word)
    } else {
        None
    }
}

pub(super) fn in_span(code: &str) -> Vec<Name> {
    if code.contains(' ') {
        in_command(code)
    } else {
        path(code).into_iter().collect()
    }
}

pub(super) fn in_command(line: &str) -> Vec<Name> {
    let mut names = Vec::new();
    // The shell would read `<name>` as two redirections.
    for command in shell::parse(&line.replace('<', "$").replace('>', "")) {
        if command.is_elsewhere {
            continue;
        }
        names.extend(script_file(&command));
        for start in [0]
            .into_iter()
            .chain(command.layers.iter().map(|layer| layer.start))
        {
            names.extend(tasks(&command.words[start..]));
        }
    }
    names
}

/// Returns the file that a command runs. Its other arguments are mostly examples.
fn script_file(command: &Command) -> Option<Name> {
    let mut file = command.inner_words().first()?.text.as_str();
    if is_among(INTERPRETERS, file) {
        file = command
            .plain_words()
            .find(|word| *word != "run")
            .filter(|word| has_file_ending(word))?;
    }
    let is_run = has_file_ending(file) || file.starts_with("./");
    if is_run { path(file) } else { None }
}

fn tasks(words: &[Word]) -> Vec<Name> {
    let Some(program) = words.first() else {
        return Vec::new();
    };
    let end = words
        .iter()
        .position(|word| &**word == "--")
        .unwrap_or(words.len());
    let arguments = Arguments::of(&words[..end]);
    let operands: Vec<_> = arguments.operands().map(|word| &**word).collect();
    let mut found = Vec::new();
    let mut add = |kind, name: &str, must_be_defined| {
        let is_plain = name
            .chars()
            .all(|mark| mark.is_alphanumeric() || "-_:".contains(mark));
        if is_plain
            && name.starts_with(char::is_alphabetic)
            && !name.ends_with([':', '-'])
            && name != name.to_uppercase()
        {
            found.push(Name::Task {
                kind,
                name: name.to_owned(),
                must_be_defined,
            });
        }
    };
    match (&**program, &operands[..]) {
        _ if arguments.has("--if-present") => {}
        ("npm" | "pnpm", ["run" | "run-script", name, ..]) | ("npm", [name @ "test", ..]) => {
            add(Kind::Script, name, true)
        }
        ("yarn" | "bun", ["run", name, ..]) => {
            add(Kind::Script, name, !is_among(USUAL_PROGRAMS, name))
        }
        ("bun", ["test" | "build", ..]) => {}
        ("pnpm" | "yarn" | "bun", [name, ..]) => add(
            Kind::Script,
            name,
            name.contains(':') || is_among(USUAL_SCRIPTS, name),
        ),
        ("make", targets) if !arguments.has("-f --file") => {
            // More words than these are a sentence that starts with "make".
            let targets: Vec<_> = targets.iter().filter(|word| !word.contains('=')).collect();
            // "make sure that" is English, and so are most longer runs of words.
            if targets.len() <= 2 && targets.first().is_some_and(|first| **first != "sure") {
                for name in &targets {
                    add(Kind::Target, name, true);
                }
            }
        }
        ("just", [name, ..]) if !arguments.has("-f --justfile") => {
            add(Kind::Recipe, name.split(':').next().unwrap_or(name), true);
        }
        ("cargo", [subcommand, ..]) => {
            add(Kind::CargoAlias, subcommand, false);
            if is_among("build check clippy test run bench doc", subcommand) {
                for name in arguments.values("-p --package") {
                    add(Kind::CargoPackage, name, true);
                }
                for name in arguments.values("--bin --example --test --bench") {
                    add(Kind::CargoTarget, name, true);
                }
            }
        }
        ("poe", [name, ..]) => add(Kind::PythonScript, name, true),
        ("uv" | "poetry" | "pdm" | "rye", ["run", name, ..])
            if !arguments.has("--with -m --module") =>
        {
            add(
                Kind::PythonScript,
                name,
                !is_among(USUAL_PROGRAMS, name) && *name != "poe",
            );
        }
        ("hatch" | "pixi", ["run", name, ..]) | ("task", [name, ..]) => {
            add(Kind::PythonScript, name, false)
        }
        _ => {}
    }
    found
}
