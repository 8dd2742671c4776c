//! Whether a call failed, and what worked next.

use inctx_files::paths;
use inctx_harness::transcript::{Said, Speech};

use crate::scripts::{acting_commands, folder, head, marks, plain, words_of};
use crate::words::pattern;

/// How many calls later a way round may come.
const REACH: usize = 12;
/// How many calls later a command that passes unchanged shows that the work was only unfinished.
const WORK_REACH: usize = 60;
/// Faults of the machine or of the way that a thing is called, and not of the work.
pub(crate) const OBSTACLE: &str = r"(?i)command not found|out of ?memory|executable file not found|permission denied|operation not permitted|connection refused|econnrefused|eaddrinuse|address already in use|no module named|cannot find module|missing script|no rule to make target|unknown (?:flag|option|command|shorthand|json field)|unrecognized (?:option|argument|subcommand)|(?:invalid|illegal) (?:option|command code)|unexpected argument|no such (?:command|option)|no matches found|is not set|not installed|not trusted|not logged in|unauthorized|read-only (?:file system|variable)|externally-managed-environment|timed out|exec format error|ignored by one of your \.gitignore files|index\.lock|is a directory|illegal operation on a directory|file does not exist|exceeds maximum allowed";
/// Commands that change the code, after which a test may well pass.
const EDITING: &str = r"\b(?:sed|perl) -\w*i|\bgit (?:stash|checkout|restore|apply|reset|revert|merge|rebase)\b|\bapply_patch|\btee |<<|--fix\b|--write\b|fmt(?: -w| --all)?\s*(?:\z|[&;]|\w+/)|[^2&]> *[\w.]+[\w./-]*\.\w+";
const RED_TEST: &str = r"\bFAIL(?:ED)?\b|(?i)(?:[0-9]|tests?|suites?) fail|assert|panicked|expected|\w\.\w{1,4}[:(][0-9]+";
/// What Gradle prints whatever has failed.
const FAILED_BUILD: &str = r"BUILD FAILED|> Task \S+ FAILED";
/// Options that leave tests out, or take their results as right.
const SELECTING: &str = r"\A(?:-[kmtgpux]|-run|-skip|-short|-Dtest|-DskipTests|--(?:lib|bins?|tests?|doc|package|filter|grep|testNamePattern|testPath\w+|deselect|ignore|skip|exclude|lf|update[\w-]*|snapshot-update))\z";

/// A pipe hides the exit code, so the shell's own complaint counts too, and an error in what `tail` or `head` shows.
pub(crate) fn has_failed(said: &Said) -> bool {
    let complains = || {
        pattern!(r"(?m)^\S*(?:sh|eval\)):.*(?:command not found|no matches found)")
            .is_match(&said.output)
    };
    let is_hidden = || {
        plain(&said.text).len() < said.text.len()
            && said.text.contains('|')
            && !acting_commands(&said.text).is_empty()
            && (pattern!(OBSTACLE).is_match(&said.output)
                || pattern!(r"(?m)^(?:\[ERROR\]|npm error|(?i:error|fatal)[:\[]|FAIL)")
                    .is_match(&said.output))
    };
    said.is_ok == Some(false) || (said.kind == Speech::Shell && (complains() || is_hidden()))
}

/// Whether the output is about the code, as a test's or a compiler's is.
pub(crate) fn is_red(failed: &Said) -> bool {
    failed.kind == Speech::Shell
        && !pattern!(OBSTACLE).is_match(&failed.output)
        && pattern!(RED_TEST).is_match(&pattern!(FAILED_BUILD).replace_all(&failed.output, ""))
}

