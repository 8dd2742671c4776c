//! A command or a tool that keeps failing, and a note on the way round.

use std::collections::BTreeSet;

use inctx_files::secrets::redacted;
use inctx_harness::transcript::{Said, Speech, Thread};
use serde_json::{Map, Value};

use crate::patterns::{Group, Lesson};
use crate::scripts::{acting_commands, additions, folder, head, marks, plain, verb};
use crate::sessions::{self, Kind, Session, Sighting};
use crate::ways::{OBSTACLE, Workaround, has_failed, is_red, way_round};
use crate::words::{commonest, pattern, quote};

const MAX_COMMAND_CHARS: usize = 200;
/// A complaint of so many words tells one failure of a program from another.
const TELLING_WORDS: usize = 6;
/// Options that only change what is printed.
const VERBOSE: &str =
    r"\A-+(?:v+|q|s|verbose|quiet|nocapture|info|debug|stacktrace|tb|reporter|count)?\z";
/// A refusal by a person or a hook, or a harness's own bookkeeping.
const NO_FAULT: &str = r"(?i)<tool_use_error>(?:sibling|inputvalidation|blocked)|user doesn't want|user rejected|interrupted|requires approval|permission (?:to use|for this)|haven't granted|\bhook (?:error|blocked|denied)|by (?:a |\w+ )?hook|call was blocked|nothing was written|instructions from|cancelled";
/// Lines that announce an error, and leave what it is to the next ones.
const HEADING: &str = r"\A(?:(?:\S+\s+){0,4}\S+:|FAILURE: Build .*|Execution failed for task .*|> Task .*|(?:\S+\s+)?\w+ Error)\z";
const UNMATCHED_GLOB: &str = r"\A(?:zsh|\(eval\)):(?:[0-9]+:)? no matches found";
const ZSH_NOTE: &str = "The shell here is zsh, which refuses a glob that matches no file. Quote globs that are meant for a program.";
/// They work by overriding what stopped the command, which is for a person to decide.
const FORCING: &str = r"--force|--no-verify|--insecure|\bpush .*-f\b|\bsudo |\brm -\w*r|chmod (?:-R )?777|\| *(?:ba|z)?sh\b";

/// The line that says what went wrong, and the obstacle that it names.
fn complaint(output: &str) -> Option<(&str, Option<String>)> {
    let lines = || {
        output
            .lines()
            .map(str::trim)
            .filter(|line| line.len() > 3 && !line.starts_with("Exit code"))
    };
    let obstacle = lines().find_map(|line| {
        Some((
            line,
            Some(pattern!(OBSTACLE).find(line)?.as_str().to_lowercase()),
        ))
    });
    let from_error =
        || lines().skip_while(|line| !pattern!("(?i)error|fatal|fail|cannot|must").is_match(line));
    let telling = || from_error().find(|line| !pattern!(HEADING).is_match(line));
    obstacle.or_else(|| Some((telling().or(from_error().next()).or(lines().next())?, None)))
}

