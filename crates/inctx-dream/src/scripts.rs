//! What a shell command of a transcript is for, and what makes two of them the same.

use std::collections::BTreeSet;
use std::path::PathBuf;

use inctx_actions::shell::{self, Command};
use inctx_files::paths;
use inctx_harness::transcript::Said;

use crate::words::pattern;

/// Programs that only look, whose failure is an answer.
const LOOKING: &str = "cd command ps ls cat head tail grep rg find echo printf pwd which type test [ wc sort uniq diff stat file tree sleep true nl cut tr awk jq less \
    for do done if then fi else";
const LOOKING_IN_GIT: [&str; 9] = [
    "status",
    "diff",
    "log",
    "show",
    "grep",
    "ls-files",
    "rev-parse",
    "branch",
    "blame",
];

fn is_looking(command: &Command) -> bool {
    let is_sed_print =
        command.program() == "sed" && !command.words.iter().any(|word| word.starts_with("-i"));
    let is_git_look = command.program() == "git"
        && command
            .plain_words()
            .next()
            .is_some_and(|verb| LOOKING_IN_GIT.contains(&verb));
    is_sed_print
        || is_git_look
        || LOOKING
            .split_whitespace()
            .any(|program| program == command.program())
}

/// The commands of a script that do something.
pub(crate) fn acting_commands(script: &str) -> Vec<Command> {
    let own = script.split_once("<<").map_or(script, |(before, _)| before);
    shell::parse(own)
        .into_iter()
        .filter(|command| !is_looking(command))
        .collect()
}

/// A program and its subcommands, such as `npm run build`.
pub(crate) fn head(command: &Command) -> String {
    let mut words = command
        .words
        .iter()
        .map(|word| &word.text)
        .skip_while(|word| word.contains('=') || *word == "env");
    let first = words.next();
    // What follows a script is its operands.
    let most = if first.is_some_and(|program| pattern!(r"\.(?:sh|py|js|rb)\z").is_match(program)) {
        0
    } else {
        2
    };
    first
        .into_iter()
        .chain(
            words
                .take_while(|word| pattern!("^[a-z](?:[a-z0-9:_-]*[a-z])?$").is_match(word))
                .take(most),
        )
        .cloned()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A head without its third word, which is mostly an operand, unless it names what is run.
pub(crate) fn verb(head: &str) -> &str {
    match head.match_indices(' ').nth(1) {
        Some((end, _)) if !pattern!(r" (?:run|exec|compose)\z").is_match(&head[..end]) => {
            &head[..end]
        }
        _ => head,
    }
}

/// What stays the same from one session to the next: the programs, options and variables, without the operands.
pub(crate) fn marks(script: &str) -> BTreeSet<String> {
    let own = |command: Command| {
        let words = command
            .assignments
            .iter()
            .chain(command.words.iter().map(|word| &word.text));
        let marks = words.filter(|word| pattern!(r"^--?\w|^[A-Z_]+=").is_match(word));
        let head = head(&command);
        marks
            .map(|word| word.split('=').next().unwrap_or_default().to_owned())
            .chain([verb(&head).to_owned(), head])
            .collect::<Vec<_>>()
    };
    acting_commands(script).into_iter().flat_map(own).collect()
}

/// Without a change of folder before it, and the trimming of its output.
pub(crate) fn plain(script: &str) -> &str {
    let script = pattern!(r"\Acd [^&;\n]+(?:&&|;|\n)\s*")
        .find(script)
        .map_or(script, |found| &script[found.end()..]);
    pattern!(r"(?:\s*2>&1|\s*\|\s*(?:tail|head)\b[\w -]*)+\s*\z")
        .split(script)
        .next()
        .unwrap_or(script)
        .trim()
}

pub(crate) fn words_of(script: &str) -> BTreeSet<&str> {
    plain(script)
        .split(|mark: char| !mark.is_alphanumeric())
        .filter(|word| word.len() > 1)
        .collect()
}

/// Where it ran, after a `cd` at its start.
pub(crate) fn folder(call: &Said) -> PathBuf {
    let first = shell::parse(&call.text)
        .into_iter()
        .next()
        .filter(|command| command.program() == "cd");
    paths::resolve(
        &call.folder,
        first
            .as_ref()
            .and_then(|command| command.plain_words().next())
            .unwrap_or_default(),
    )
}

/// The words and values of `script` that `earlier` lacks.
pub(crate) fn additions<'a>(script: &'a str, earlier: &str) -> Vec<&'a str> {
    fn parts(text: &str) -> impl Iterator<Item = &str> {
        text.split(|mark: char| mark.is_whitespace() || "=\"'{},".contains(mark))
            .filter(|part| part.len() > 1)
    }
    let old: BTreeSet<_> = parts(earlier).collect();
    parts(script).filter(|part| !old.contains(part)).collect()
}