#[derive(Clone, Copy)]
pub(crate) enum Workaround<'a> {
    Instead(&'a Said),
    /// This was run, and then the same again.
    First(&'a Said),
    /// The same, in another folder.
    Elsewhere(&'a Said),
    Unconfined,
}

fn is_edit(said: &Said, failed: &Said) -> bool {
    let is_other_script = || {
        said.kind == Speech::Shell
            && !pattern!(EDITING).is_match(&failed.text)
            && !acting_commands(&failed.text)
                .iter()
                .any(|command| said.text.contains(&head(command)))
    };
    said.is_ok == Some(true)
        && (said.kind == Speech::Write
            || (pattern!(EDITING).is_match(&said.text) && is_other_script()))
}

/// After an edit there is none: that is the ordinary red test which turned green.
pub(crate) fn workaround_for<'a>(
    failed: &Said,
    later: &'a [Said],
    is_obstacle: bool,
) -> Option<Workaround<'a>> {
    let calls = || later.iter().filter(|said| said.kind != Speech::Reply);
    let has_worked =
        |said: &&Said| said.turn > failed.turn && said.is_ok.is_some() && !has_failed(said);
    let is_mended = || {
        let since = calls()
            .take(WORK_REACH)
            .skip_while(|said| !is_edit(said, failed));
        since
            .filter(|said| said.kind == failed.kind && plain(&said.text) == plain(&failed.text))
            .any(|said| has_worked(&said))
    };
    let working: Vec<_> = calls()
        .take(REACH)
        .take_while(|said| !is_edit(said, failed))
        .filter(has_worked)
        .collect();
    match failed.kind {
        Speech::Shell => round_a_command(failed, &working, is_obstacle)
            .filter(|way| is_obstacle || !matches!(way, Workaround::Instead(_)) || !is_mended()),
        _ => round_a_tool(failed, &working).map(Workaround::Instead),
    }
}

fn does_something(said: &Said) -> bool {
    let is_asking = pattern!(r"--help|--version|--list\b| (?:run|help|tasks|-l|-h|-version)\z")
        .is_match(plain(&said.text));
    said.kind == Speech::Shell && !is_asking && !acting_commands(&said.text).is_empty()
}

/// The same tool with other arguments, or for a page, a command that names a part of its address.
fn round_a_tool<'a>(failed: &Said, working: &[&'a Said]) -> Option<&'a Said> {
    let is_near = |said: &Said| {
        said.text.starts_with(&failed.text)
            || paths::name(said.text.as_ref()) == paths::name(failed.text.as_ref())
    };
    let is_way = |said: &&Said| match said.kind {
        Speech::Shell => {
            failed.text.starts_with("http")
                && does_something(said)
                && !words_of(&said.text).is_disjoint(&words_of(&failed.text))
        }
        _ => {
            said.kind == failed.kind
                && said.text != failed.text
                && (said.kind != Speech::Read || is_near(said))
        }
    };
    working.iter().copied().find(is_way)
}

fn round_a_command<'a>(
    failed: &Said,
    working: &[&'a Said],
    is_obstacle: bool,
) -> Option<Workaround<'a>> {
    let working: Vec<_> = working
        .iter()
        .copied()
        .filter(|said| does_something(said))
        .collect();
    let own = marks(&failed.text);
    let words = words_of(&failed.text);
    let is_red = is_red(failed);
    let is_like = |said: &Said| {
        let other = words_of(&said.text);
        words.intersection(&other).count() * 2 >= words.len().min(other.len()).max(1)
    };
    if is_obstacle
        && !failed.is_unconfined
        && working
            .iter()
            .find(|said| is_like(said))
            .is_some_and(|said| said.is_unconfined)
    {
        return Some(Workaround::Unconfined);
    }
    // To run other tests than the red one is no way round it.
    let is_way = |said: &Said| {
        let new = &marks(&said.text) - &own;
        let is_narrower = new.iter().any(|mark| {
            pattern!(SELECTING).is_match(mark)
                || own.iter().any(|head| mark.starts_with(&format!("{head} ")))
        });
        !is_red || !(new.is_empty() || is_narrower)
    };
    match working
        .iter()
        .position(|said| plain(&said.text) == plain(&failed.text))
    {
        Some(at) if folder(working[at]) != folder(failed) => {
            (!is_red).then_some(Workaround::Elsewhere(working[at]))
        }
        Some(at) => Some(Workaround::First(working[at.checked_sub(1)?])),
        None => {
            let instead = working.iter().find(|said| is_like(said) && is_way(said));
            // Another program for the same job, which it takes the agreement of sessions to confirm.
            let is_substitute = |said: &&&Said| {
                !is_red
                    && (failed.output.contains("not found")
                        || !words.is_disjoint(&words_of(&said.text)))
            };
            instead
                .or(working.first().filter(is_substitute))
                .map(|said| Workaround::Instead(said))
        }
    }
}
