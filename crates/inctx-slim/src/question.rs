//! What the analyst is asked about each file, and what is taken from its answers.

use std::path::Path;

use inctx_analyst::{Question, Reply};
use inctx_files::secrets::redacted;
use inctx_files::{Document, World};
use serde::Deserialize;
use serde_json::Value;

use crate::{Destination, Move, Section, Sources};

const TASK: &str = include_str!("question.md");
/// A smaller file is not worth a question.
const MIN_FILE_BYTES: usize = 1_500;
const MAX_OCCASION_CHARS: usize = 120;
const MAX_ADVICE_CHARS: usize = 400;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Rule,
    Skill,
    Page,
}

#[derive(Deserialize)]
struct Answered {
    sections: Vec<String>,
    to: Kind,
    name: String,
    paths: Option<Vec<String>>,
    when: Option<String>,
}

/// A rewording or a deletion, which is for a person to make.
pub struct Advice {
    pub section: Section,
    pub text: String,
}

#[derive(Default)]
pub struct Answers {
    pub moves: Vec<Move>,
    pub advice: Vec<Advice>,
    /// This many questions have no answer yet.
    pub waiting: usize,
    /// This many answers could not be used at all.
    pub failed: usize,
    /// Each says why an answer, or a part of one, could not be used.
    pub faults: Vec<String>,
}

/// Returns the files that are asked about, each with its sections.
fn files(sources: &Sources) -> Vec<&[Section]> {
    let by_file = sources
        .sections
        .chunk_by(|one, other| one.file.real == other.file.real);
    by_file
        .filter(|sections| sections[0].file.text.len() >= MIN_FILE_BYTES)
        .collect()
}

/// Returns a file's text with each section's name and size before its heading.
fn labelled(file: &Document, sections: &[Section]) -> String {
    let mut text = file.text.clone();
    for (index, section) in sections.iter().enumerate().rev() {
        let label = match section.obstacle {
            Some(_) => "[fixed] ".to_owned(),
            None => format!("[s{}, {} tokens] ", index + 1, section.tokens()),
        };
        text.insert_str(section.range.start, &label);
    }
    text.replace("\r\n", "\n")
}

/// `answers` is the folder of `--ask`.
pub fn questions(world: &World, sources: &Sources, answers: Option<&Path>) -> Vec<Question> {
    let facts = inctx_rules::enforce::facts(world, world.root(), answers);
    let mut questions = Vec::new();
    for sections in files(sources) {
        let file = &sections[0].file;
        let own = format!(
            "{facts}\n## The file {}\n\n{}",
            world.show(&file.real),
            labelled(file, sections)
        );
        questions.push(Question::new("slim", format!("{TASK}{}", redacted(&own))));
    }
    questions
}

fn one_line(text: &str, most: usize) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(most).collect()
}

fn section<'a>(sections: &'a [Section], name: &str) -> Option<&'a Section> {
    sections.get(
        name.strip_prefix('s')?
            .parse::<usize>()
            .ok()?
            .checked_sub(1)?,
    )
}

fn moves(item: &Value, sections: &[Section]) -> Option<Vec<Move>> {
    let answered = Answered::deserialize(item).ok()?;
    // These would make an import, a comment or a link of the pointer.
    let occasion = one_line(&answered.when.unwrap_or_default(), MAX_OCCASION_CHARS)
        .replace(['@', '<', '>', '[', ']'], "");
    let destination = match answered.to {
        Kind::Rule => Destination::Rule(
            answered
                .paths
                .filter(|paths| paths.iter().any(|path| !path.starts_with('!')))?,
        ),
        _ if occasion.is_empty() => return None,
        Kind::Skill => Destination::Skill,
        Kind::Page => Destination::Page,
    };
    let one = |name: &String| {
        Some(Move::new(
            section(sections, name)?,
            destination.clone(),
            &answered.name,
            occasion.trim_end_matches('.'),
        ))
    };
    answered.sections.iter().map(one).collect()
}

impl Answers {
    pub fn of(sources: &Sources, questions: &[Question], replies: Vec<Reply>) -> Self {
        let mut answers = Self::default();
        for ((sections, question), reply) in files(sources).into_iter().zip(questions).zip(replies)
        {
            match reply {
                Reply::Waiting => answers.waiting += 1,
                Reply::Failed(why) => answers.fail(why),
                Reply::Answered(answer) => answers.add(&answer, sections, &question.name),
            }
        }
        answers
    }

    fn fail(&mut self, why: String) {
        self.failed += 1;
        self.faults.push(why);
    }

    fn add(&mut self, answer: &Value, sections: &[Section], name: &str) {
        let Some(items) = answer["moves"].as_array() else {
            return self.fail(format!("The answer to {name} has no list under `moves`."));
        };
        for (index, item) in items.iter().enumerate() {
            match moves(item, sections) {
                Some(moves) => self.moves.extend(moves),
                None => self.faults.push(format!(
                    "Move {} of the answer to {name} lacks a field, or names no section.",
                    index + 1
                )),
            }
        }
        for item in answer["suggestions"].as_array().into_iter().flatten() {
            if let Some(section) = section(sections, item["section"].as_str().unwrap_or_default())
                && let Some(text) = item["advice"].as_str()
            {
                self.advice.push(Advice {
                    section: section.clone(),
                    text: one_line(text, MAX_ADVICE_CHARS),
                });
            }
        }
    }
}
