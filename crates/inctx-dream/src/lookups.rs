//! What is looked up again in session after session.

use inctx_core::internal::shell;
use inctx_harness::transcript::{Said, Speech, Thread};

use crate::patterns::{Group, Lesson};
use crate::sessions::{Kind, Sighting, path_in};
use crate::words::{commonest, pattern, quote};

/// A search with more files than this has no one answer.
const MAX_FILES: usize = 3;
const MAX_ANSWER_CHARS: usize = 500;
/// Searches whose answer changes with every commit.
const CHORES: &str =
    r"(?i)\A\W*(?:todo|fixme|xxx|hack|import|export|function|class|func|error|test|console\.log|<+)\W*\z";
/// A search for a name's definition asks what one for the name does.
const DECLARING: &str = r"\A\^?(?:(?:pub|export|async|class|def|fn|func|function|struct|interface|type|const) )+";

enum Lookup {
    /// For this pattern, in the repository.
    Search(String),
    /// A page, a web search or a program's help.
    Reference(String),
}

fn lookup(said: &Said) -> Option<Lookup> {
    match &said.kind {
        Speech::Other(name) if pattern!("(?i)fetch|web").is_match(name) => Some(Lookup::Reference(said.text.clone())),
        Speech::Other(name) if pattern!("(?i)grep|glob|search_file|^find$").is_match(name) => {
            Some(Lookup::Search(said.text.clone()))
        }
        Speech::Shell if pattern!("rg |grep |find |--help|go doc |man ").is_match(&said.text) => {
            let commands = shell::parse(&said.text);
            let command = commands.iter().find(|command| command.program() != "cd")?;
            let words = command.words.join(" ");
            match command.program() {
                _ if words.ends_with(" --help") || words.starts_with("go doc ") || words.starts_with("man ") => {
                    Some(Lookup::Reference(words))
                }
                "rg" | "grep" if !words.contains("--files") => command
                    .operands()
                    .find(|word| word.parse::<usize>().is_err())
                    .map(|pattern| Lookup::Search(pattern.into())),
                "find" => {
                    command.words.iter().skip_while(|word| !word.ends_with("name")).nth(1).cloned().map(Lookup::Search)
                }
                _ => None,
            }
        }
        _ => None,
    }
}

pub(crate) fn sight(thread: &Thread) -> Vec<Sighting> {
    let written: Vec<_> = thread
        .talk
        .iter()
        .filter(|said| said.kind == Speech::Write)
        .filter_map(|said| path_in(thread, &said.text))
        .collect();
    let sighting = |said: &Said| {
        let (key, subject, answer, is_untrusted) = match lookup(said)? {
            Lookup::Reference(subject) => {
                (subject.to_lowercase(), subject, quote(&said.output, MAX_ANSWER_CHARS), true)
            }
            Lookup::Search(pattern) => {
                let pattern = pattern!(DECLARING).replace(&pattern, "").into_owned();
                let mut files: Vec<_> = pattern!(r"(?m)^([\w./@-]+\.\w+)(?::|$)")
                    .captures_iter(&said.output)
                    .filter_map(|found| path_in(thread, &found[1]))
                    .collect();
                files.sort();
                files.dedup();
                // To find a file and then change it is the work itself.
                let is_answer = (1..=MAX_FILES).contains(&files.len())
                    && !files.iter().any(|file| written.contains(file) || !file.contains('/'));
                (is_answer && pattern.len() >= 5 && !pattern!(CHORES).is_match(&pattern))
                    .then(|| (pattern.to_lowercase(), pattern, quote(&files.join("`, `"), 300), false))?
            }
        };
        let is_short = subject.len() <= 200 && !subject.contains(['\n', '`']) && !answer.is_empty();
        is_short.then(|| Sighting {
            kind: Kind::Lookup,
            key: quote(&key, 200),
            turn: said.turn,
            quote: quote(&said.text, 240),
            details: vec![quote(&subject, 200), answer],
            is_untrusted,
        })
    };
    thread.talk.iter().filter(|said| said.is_ok == Some(true)).filter_map(sighting).collect()
}

pub(crate) fn lesson(group: &Group) -> Option<Lesson> {
    let ((_, best), same) = commonest(&group.seen, |(_, one)| &one.details)?;
    let [subject, answer] = &best.details[..] else { return None };
    let why = format!("`{subject}` is looked up again and again.");
    if best.is_untrusted {
        let text = format!(
            "What `{subject}` says, to save looking it up\n\n{}",
            answer.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
        );
        return Some(Lesson {
            is_untrusted: true,
            ..Lesson::note(subject, text, why + " Cut the answer down to what is needed.")
        });
    }
    (same * 2 > group.seen.len()).then(|| Lesson::note(subject, format!("`{subject}` is in `{answer}`."), why))
}
