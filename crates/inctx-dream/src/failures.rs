//! A command or a tool that fails, and what worked next.

use inctx_core::internal::secrets::redacted;
use inctx_core::internal::shell::{self, Command};
use inctx_harness::transcript::{Said, Speech, Thread};

use crate::patterns::{Group, Lesson};
use crate::sessions::{Kind, Sighting};
use crate::words::{commonest, pattern, quote, terms};

/// How many calls later a way round may come.
const REACH: usize = 8;
const MAX_COMMAND_CHARS: usize = 200;
/// Faults of the machine or of the way that a thing is called, and not of the work.
const OBSTACLE: &str = r"(?i)command not found|executable file not found|permission denied|operation not permitted|connection refused|econnrefused|eaddrinuse|address already in use|no module named|cannot find module|missing script|no rule to make target|unknown (?:flag|option|command|shorthand|json field)|unrecognized (?:option|argument|subcommand)|(?:invalid|illegal) (?:option|command code)|unexpected argument|no such (?:command|option)|no matches found|is not set|not installed|not trusted|not logged in|unauthorized|read-only (?:file system|variable)|externally-managed-environment|out of memory|timed out";
/// A refusal by a person or a hook, or a harness's own bookkeeping.
const NO_FAULT: &str = r"(?i)<tool_use_error>|user doesn't want|user rejected|interrupted|requires approval|permission (?:to use|for this)|haven't granted|hook|instructions from|cancelled";
/// Programs that only look, whose failure is an answer.
const LOOKING: &str = "cd ls cat head tail grep rg find echo printf pwd which type test [ wc sort uniq diff stat file tree sleep true nl cut tr awk jq less env \
    for do done if then fi else";
const LOOKING_IN_GIT: [&str; 9] = ["status", "diff", "log", "show", "grep", "ls-files", "rev-parse", "branch", "blame"];

fn is_looking(command: &Command) -> bool {
    let is_sed_print = command.program() == "sed" && !command.words.iter().any(|word| word.starts_with("-i"));
    let is_git_look =
        command.program() == "git" && command.operands().next().is_some_and(|verb| LOOKING_IN_GIT.contains(&verb));
    is_sed_print || is_git_look || LOOKING.split_whitespace().any(|program| program == command.program())
}

/// The commands of a script that do something.
fn deeds(script: &str) -> Vec<Command> {
    let own = script.split_once("<<").map_or(script, |(before, _)| before);
    shell::parse(own).into_iter().filter(|command| !is_looking(command)).collect()
}

/// A program and its subcommands, such as `npm run build`.
fn head(command: &Command) -> String {
    let mut words = command.words.iter().skip_while(|word| word.contains('='));
    let first = words.next().into_iter();
    first
        .chain(words.take_while(|word| pattern!("^[a-z][a-z:_-]*$").is_match(word)).take(2))
        .cloned()
        .collect::<Vec<_>>()
        .join(" ")
}

/// What stays the same from one session to the next: the programs, options and variables, without the operands.
fn shape(script: &str) -> String {
    let own = |command: &Command| {
        let marks = command.words.iter().filter(|word| word.starts_with('-') || pattern!("^[A-Z_]+=").is_match(word));
        marks.fold(head(command), |all, word| format!("{all} {}", word.split('=').next().unwrap_or_default()))
    };
    deeds(script).iter().map(own).collect::<Vec<_>>().join("; ")
}

/// The line that says what went wrong, and the obstacle that it names.
fn complaint(output: &str) -> Option<(&str, Option<String>)> {
    let lines = || output.lines().map(str::trim).filter(|line| line.len() > 3 && !line.starts_with("Exit code"));
    let obstacle = lines().find_map(|line| Some((line, Some(pattern!(OBSTACLE).find(line)?.as_str().to_lowercase()))));
    obstacle.or_else(|| {
        Some((
            lines().find(|line| pattern!("(?i)error|fatal|fail|cannot|must").is_match(line)).or(lines().next())?,
            None,
        ))
    })
}

/// A pipe hides the exit code, so the shell's own complaint counts too.
fn has_failed(said: &Said) -> bool {
    said.is_ok == Some(false)
        || (said.kind == Speech::Shell
            && pattern!(r"\A[^\s]*(?:sh|eval\)):[^\n]*(?:command not found|no matches found)").is_match(&said.output))
}

fn plain(script: &str) -> &str {
    let script = pattern!(r"\Acd [^&;\n]+(?:&&|;|\n)\s*").find(script).map_or(script, |found| &script[found.end()..]);
    pattern!(r"\s*2>&1|\s*\|\s*(?:tail|head)\b").split(script).next().unwrap_or(script).trim()
}

