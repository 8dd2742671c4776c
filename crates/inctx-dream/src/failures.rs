//! A command or a tool that fails, and what worked next.

use std::collections::BTreeSet;

use inctx_core::internal::paths;
use inctx_core::internal::secrets::redacted;
use inctx_core::internal::shell::{self, Command};
use inctx_harness::transcript::{Said, Speech, Thread};

use crate::patterns::{Group, Lesson};
use crate::sessions::{self, Kind, Session, Sighting};
use crate::words::{commonest, pattern, quote};

/// How many calls later a way round may come.
const REACH: usize = 12;
const MAX_COMMAND_CHARS: usize = 200;
/// Faults of the machine or of the way that a thing is called, and not of the work.
const OBSTACLE: &str = r"(?i)command not found|executable file not found|permission denied|operation not permitted|connection refused|econnrefused|eaddrinuse|address already in use|no module named|cannot find module|missing script|no rule to make target|unknown (?:flag|option|command|shorthand|json field)|unrecognized (?:option|argument|subcommand)|(?:invalid|illegal) (?:option|command code)|unexpected argument|no such (?:command|option)|no matches found|is not set|not installed|not trusted|not logged in|unauthorized|read-only (?:file system|variable)|externally-managed-environment|out of memory|timed out|exec format error|ignored by one of your \.gitignore files|index\.lock|is a directory|illegal operation on a directory|file does not exist|exceeds maximum allowed";
/// A refusal by a person or a hook, or a harness's own bookkeeping.
const NO_FAULT: &str = r"(?i)<tool_use_error>(?:sibling|inputvalidation|blocked)|user doesn't want|user rejected|interrupted|requires approval|permission (?:to use|for this)|haven't granted|\bhook (?:error|blocked|denied)|by (?:a |\w+ )?hook|call was blocked|nothing was written|instructions from|cancelled";
const UNMATCHED_GLOB: &str = r"\A(?:zsh|\(eval\)):(?:[0-9]+:)? no matches found";
/// Commands that change the code, after which a test may well pass.
const EDITING: &str = r"\b(?:sed|perl) -\w*i|\bgit (?:stash|checkout|restore|apply|reset|revert|merge|rebase)\b|\bapply_patch|\btee |<<|--fix\b|--write\b|fmt(?: -w| --all)?\s*(?:\z|[&;]|\w+/)|[^2&]> *[\w.]+[\w./-]*\.\w+";
/// They work by overriding what stopped the command, which is for a person to decide.
const FORCING: &str =
    r"--force|--no-verify|--insecure|\bpush .*-f\b|\bsudo |\brm -\w*r|chmod (?:-R )?777|\| *(?:ba|z)?sh\b";
const RED_TEST: &str = r"(?i)assert|\bFAIL(?:ED)?\b|panicked|expected";
/// Programs that only look, whose failure is an answer.
const LOOKING: &str = "cd command ps ls cat head tail grep rg find echo printf pwd which type test [ wc sort uniq diff stat file tree sleep true nl cut tr awk jq less \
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
    let mut words = command.words.iter().skip_while(|word| word.contains('=') || *word == "env");
    let first = words.next().into_iter();
    first
        .chain(words.take_while(|word| pattern!("^[a-z](?:[a-z0-9:_-]*[a-z])?$").is_match(word)).take(2))
        .cloned()
        .collect::<Vec<_>>()
        .join(" ")
}

