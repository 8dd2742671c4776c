//! Commands as cues. A cue is a program and the words that a command must also have, with spaces between them.

use inctx_actions::shell::{Command, Script, Start, program_name};

/// These do so many things that only a subcommand or a script says which.
const TOOLS: [&str; 36] = [
    "apt",
    "aws",
    "bash",
    "brew",
    "bun",
    "bundle",
    "cargo",
    "composer",
    "deno",
    "docker",
    "dotnet",
    "gcloud",
    "gh",
    "git",
    "go",
    "gradle",
    "gradlew",
    "helm",
    "just",
    "kubectl",
    "make",
    "mix",
    "mvn",
    "node",
    "npm",
    "npx",
    "pip",
    "pnpm",
    "poetry",
    "python",
    "python3",
    "rails",
    "sh",
    "terraform",
    "uv",
    "yarn",
];
/// These are in most scripts, so a command matches only if it has every word that the note gives.
const UTILITIES: [&str; 32] = [
    "awk", "cat", "cd", "chmod", "cp", "curl", "cut", "date", "diff", "echo", "env", "export",
    "false", "find", "grep", "head", "jq", "ls", "mkdir", "mv", "printf", "pwd", "rg", "rm", "sed",
    "sleep", "sort", "tail", "test", "touch", "true", "wc",
];
/// The same goes for these of git's. Alone, they match only when they fail.
const EVERYDAY_GIT: [&str; 10] = [
    "add", "branch", "checkout", "commit", "diff", "fetch", "log", "push", "show", "status",
];
const SCRIPT_RUNNERS: [&str; 4] = ["bun", "npm", "pnpm", "yarn"];
/// These tools have two levels of subcommands, as in `gh pr merge`.
const WITH_GROUPS: [&str; 4] = ["aws", "gcloud", "gh", "compose"];

pub(super) fn starts_with_a_tool(text: &str) -> bool {
    TOOLS.contains(&text.split(' ').next().unwrap_or_default())
}

fn is_everyday(program: &str, subcommand: &str) -> bool {
    UTILITIES.contains(&program) || (program == "git" && EVERYDAY_GIT.contains(&subcommand))
}

/// Returns the words that say what a tool is to do. `npm run lint` and `npm lint` are taken as one.
fn subcommand<'a>(program: &str, operands: &[&'a str]) -> Vec<&'a str> {
    match *operands {
        ["run", script, ..] => vec![script],
        ["run"] | [] => Vec::new(),
        [group, action, ..] if WITH_GROUPS.contains(&program) || WITH_GROUPS.contains(&group) => {
            vec![group, action]
        }
        [first, ..] => vec![first],
    }
}

fn cue(command: &Command) -> Option<String> {
    let program = command.program();
    // A word with a capital is far more likely to be a name from the code.
    let is_in_a_name =
        |mark: char| mark.is_ascii_lowercase() || mark.is_ascii_digit() || "-_.:".contains(mark);
    if program.len() < 2 || program.starts_with('-') || !program.chars().all(is_in_a_name) {
        return None;
    }
    // The parser takes `pnpm test` for a wrapper around `test`, since it may be a program as well as a script.
    if let Some(layer) = command.layers.last() {
        let runner = layer.runner.trim_end_matches(" run");
        if SCRIPT_RUNNERS.contains(&runner) {
            return Some(format!("{runner} {}", command.inner_words()[0].text));
        }
    }
    let operands: Vec<_> = command.plain_words().collect();
    let mut words = vec![program];
    if is_everyday(program, operands.first().unwrap_or(&"")) {
        let known = command.inner_words()[1..]
            .iter()
            .filter(|word| word.is_known());
        words.extend(known.map(|word| word.text.as_str()));
    } else if TOOLS.contains(&program) {
        words.extend(subcommand(program, &operands));
    } else {
        words.extend(
            operands
                .first()
                .filter(|word| word.chars().all(char::is_lowercase)),
        );
    }
    Some(words.join(" "))
}

/// The commands after a pipe only filter the output, and `cd` only says where.
pub(super) fn cues_in_code(code: &str) -> Vec<String> {
    let mut commands = Script::parse(code, Start::default()).commands;
    commands.retain(|command| !command.is_after_pipe && command.program() != "cd");
    commands.iter().filter_map(cue).collect()
}

/// Outside backticks, only a well-known tool with its subcommand is taken for a command.
pub(super) fn cues_in_prose(words: &[&str]) -> Vec<String> {
    let mut cues = Vec::new();
    for (at, program) in words.iter().enumerate() {
        if TOOLS.contains(program) {
            let subcommand = subcommand(program, &words[at + 1..]);
            if subcommand
                .first()
                .is_some_and(|word| !word.starts_with('-'))
            {
                cues.push(format!("{program} {}", subcommand.join(" ")));
            }
        }
    }
    cues
}

/// Whether a shell says that it has no such program. `output` is in lower case.
fn is_missing(program: &str, output: &str) -> bool {
    output.contains(&format!("{program}: command not found"))
        || output.contains(&format!("{program}: not found"))
        || output.contains(&format!("command not found: {program}"))
}

/// `output` is the call's, in lower case.
pub(super) fn matches(cue: &str, command: &Command, has_failed: bool, output: &str) -> bool {
    let (program, rest) = cue.split_once(' ').unwrap_or((cue, ""));
    let starts = command.layers.iter().map(|layer| layer.start).chain([0]);
    let mut programs = starts.filter_map(|start| command.words.get(start));
    if !programs.any(|word| program_name(word) == program) {
        return false;
    }
    if rest.is_empty() {
        let is_common = TOOLS.contains(&program) || UTILITIES.contains(&program);
        return !is_common || is_missing(program, output);
    }
    if program == "git" && EVERYDAY_GIT.contains(&rest) && !has_failed {
        return false;
    }
    let has = |wanted: &str| command.words.iter().any(|word| word.text == wanted);
    rest.split(' ').all(has)
}
