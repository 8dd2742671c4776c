//! One guard, as it is written and as it runs.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_files::Document;
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::globs::{Dialect, Globs};
use inctx_files::layout::{Activation, by_paths};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use crate::code::{Code, Language};
use crate::command::CommandPattern;
use crate::set::is_rule;

/// From the mildest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Warn,
    Ask,
    #[default]
    Deny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Examples {
    pub block: Vec<String>,
    pub allow: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: String,
    code: Option<String>,
    text: Option<String>,
    command: Option<String>,
    path: Option<String>,
    language: Option<Language>,
    unless: Option<String>,
    message: Option<String>,
    #[serde(default)]
    action: Action,
    #[serde(default)]
    examples: Examples,
}

pub(crate) enum Test {
    Code(Code),
    Text(Regex),
    Command(CommandPattern),
    Path(Globs),
}

pub struct Guard {
    pub id: String,
    pub message: String,
    pub action: Action,
    /// The file that it is written in.
    pub rule: PathBuf,
    pub line: usize,
    /// The folder that the rule is for, where its globs start.
    pub(crate) base: PathBuf,
    pub(crate) scope: Option<Globs>,
    pub(crate) test: Test,
    pub(crate) unless: Option<String>,
    pub(crate) examples: Examples,
    pub(crate) written: Value,
}

/// A guard that does not run as it is meant to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub rule: PathBuf,
    pub line: usize,
    pub message: String,
}

impl Guard {
    /// Each guard in a rule's frontmatter, or what is wrong with it.
    pub(crate) fn all_in(rule: &Arc<Document>, base: &Path) -> Vec<Result<Self, Fault>> {
        let fault = |line, message| Fault {
            rule: rule.path.clone(),
            line,
            message,
        };
        let Some(start) = rule.text.find("\nguards:").map(|at| at + 1) else {
            return Vec::new();
        };
        let unusable = |why: String| {
            vec![Err(fault(
                rule.line_at(start),
                format!("Its guards do not run. {why}."),
            ))]
        };
        let fields = match Frontmatter::parse(rule, Repair::Everything) {
            Ok(fields) if fields.range().contains(&start) => fields,
            Err(frontmatter::Error::Missing)
                if !rule.text.trim_start_matches('\u{feff}').starts_with("---") =>
            {
                return Vec::new();
            }
            Ok(_) => return Vec::new(),
            Err(error) => return unusable(error.to_string()),
        };
        let range = fields.range_of("guards");
        let places = item_places(&rule.text, range.clone());
        // Read apart from the other fields, whose globs people often leave unquoted.
        let list = |range: Range<usize>, key: &str| {
            let lines_before = "\n".repeat(rule.line_at(range.start) - 1 - key.lines().count());
            match frontmatter::parse_yaml(
                &format!("{lines_before}{key}{}", &rule.text[range]),
                false,
            ) {
                Ok(all) if all["guards"].is_null() => Ok(Vec::new()),
                Ok(all) => all["guards"]
                    .as_array()
                    .cloned()
                    .ok_or("`guards` is not a list".to_owned()),
                Err(error) => Err(format!("It is not valid YAML ({error})")),
            }
        };
        let items = match list(range.clone(), "") {
            Ok(items) => items.into_iter().map(Ok).collect(),
            Err(why) if places.is_empty() => return unusable(why),
            // One guard's slip must not turn off the others.
            Err(_) => places
                .iter()
                .map(|place| {
                    list(place.clone(), "guards:\n").map(|mut one| one.pop().unwrap_or_default())
                })
                .collect::<Vec<_>>(),
        };
        let guard = |(number, item): (usize, Result<Value, String>)| {
            let line = rule.line_at(places.get(number).unwrap_or(&range).start);
            let id = item.as_ref().ok().and_then(|item| item["id"].as_str());
            let name = id.map_or(format!("number {}", number + 1), |id| format!("`{id}`"));
            item.and_then(|item| Self::new(item, &rule.path, line, base, &fields))
                .map_err(|why| fault(line, format!("The guard {name} does not run. {why}.")))
        };
        items.into_iter().enumerate().map(guard).collect()
    }