/// The program or tool that failed, or the file that could not be read.
fn subject(thread: &Thread, said: &Said, line: &str) -> Option<String> {
    match &said.kind {
        Speech::Other(name) => Some(
            match pattern!(r"\Ahttps?://([\w.-]+)").captures(&said.text) {
                Some(address) => format!("{name} {}", &address[1]),
                None => name.clone(),
            },
        ),
        Speech::Read => sessions::path_in(thread, &said.text),
        _ if pattern!(UNMATCHED_GLOB).is_match(line) => Some("zsh".into()),
        _ => {
            let all = acting_commands(&said.text);
            let named = all.iter().map(head).find(|head| {
                pattern!(r"[\w.-]+")
                    .find_iter(line)
                    .any(|word| head.split(' ').next() == Some(word.as_str()))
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

/// The complaint without what differs from one session to the next: paths, numbers, and the call's own operands.
fn gist(failed: &Said, line: &str) -> String {
    let (line, call) = (line.to_lowercase(), failed.text.to_lowercase());
    let line = pattern!(r"\S*[/0-9]\S*").replace_all(&line, "_");
    let is_own = |quoted: &str| quoted.len() > 2 && call.contains(&quoted[1..quoted.len() - 1]);
    let masked = |found: &regex::Captures| {
        if is_own(&found[0]) {
            "_".to_owned()
        } else {
            found[0].to_owned()
        }
    };
    format!(
        "{:.80}",
        pattern!(r#""[^"]*"|'[^']*'|`[^`]*`"#).replace_all(&line, masked)
    )
}

/// What all occasions of one failure have in common. The more the complaint says, the less of the call is needed.
fn key(failed: &Said, subject: &str, line: &str, obstacle: Option<&str>) -> String {
    let gist = gist(failed, line);
    if failed.kind != Speech::Shell {
        return format!("{subject}: {}", obstacle.unwrap_or(&gist));
    }
    let subject = pattern!(r"\A(pip|python)3").replace(subject, "$1");
    let (program, rest) = subject.split_once(' ').unwrap_or((&subject, ""));
    let is_own = |word: &str| {
        rest.split(' ')
            .any(|own| word.starts_with(own) && own.len() > 2)
    };
    let words: Vec<_> = gist
        .split_whitespace()
        .filter(|word| word.len() > 1 && !is_own(word))
        .collect();
    match obstacle {
        None if words.len() >= TELLING_WORDS && !is_red(failed) => {
            format!("{program}: {}", words[..TELLING_WORDS].join(" "))
        }
        _ => format!("{}: {}", verb(&subject), obstacle.unwrap_or(&gist)),
    }
}

/// Whether a program that is not there is one that is run next, with its letters mixed up.
fn is_slip(program: &str, line: &str, later: &[Said]) -> bool {
    let letters = |word: &str| {
        let mut letters = Vec::from_iter(word.bytes());
        letters.sort_unstable();
        letters
    };
    let next = later
        .iter()
        .find(|said| said.kind == Speech::Shell)
        .and_then(|said| plain(&said.text).split(' ').next());
    line.contains("command not found")
        && next.is_some_and(|next| next != program && letters(next) == letters(program))
}

/// As a note may hold it.
fn shown(thread: &Thread, text: &str) -> Option<String> {
    let text = quote(plain(text), MAX_COMMAND_CHARS + 1)
        .replace(&format!("{}/", thread.folder.display()), "");
    Some(text).filter(|text| {
        text.chars().count() <= MAX_COMMAND_CHARS
            && !text.contains(['\n', '`'])
            && !pattern!(FORCING).is_match(text)
    })
}

/// The program and its new options, for a command whose operands no note can hold.
fn abridged(thread: &Thread, failed: &Said, next: &Said) -> Option<String> {
    let [command] = &acting_commands(&next.text)[..] else {
        return None;
    };
    let is_new = |word: &&String| word.starts_with("--") && !failed.text.contains(*word);
    let options = Vec::from_iter(
        command
            .words
            .iter()
            .map(|word| &word.text)
            .filter(is_new)
            .map(String::as_str),
    );
    let is_fit = next.kind == Speech::Shell
        && !options.is_empty()
        && !pattern!(FORCING).is_match(&next.text);
    shown(
        thread,
        &format!("{} {} …", head(command), options.join(" ")),
    )
    .filter(|_| is_fit)
}

/// What worked, as the note shows it, and each thing that was new in it. Sessions agree if they share one of those.
fn novelty(thread: &Thread, failed: &Said, way: Workaround) -> Option<(String, Vec<String>)> {
    let next = match way {
        Workaround::Unconfined => return Some((String::new(), vec![String::new()])),
        Workaround::Elsewhere(next) => {
            let place = sessions::path_in(thread, &folder(next).to_string_lossy())?;
            return Some((shown(thread, &place)?, vec![place]));
        }
        Workaround::Instead(next) | Workaround::First(next) => next,
    };
    let arguments = |call: &Said| serde_json::from_str::<Map<String, Value>>(&call.text).ok();
    if let Some((old, mut new)) = arguments(failed).zip(arguments(next)) {
        new.retain(|key, value| old.get(key) != Some(value));
        // Another id or query is only another call, unless it is the same one each time.
        let is_other = |key: &str, value: &Value| {
            old.get(key).is_some_and(|old| {
                !old.to_string()
                    .replace('"', "")
                    .eq_ignore_ascii_case(&value.to_string().replace('"', ""))
            })
        };
        let marks = new.iter().map(|(key, value)| {
            if is_other(key, value) {
                format!("{key} {value}")
            } else {
                key.clone()
            }
        });
        // A clause that is added to a query is the same, whatever the query.
        let clause = |(key, value): (&String, &Value)| {
            let added = value.as_str()?.strip_prefix(old.get(key)?.as_str()?)?;
            Some(format!(
                "{key} {}",
                pattern!("[0-9]+").replace_all(added.strip_prefix(' ')?, "_")
            ))
        };
        let marks = marks.chain(new.iter().filter_map(clause)).collect();
        return Some((shown(thread, &Value::from(new).to_string())?, marks));
    }
    let text = shown(thread, &next.text).or_else(|| abridged(thread, failed, next))?;
    let mut new = Vec::from_iter(
        (&marks(&next.text) - &marks(&failed.text))
            .into_iter()
            .filter(|_| next.kind == Speech::Shell),
    );
    // A red test is got round only by a setting or an option, or by the very same command each time.
    if is_red(failed) {
        new.retain(|mark| {
            pattern!(r"\A(?:[A-Z_]+\z|-)").is_match(mark) && !pattern!(VERBOSE).is_match(mark)
        });
    } else if new.is_empty() {
        new.extend(
            additions(&text, &failed.text)
                .into_iter()
                .map(str::to_owned),
        );
    }
    new.extend(new.is_empty().then(|| text.clone()));
    Some((text, new))
}

/// It has no word of the output but a fixed phrase, so that no tool can write it.
fn note(
    thread: &Thread,
    failed: &Said,
    subject: &str,
    how: &str,
    way: Workaround,
    next: &str,
) -> String {
    match way {
        Workaround::Instead(_) if how.contains("command not found") => {
            let is_kept =
                |program: &str| failed.text.split_whitespace().any(|word| word == program);
            if !next.contains(subject)
                && acting_commands(next)
                    .last()
                    .is_some_and(|command| is_kept(command.program()))
            {
                format!("`{subject}` is not on the PATH here. Run the command without it.")
            } else {
                format!("`{subject}` is not on the PATH here. What works: `{next}`")
            }
        }
        Workaround::Instead(_) => {
            let is_fit = |text: &String| {
                failed.kind == Speech::Shell && text.len() <= 80 && text.contains(subject)
            };
            let call = shown(thread, &failed.text)
                .filter(is_fit)
                .unwrap_or(subject.into());
            format!("`{call}` fails here{how}. What works: `{next}`")
        }
        Workaround::First(_) => format!(
            "Run `{next}` before `{}`, which fails otherwise{how}.",
            verb(subject)
        ),
        Workaround::Elsewhere(_) if next.is_empty() => {
            format!("Run `{subject}` in the top folder. It fails in others{how}.")
        }
        Workaround::Elsewhere(_) => {
            format!("Run `{subject}` in `{next}`. It fails in other folders{how}.")
        }
        Workaround::Unconfined => {
            format!("`{subject}` fails in the sandbox{how}. Ask to run it outside.")
        }
    }
}

/// Whether a tool's output, and no person, gave all that is new in the call, or an address or path of it.
fn is_dictated(thread: &Thread, failed: &Said, next: &Said) -> bool {
    let earlier = || {
        thread
            .talk
            .iter()
            .take_while(|other| !std::ptr::eq(*other, next))
    };
    let is_given = |word: &&str| {
        earlier().any(|other| other.output.contains(word))
            && !earlier().any(|other| other.kind == Speech::Prompt && other.text.contains(word))
    };
    let new = additions(plain(&next.text), &failed.text);
    !new.is_empty()
        && (new.iter().all(is_given) || new.iter().filter(|word| word.contains('/')).any(is_given))
}

pub(crate) fn sight(thread: &Thread) -> Vec<Sighting> {
    let sighting = |(at, failed): (usize, &Said)| {
        let output = redacted(&failed.output);
        let is_refusal = pattern!(NO_FAULT).is_match(&output[..output.floor_char_boundary(200)]);
        let (line, obstacle) = complaint(&output).filter(|_| !is_refusal)?;
        let subject = quote(&subject(thread, failed, line)?, 120);
        if is_slip(&subject, line, &thread.talk[at + 1..]) {
            return None;
        }
        let how = obstacle
            .as_ref()
            .map(|words| format!(" ({words})"))
            .unwrap_or_default();
        let way = way_round(failed, &thread.talk[at + 1..], obstacle.is_some())
            .filter(|_| subject != "zsh");
        let mut details = vec![subject.clone(), how.clone()];
        if subject == "zsh" {
            details.extend([ZSH_NOTE.into(), String::new()]);
        } else if let Some((way, (next, new))) =
            way.and_then(|way| Some((way, novelty(thread, failed, way)?)))
        {
            details.push(note(thread, failed, &subject, &how, way, &next));
            details.extend(new.iter().map(|mark| quote(mark, MAX_COMMAND_CHARS)));
        }
        Some(Sighting {
            kind: Kind::Failure,
            key: key(failed, &subject, line, obstacle.as_deref()),
            turn: failed.turn,
            quote: quote(line, 240),
            details,
            is_untrusted: matches!(way, Some(Workaround::Instead(next) | Workaround::First(next)) if is_dictated(thread, failed, next)),
        })
    };
    let calls = thread
        .talk
        .iter()
        .enumerate()
        .filter(|(_, said)| said.kind != Speech::Write && has_failed(said));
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
    let count =
        |seen: &[(&Session, &Sighting)]| sessions::count(seen.iter().map(|(session, _)| *session));
    let marks: BTreeSet<_> = group
        .seen
        .iter()
        .flat_map(|(_, one)| one.details.iter().skip(3))
        .collect();
    let mut agreeing = marks
        .into_iter()
        .take(200)
        .map(with)
        .max_by_key(|seen| count(seen))?;
    // A known obstacle needs no second opinion if the way round still names the same program, or is no command at all.
    let is_plain = |one: &Sighting| matches!(&one.details[..], [subject, obstacle, note, ..] if !obstacle.is_empty() && !note.starts_with("Run") && note.split_once("works:").is_none_or(|(_, next)| next.contains(subject)));
    if count(&agreeing) < 2 {
        agreeing = group
            .seen
            .iter()
            .filter(|(_, one)| is_plain(one))
            .copied()
            .collect();
    }
    agreeing.sort_by_key(|(_, one)| one.details[2].len());
    let (sessions, ((_, best), _)) = (
        count(&agreeing),
        commonest(&agreeing, |(_, one)| &one.details[2])?,
    );
    let [subject, obstacle, note, ..] = &best.details[..] else {
        return None;
    };
    // Without a known obstacle, only a way round that most sessions found tells it from a test that was red.
    if obstacle.is_empty() && (sessions < 2 || sessions * 2 <= group.count()) {
        return None;
    }
    let why = format!(
        "`{subject}` failed with \"{:.120}\". This way round worked in {sessions} of those sessions.",
        best.quote
    );
    let why = if subject == "zsh" {
        "The shell keeps refusing commands for a glob in them.".into()
    } else {
        why
    };
    Some(Lesson {
        is_untrusted: agreeing.iter().any(|(_, one)| one.is_untrusted),
        ..Lesson::note(&format!("{subject} {obstacle}"), note.clone(), why)
    })
}