/// What stays the same from one session to the next: the programs, options and variables, without the operands.
fn marks(script: &str) -> BTreeSet<String> {
    let own = |command: Command| {
        let marks = command.words.iter().filter(|word| pattern!(r"^--?\w|^[A-Z_]+=").is_match(word));
        marks
            .map(|word| word.split('=').next().unwrap_or_default().to_owned())
            .chain([head(&command)])
            .collect::<Vec<_>>()
    };
    deeds(script).into_iter().flat_map(own).collect()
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

/// A pipe hides the exit code, so the shell's own complaint counts too, and an obstacle in what `tail` or `head` shows.
fn has_failed(said: &Said) -> bool {
    let complains =
        || pattern!(r"(?m)^\S*(?:sh|eval\)):.*(?:command not found|no matches found)").is_match(&said.output);
    let is_hidden = || {
        plain(&said.text).len() < said.text.len()
            && said.text.contains('|')
            && !deeds(&said.text).is_empty()
            && pattern!(OBSTACLE).is_match(&said.output)
    };
    said.is_ok == Some(false) || (said.kind == Speech::Shell && (complains() || is_hidden()))
}

fn plain(script: &str) -> &str {
    let script = pattern!(r"\Acd [^&;\n]+(?:&&|;|\n)\s*").find(script).map_or(script, |found| &script[found.end()..]);
    pattern!(r"(?:\s*2>&1|\s*\|\s*(?:tail|head)\b[\w -]*)+\s*\z").split(script).next().unwrap_or(script).trim()
}

fn words_of(script: &str) -> BTreeSet<&str> {
    plain(script).split(|mark: char| !mark.is_alphanumeric()).filter(|word| word.len() > 1).collect()
}

/// What worked next.
#[derive(Clone, Copy)]
enum Way<'a> {
    Instead(&'a Said),
    /// This was run, and then the same again.
    First(&'a Said),
    Unconfined,
}

/// After an edit there is none: that is the ordinary red test which turned green.
fn way_round<'a>(failed: &Said, later: &'a [Said], is_obstacle: bool) -> Option<Way<'a>> {
    let is_edit = |said: &Said| {
        let is_other_script =
            said.kind == Speech::Shell && !deeds(&failed.text).iter().any(|command| said.text.contains(&head(command)));
        said.is_ok == Some(true)
            && (said.kind == Speech::Write || (pattern!(EDITING).is_match(&said.text) && is_other_script))
    };
    let calls = later.iter().filter(|said| said.kind != Speech::Reply).take(REACH).take_while(|said| !is_edit(said));
    let mut working = calls.filter(|said| {
        said.kind == failed.kind && said.turn > failed.turn && said.is_ok.is_some() && !has_failed(said)
    });
    if failed.kind != Speech::Shell {
        let is_near = |said: &Said| {
            said.text.starts_with(&failed.text) || paths::name(said.text.as_ref()) == paths::name(failed.text.as_ref())
        };
        return working
            .find(|said| said.text != failed.text && (said.kind != Speech::Read || is_near(said)))
            .map(Way::Instead);
    }
    let working: Vec<_> = working
        .filter(|said| !deeds(&said.text).is_empty() && !pattern!("--help|--version").is_match(&said.text))
        .collect();
    let (own, words) = (marks(&failed.text), words_of(&failed.text));
    let is_like = |said: &Said| {
        let other = words_of(&said.text);
        words.intersection(&other).count() * 2 >= words.len().min(other.len()).max(1)
    };
    if is_obstacle
        && !failed.is_unconfined
        && working.iter().find(|said| is_like(said)).is_some_and(|said| said.is_unconfined)
    {
        return Some(Way::Unconfined);
    }
    let again = working.iter().position(|said| plain(&said.text) == plain(&failed.text));
    let instead = || working.iter().find(|said| is_like(said) && (is_obstacle || !marks(&said.text).is_subset(&own)));
    match again {
        Some(at) => Some(Way::First(working[at.checked_sub(1)?])),
        None => {
            instead().or(working.first().filter(|_| failed.output.contains("not found"))).map(|said| Way::Instead(said))
        }
    }
}

/// The program or tool that failed, or the file that could not be read.
fn subject(thread: &Thread, said: &Said, line: &str) -> Option<String> {
    match &said.kind {
        Speech::Other(name) => Some(name.clone()),
        Speech::Read => sessions::path_in(thread, &said.text),
        _ if pattern!(UNMATCHED_GLOB).is_match(line) => Some("zsh".into()),
        _ => {
            let all = deeds(&said.text);
            let named = all.iter().map(head).find(|head| {
                pattern!(r"[\w.-]+").find_iter(line).any(|word| head.split(' ').next() == Some(word.as_str()))
            });
            // Whatever follows a program that is not there makes no difference.
            if line.contains("command not found") {
                named.and_then(|head| Some(head.split(' ').next()?.into()))
            } else {
                named.or(all.last().map(head))
            }
        }
    }
}