    fn new(
        item: Value,
        rule: &Path,
        line: usize,
        base: &Path,
        fields: &Frontmatter,
    ) -> Result<Self, String> {
        let written =
            Written::deserialize(&item).map_err(|error| format!("It has a mistake: {error}"))?;
        let globs = |patterns: &[String]| {
            Globs::new(patterns, Dialect::Evident)
                .map_err(|error| format!("A glob cannot be used: {error}"))
        };
        let test = match (written.code, written.text, written.command, written.path) {
            (Some(code), None, None, None) => Test::Code(Code::new(code, written.language)),
            (None, Some(text), None, None) => {
                let regex = RegexBuilder::new(&text).multi_line(true).crlf(true).build();
                let cause = |error: regex::Error| {
                    error
                        .to_string()
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .to_owned()
                };
                Test::Text(regex.map_err(|error| {
                    format!("`text` is no regular expression ({})", cause(error))
                })?)
            }
            (None, None, Some(command), None) => {
                Test::Command(CommandPattern::new(&command).ok_or("`command` is no shell command")?)
            }
            (None, None, None, Some(path)) => Test::Path(globs(&[path])?),
            _ => return Err("It needs exactly one of `code`, `text`, `command` and `path`".into()),
        };
        let scope = if let Activation::Paths(patterns) = by_paths(fields) {
            Some(globs(&patterns)?)
        } else {
            None
        };
        Ok(Self {
            id: written.id,
            message: written
                .message
                .map_or("The rule forbids this.".into(), |message| {
                    message.trim().to_owned()
                }),
            action: written.action,
            rule: rule.to_owned(),
            line,
            base: base.to_owned(),
            scope,
            test,
            unless: written.unless.filter(|unless| !unless.is_empty()),
            examples: written.examples,
            written: item,
        })
    }

    /// Whether it has something to say about writes to `file`.
    pub(crate) fn covers(&self, file: &Path) -> bool {
        let fits = match &self.test {
            Test::Code(code) => code.language_of(file).is_some(),
            // Rules, and the bridges that copy them, have to spell out what they forbid.
            Test::Text(_) => !is_rule(file),
            Test::Command(_) => false,
            Test::Path(globs) => globs.cover(&self.base, file),
        };
        fits && file.starts_with(&self.base)
            && self
                .scope
                .as_ref()
                .is_none_or(|globs| globs.cover(&self.base, file))
    }

    /// Whether the guard's message tells the agent to run the program in the way that it just has.
    pub(crate) fn asks_for_wrapper(&self, found: &crate::command::Match) -> bool {
        let program = found.words().first().map_or("", |word| word);
        found.wrappers().any(|layer| {
            layer.gives_environment
                && self
                    .message
                    .contains(&format!("{} {program}", layer.runner))
        })
    }

    pub(crate) fn excuses(&self, text: &str) -> bool {
        self.unless
            .as_ref()
            .is_some_and(|unless| text.contains(unless))
    }

    /// Whether the two forbid the same things in the same places.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let keys = [
            "id", "code", "text", "command", "path", "language", "unless", "action",
        ];
        let [scope, other_scope] =
            [self, other].map(|guard| guard.scope.as_ref().map(|globs| &globs.patterns));
        self.base == other.base
            && scope == other_scope
            && keys
                .iter()
                .all(|key| self.written[key] == other.written[key])
    }
}

/// Where each item of the block list in `range` is written.
fn item_places(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let lines = text[range.clone()]
        .match_indices('\n')
        .map(|(at, _)| range.start + at + 1);
    let indent = |start: usize| text[start..range.end].find(|mark| mark != ' ').unwrap_or(0);
    let mut starts: Vec<_> = lines
        .filter(|start| text[start + indent(*start)..range.end].starts_with("- "))
        .collect();
    let outermost = starts.first().map(|start| indent(*start));
    starts.retain(|start| Some(indent(*start)) == outermost);
    starts.push(range.end);
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
