//! What is looked up again in session after session.

use inctx_actions::shell;
use inctx_harness::transcript::{Said, Speech, Thread};

use crate::patterns::{Group, Lesson};
use crate::sessions::{Kind, Sighting, path_in};
use crate::words::{commonest, pattern, quote};

/// A search with more files than this has no one answer.
const MAX_FILES: usize = 3;
const MAX_ANSWER_CHARS: usize = 500;
/// Searches whose answer changes with every commit.
const CHORES: &str = r"(?i)\A\W*(?:todo|fixme|xxx|hack|import|export|function|class|func|error|test|console\.log|<+)\W*\z";
/// A search for a name's definition asks what one for the name does.
const DECLARING: &str = r"(?x)\A(?:\^|\\b|(?:pub|public|export|async|class|def|fn|func|fun|function|struct|enum|trait|impl|interface|type|const|val|var)(?:\s|\.\*|\\s[+*])+)+
    | (?:\s(?:struct|interface)|\\b|\\?\(|\s?[={]|\\s\*=)+\z";
/// So does one for the file that has the type's name.
const FILE_OF_A_TYPE: &str = r"\A(?:\*\*/)?([A-Z][a-z]+[A-Z]\w+)\.(?:\w+|\*)\z";
/// Commands that print documentation.
const DOCUMENTING: &str = r"(?x)\s(?:--help|-h|-help|help)\z | \A(?:man|go\sdoc|pydoc3?|python3?\s-m\spydoc|javap|tldr|kubectl\sexplain|rustc\s--explain|\S+\shelp)\s
    | \s--schema\s | \Acurl\s.*(?:docs?|developer|wiki)[./]";
/// A search is one call, and a note is a line in every session. So it pays only if one session in so many needs it.
const SEARCH_PAYS_FROM: usize = 50;

enum Lookup {
    /// For this pattern, in the repository.
    Search(String),
    /// A page or a program's help.
    Reference(String),
    /// A web search.
    Question(String),
}

fn lookup(said: &Said) -> Option<Lookup> {
    match &said.kind {
        Speech::Other(name) if pattern!("(?i)web_?search").is_match(name) => {
            Some(Lookup::Question(said.text.clone()))
        }
        Speech::Other(name)
            if pattern!("(?i)fetch|web|docs|documentation|wiki|confluence|schema|describe")
                .is_match(name) =>
        {
            let call = if said.text.starts_with('{') {
                format!("{name} {}", said.text)
            } else {
                said.text.clone()
            };
            let page = said
                .text
                .split('#')
                .next()
                .filter(|_| said.text.starts_with("http"));
            Some(Lookup::Reference(
                page.map_or(call, |page| page.trim_end_matches('/').into()),
            ))
        }
        Speech::Other(name) if pattern!("(?i)grep|glob|search_file|^find$").is_match(name) => {
            Some(Lookup::Search(said.text.clone()))
        }
        Speech::Shell
            if pattern!(r"rg |grep |find |help|-h\b|doc|man |javap|tldr|explain|curl ")
                .is_match(&said.text) =>
        {
            let commands = shell::parse(&said.text);
            let command = commands.iter().find(|command| command.program() != "cd")?;
            let words = command.text();
            match command.program() {
                "git" if words.starts_with("git grep ") => command
                    .plain_words()
                    .nth(1)
                    .map(|pattern| Lookup::Search(pattern.into())),
                "rg" | "grep" if !words.contains("--files") => command
                    .plain_words()
                    .find(|word| word.parse::<usize>().is_err())
                    .map(|pattern| Lookup::Search(pattern.into())),
                "df" | "du" | "ls" | "free" => None,
                _ if pattern!(DOCUMENTING).is_match(&words) => Some(Lookup::Reference(words)),
                "find" => command
                    .words
                    .iter()
                    .skip_while(|word| !word.ends_with("name"))
                    .nth(1)
                    .map(|word| word.text.clone())
                    .map(Lookup::Search),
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
        let lookup = lookup(said)?;
        let kind = if matches!(lookup, Lookup::Question(_)) {
            Kind::Question
        } else {
            Kind::Lookup
        };
        let (key, subject, answer, is_untrusted) = match lookup {
            Lookup::Reference(subject) | Lookup::Question(subject) => (
                subject.to_lowercase(),
                subject,
                quote(&said.output, MAX_ANSWER_CHARS),
                true,
            ),
            Lookup::Search(pattern) => {
                let pattern = pattern!(FILE_OF_A_TYPE).replace(&pattern, "$1");
                let pattern = pattern!(DECLARING).replace_all(&pattern, "").into_owned();
                let mut files: Vec<_> = pattern!(r"(?m)^([\w./@-]+\.\w+)(?::|$)")
                    .captures_iter(&said.output)
                    .filter_map(|found| path_in(thread, &found[1]))
                    .collect();
                files.sort();
                files.dedup();
                // To find a file and then change it is the work itself.
                let is_answer = (1..=MAX_FILES).contains(&files.len())
                    && !files
                        .iter()
                        .any(|file| written.contains(file) || !file.contains('/'));
                (is_answer && pattern.len() >= 5 && !pattern!(CHORES).is_match(&pattern)).then(
                    || {
                        (
                            pattern.to_lowercase(),
                            pattern,
                            quote(&files.join("`, `"), 300),
                            false,
                        )
                    },
                )?
            }
        };
        let is_short = subject.len() <= 200 && !subject.contains(['\n', '`']) && !answer.is_empty();
        is_short.then(|| Sighting {
            kind,
            key: quote(&key, 200),
            turn: said.turn,
            quote: quote(&said.text, 240),
            details: vec![quote(&subject, 200), answer],
            is_untrusted,
        })
    };
    thread
        .talk
        .iter()
        .filter(|said| said.is_ok == Some(true))
        .filter_map(sighting)
        .collect()
}

/// `all` is how many sessions were read.
pub(crate) fn lesson(group: &Group, all: usize) -> Option<Lesson> {
    let ((_, best), same) = commonest(&group.seen, |(_, one)| one.details.last())?;
    let [subject, answer] = &best.details[..] else {
        return None;
    };
    let why = format!("`{subject}` is looked up again and again.");
    if best.is_untrusted {
        let text = format!(
            "What `{subject}` says, to save looking it up\n\n{}",
            answer
                .lines()
                .map(|line| format!("> {line}").trim_end().to_owned())
                .collect::<Vec<_>>()
                .join("\n")
        );
        return Some(Lesson {
            is_untrusted: true,
            ..Lesson::note(
                subject,
                text,
                why + " Cut the answer down to what is needed.",
            )
        });
    }
    (same * 2 > group.seen.len() && group.count() * SEARCH_PAYS_FROM >= all)
        .then(|| Lesson::note(subject, format!("`{subject}` is in `{answer}`."), why))
}