/// What was run in its place, or before it was run again. After an edit it is the ordinary red test that turned green.
fn way_round<'a>(failed: &Said, later: &'a [Said]) -> Option<(&'a Said, bool)> {
    let is_edit = |said: &Said| said.kind == Speech::Write && said.is_ok == Some(true);
    let calls = later.iter().filter(|said| said.kind != Speech::Reply).take(REACH).take_while(|said| !is_edit(said));
    let mut working = calls.filter(|said| said.turn > failed.turn && said.is_ok.is_some() && !has_failed(said));
    if failed.kind != Speech::Shell {
        return working.find(|said| said.kind == failed.kind && said.text != failed.text).map(|said| (said, false));
    }
    let working: Vec<_> = working.filter(|said| said.kind == Speech::Shell && !deeds(&said.text).is_empty()).collect();
    let (own, words) = (shape(&failed.text), terms(plain(&failed.text)));
    let is_like = |said: &Said| {
        let other = terms(plain(&said.text));
        words.intersection(&other).count() * 2 >= words.len().min(other.len()).max(1)
            && !said.text.contains("--help")
            && !said.text.contains("--version")
    };
    match working.iter().position(|said| plain(&said.text) == plain(&failed.text)) {
        Some(at) => Some((working[at.checked_sub(1)?], true)),
        None => {
            let differs = |said: &Said| shape(&said.text) != own || pattern!(OBSTACLE).is_match(&failed.output);
            let is_missing = failed.output.contains("not found");
            working
                .iter()
                .find(|said| is_like(said) && differs(said))
                .or(working.first().filter(|_| is_missing))
                .map(|said| (*said, false))
        }
    }
}

pub(crate) fn sight(thread: &Thread) -> Vec<Sighting> {
    let sighting = |(at, said): (usize, &Said)| {
        let output = redacted(&said.output);
        let (line, obstacle) =
            complaint(&output).filter(|_| !pattern!(NO_FAULT).is_match(&output[..output.floor_char_boundary(200)]))?;
        let subject = match &said.kind {
            Speech::Other(name) => name.clone(),
            _ => {
                let all = deeds(&said.text);
                let named = all.iter().find(|command| line.contains(command.program()));
                // Whatever follows a program that is not there makes no difference.
                named.or(all.last()).map(|command| {
                    if line.contains("not found") && named.is_some() { command.program().into() } else { head(command) }
                })?
            }
        };
        let gist = obstacle
            .clone()
            .unwrap_or_else(|| format!("{:.80}", pattern!(r"\S*[/0-9]\S*").replace_all(&line.to_lowercase(), "_")));
        let is_short = |(next, _): &(&Said, bool)| {
            plain(&next.text).chars().count() <= MAX_COMMAND_CHARS && !plain(&next.text).contains(['\n', '`'])
        };
        let next = way_round(said, &thread.talk[at + 1..]).filter(is_short);
        let (command, is_preparation) = next
            .map(|(next, is_preparation)| (quote(plain(&next.text), MAX_COMMAND_CHARS), is_preparation))
            .unwrap_or_default();
        let form = if said.kind == Speech::Shell {
            shape(&command)
        } else {
            (!command.is_empty()).then_some("arguments").unwrap_or_default().into()
        };
        Some(Sighting {
            kind: Kind::Failure,
            key: quote(&format!("{subject}: {gist}"), 200),
            turn: said.turn,
            quote: quote(line, 240),
            is_untrusted: !command.is_empty() && output.contains(&command),
            details: vec![quote(&subject, 80), obstacle.unwrap_or_default(), command, form, is_preparation.to_string()],
        })
    };
    let calls =
        thread.talk.iter().enumerate().filter(|(_, said)| matches!(said.kind, Speech::Shell | Speech::Other(_)));
    calls.filter(|(_, said)| has_failed(said)).filter_map(sighting).collect()
}

/// The note has no word of the output but a fixed phrase, so that no tool can write it.
pub(crate) fn lesson(group: &Group) -> Option<Lesson> {
    let mended: Vec<_> =
        group.seen.iter().filter(|(_, one)| one.details.get(3).is_some_and(|form| !form.is_empty())).copied().collect();
    let form = &commonest(&mended, |(_, one)| &one.details[3])?.0.1.details[3];
    let agreeing: Vec<_> = mended.iter().filter(|(_, one)| one.details[3] == *form).copied().collect();
    let (sessions, ((_, best), _)) = (
        crate::sessions::count(agreeing.iter().map(|(session, _)| *session)),
        commonest(&agreeing, |(_, one)| &one.details[2])?,
    );
    let [subject, obstacle, command, _, is_preparation] = &best.details[..] else { return None };
    // Without a known obstacle, only a way round that most sessions found tells it from a test that was red.
    if sessions < 2 || (obstacle.is_empty() && sessions * 2 <= group.count()) {
        return None;
    }
    let how = if obstacle.is_empty() { String::new() } else { format!(" ({obstacle})") };
    let line = match &**is_preparation {
        "true" => format!("Run `{command}` before `{subject}`, which fails otherwise{how}."),
        _ => format!("`{subject}` fails here{how}. What works: `{command}`"),
    };
    let why = format!(
        "`{subject}` failed with \"{:.120}\", and in {sessions} sessions the same thing worked next.",
        best.quote
    );
    Some(Lesson { is_untrusted: agreeing.iter().all(|(_, one)| one.is_untrusted), ..Lesson::note(subject, line, why) })
}