pub(crate) fn sight(thread: &Thread) -> Vec<Sighting> {
    let shown = |said: &Said| {
        let text =
            quote(plain(&said.text), MAX_COMMAND_CHARS + 1).replace(&format!("{}/", thread.folder.display()), "");
        Some(text).filter(|text| {
            text.chars().count() <= MAX_COMMAND_CHARS
                && !text.contains(['\n', '`'])
                && !pattern!(FORCING).is_match(text)
        })
    };
    let sighting = |(at, said): (usize, &Said)| {
        let output = redacted(&said.output);
        let is_refusal = pattern!(NO_FAULT).is_match(&output[..output.floor_char_boundary(200)]);
        let (line, obstacle) = complaint(&output).filter(|_| !is_refusal)?;
        let subject = quote(&subject(thread, said, line)?, 120);
        let gist = obstacle
            .clone()
            .unwrap_or_else(|| format!("{:.80}", pattern!(r"\S*[/0-9]\S*").replace_all(&line.to_lowercase(), "_")));
        let (failed, how) = (
            shown(said)
                .filter(|text| said.kind == Speech::Shell && text.len() <= 80 && text.contains(&subject))
                .unwrap_or(subject.clone()),
            obstacle.as_ref().map(|words| format!(" ({words})")).unwrap_or_default(),
        );
        let way = way_round(said, &thread.talk[at + 1..], obstacle.is_some());
        let next = way.and_then(|way| {
            if let Way::Instead(next) | Way::First(next) = way { Some((next, shown(next)?)) } else { None }
        });
        // The note has no word of the output but a fixed phrase, so that no tool can write it.
        let note = match (way, &next) {
            _ if subject == "zsh" => Some("The shell here is zsh, which refuses a glob that matches no file. Quote globs that are meant for a program.".into()),
            (Some(Way::Instead(_)), Some((_, next))) if how.contains("command not found") => {
                let is_left_out = !next.contains(&subject) && deeds(next).last().is_some_and(|command| said.text.split_whitespace().any(|word| word == command.program()));
                Some(format!("`{subject}` is not on the PATH here. {}", if is_left_out { "Run the command without it.".into() } else { format!("What works: `{next}`") }))
            }
            (Some(Way::Unconfined), _) => Some(format!("`{subject}` fails in the sandbox{how}. Ask to run it outside.")),
            (Some(Way::First(_)), Some((_, next))) => Some(format!("Run `{next}` before `{subject}`, which fails otherwise{how}.")),
            (_, Some((_, next))) => Some(format!("`{failed}` fails here{how}. What works: `{next}`")),
            _ => None,
        };
        let new = next
            .iter()
            .filter(|_| said.kind == Speech::Shell && subject != "zsh")
            .flat_map(|(next, _)| &marks(&next.text) - &marks(&said.text));
        // A red test is got round only by a setting, or by the very same command each time. Any option may just leave it out.
        let is_red = obstacle.is_none() && pattern!(RED_TEST).is_match(&output);
        let new = new.filter(|mark| !is_red || pattern!(r"\A[A-Z_]+\z").is_match(mark)).map(|mark| quote(&mark, 80));
        let new = Some(new.collect::<Vec<_>>())
            .filter(|new| !new.is_empty())
            .unwrap_or(vec![note.clone().filter(|_| is_red).unwrap_or_default()]);
        let details = [subject.clone(), how]
            .into_iter()
            .chain(note.into_iter().flat_map(|note| [note].into_iter().chain(new.clone())))
            .collect();
        let is_untrusted = next.is_some_and(|(call, next)| {
            let earlier = || thread.talk.iter().take_while(|other| !std::ptr::eq(*other, call));
            earlier().any(|other| other.output.contains(&next))
                && !earlier().any(|other| other.kind == Speech::Prompt && other.text.contains(&next))
        });
        Some(Sighting {
            kind: Kind::Failure,
            key: format!("{subject}: {gist}"),
            turn: said.turn,
            quote: quote(line, 240),
            details,
            is_untrusted,
        })
    };
    let calls = thread.talk.iter().enumerate().filter(|(_, said)| said.kind != Speech::Write && has_failed(said));
    calls.filter_map(sighting).collect()
}

/// A sighting's details are the subject and the obstacle, and with a way round the note and each thing that was new in it.
pub(crate) fn lesson(group: &Group) -> Option<Lesson> {
    let with = |mark: &String| {
        group
            .seen
            .iter()
            .filter(|(_, one)| one.details.iter().skip(3).any(|other| other == mark))
            .copied()
            .collect::<Vec<_>>()
    };
    let count = |seen: &[(&Session, &Sighting)]| sessions::count(seen.iter().map(|(session, _)| *session));
    let marks: BTreeSet<_> = group.seen.iter().flat_map(|(_, one)| one.details.iter().skip(3)).collect();
    let mut agreeing = marks.into_iter().take(200).map(with).max_by_key(|seen| count(seen))?;
    // A known obstacle needs no second opinion if the way round still names the same program, or is no command at all.
    let is_plain = |one: &Sighting| matches!(&one.details[..], [subject, obstacle, note, ..] if !obstacle.is_empty() && !note.starts_with("Run") && note.split_once("works:").is_none_or(|(_, next)| next.contains(subject)));
    if count(&agreeing) < 2 {
        agreeing = group.seen.iter().filter(|(_, one)| is_plain(one)).copied().collect();
    }
    agreeing.sort_by_key(|(_, one)| one.details[2].len());
    let (sessions, ((_, best), _)) = (count(&agreeing), commonest(&agreeing, |(_, one)| &one.details[2])?);
    let [subject, obstacle, note, ..] = &best.details[..] else { return None };
    // Without a known obstacle, only a way round that most sessions found tells it from a test that was red.
    if obstacle.is_empty() && (sessions < 2 || sessions * 2 <= group.count()) {
        return None;
    }
    let why = format!(
        "`{subject}` failed with \"{:.120}\". This way round worked in {sessions} of those sessions.",
        best.quote
    );
    let why = if subject == "zsh" { "The shell keeps refusing commands for a glob in them.".into() } else { why };
    Some(Lesson {
        is_untrusted: agreeing.iter().any(|(_, one)| one.is_untrusted),
        ..Lesson::note(&format!("{subject} {obstacle}"), note.clone(), why)
    })
}
