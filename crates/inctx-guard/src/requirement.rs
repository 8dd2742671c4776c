//! `require`: what must be true of the action itself.

use std::cell::OnceCell;
use std::path::Path;

use inctx_files::globs::Globs;
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{Extractor, Literal};

use crate::command::Match;
use crate::content::{Change, ChangeKind};
use crate::named_texts::{NamedText, ReadFile};
use crate::path_pattern::globs;
use crate::step::alternatives;
use crate::written::WrittenRequirement;

/// A regular expression that is compiled when it is first needed, since a hook call needs few of them.
pub(crate) struct Expression {
    pub source: String,
    /// Whether `^` and `$` match at each line.
    is_for_lines: bool,
    /// Each match starts with one of these, if there are few enough to list.
    starts: OnceCell<Option<Vec<String>>>,
    compiled: OnceCell<Result<Regex, String>>,
}

impl Expression {
    pub(crate) fn new(source: String, is_for_lines: bool) -> Self {
        Self {
            source,
            is_for_lines,
            starts: OnceCell::new(),
            compiled: OnceCell::new(),
        }
    }

    /// Whether `text` has one of the literal starts of a match. That is far quicker to tell than to compile it.
    pub(crate) fn may_be_in(&self, text: &str) -> bool {
        if self.compiled.get().is_some() {
            return true;
        }
        let find = || {
            let parsed = regex_syntax::parse(&self.source).ok()?;
            let starts = Extractor::new().limit_total(16).extract(&parsed);
            // A start may end in the middle of a character.
            let whole = |start: &Literal| {
                start
                    .as_bytes()
                    .utf8_chunks()
                    .next()
                    .map_or("", |chunk| chunk.valid())
                    .to_owned()
            };
            Some(starts.literals()?.iter().map(whole).collect())
        };
        let starts = self.starts.get_or_init(find).as_ref();
        starts.is_none_or(|starts| starts.iter().any(|start| text.contains(start)))
    }

    pub(crate) fn regex(&self) -> Result<&Regex, &String> {
        let compile = || {
            let built = RegexBuilder::new(&self.source)
                .multi_line(self.is_for_lines)
                .crlf(true)
                .build();
            built.map_err(|error| {
                error
                    .to_string()
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .to_owned()
            })
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

impl AsRef<str> for Expression {
    fn as_ref(&self) -> &str {
        &self.source
    }
}

/// All of its conditions must hold.
pub(crate) struct Requirement {
    conditions: Vec<Condition>,
}

/// Each list holds if any one of its items does.
enum Condition {
    Option(Vec<String>),
    Operand(Vec<String>),
    Wrapper(Vec<String>),
    Named(NamedText, Vec<Expression>),
    Text(Vec<Expression>),
    Path(Box<Globs>),
    Not(Requirement),
}

/// The action that a requirement is tested on.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Command(&'a Match<'a>, ReadFile<'a>),
    /// The globs start at `base`.
    Write {
        change: &'a Change,
        base: &'a Path,
    },
}

impl Requirement {
    pub(crate) fn new(written: WrittenRequirement) -> Result<Self, String> {
        let expressions = |sources: Vec<String>, is_for_lines| {
            sources
                .into_iter()
                .map(|source| Expression::new(source, is_for_lines))
                .collect()
        };
        let mut conditions = vec![
            Condition::Option(written.option.0),
            Condition::Operand(written.operand.0),
            Condition::Wrapper(written.wrapper.0),
            Condition::Named(NamedText::Message, expressions(written.message.0, false)),
            Condition::Named(NamedText::Subject, expressions(written.subject.0, false)),
            Condition::Named(NamedText::Branch, expressions(written.branch.0, false)),
            Condition::Named(NamedText::Title, expressions(written.title.0, false)),
            Condition::Named(NamedText::Body, expressions(written.body.0, true)),
            Condition::Text(expressions(written.text.0, true)),
        ];
        conditions.retain(|condition| !condition.is_empty());
        conditions.extend(globs(&written.path.0)?.map(Box::new).map(Condition::Path));
        if let Some(opposite) = written.not {
            conditions.push(Condition::Not(Self::new(*opposite)?));
        }
        if conditions.is_empty() {
            return Err("`require` is empty".into());
        }
        Ok(Self { conditions })
    }

    /// Returns its conditions, with those under `not`.
    fn leaves(&self) -> Vec<&Condition> {
        let mut leaves = Vec::new();
        for condition in &self.conditions {
            match condition {
                Condition::Not(opposite) => leaves.extend(opposite.leaves()),
                leaf => leaves.push(leaf),
            }
        }
        leaves
    }

    /// Whether all of it is about a written file, for a guard on writes, or else about a command.
    pub(crate) fn suits(&self, is_for_writes: bool) -> bool {
        let is_about_files =
            |condition: &Condition| matches!(condition, Condition::Text(_) | Condition::Path(_));
        self.leaves()
            .into_iter()
            .all(|condition| is_about_files(condition) == is_for_writes)
    }

    pub(crate) fn is_about_branches(&self) -> bool {
        self.leaves()
            .iter()
            .all(|condition| matches!(condition, Condition::Named(NamedText::Branch, _)))
    }

    pub(crate) fn is_about_messages(&self) -> bool {
        self.leaves().iter().all(|condition| {
            matches!(
                condition,
                Condition::Named(NamedText::Message | NamedText::Subject, _)
            )
        })
    }

    pub(crate) fn expressions(&self) -> Vec<&Expression> {
        let mut all = Vec::new();
        for condition in self.leaves() {
            if let Condition::Named(_, expressions) | Condition::Text(expressions) = condition {
                all.extend(expressions);
            }
        }
        all
    }

    /// Returns none where the action does not show whether it holds. Such an action is let through.
    pub(crate) fn holds(&self, subject: Subject) -> Option<bool> {
        let mut result = Some(true);
        for condition in &self.conditions {
            match condition.holds(subject) {
                Some(false) => return Some(false),
                Some(true) => {}
                None => result = None,
            }
        }
        result
    }

    pub(crate) fn words(&self, verb: &str) -> String {
        let parts: Vec<_> = self
            .conditions
            .iter()
            .map(|condition| condition.words(verb))
            .collect();
        parts.join(", and ")
    }
}

fn any_matches(expressions: &[Expression], text: &str) -> Option<bool> {
    for expression in expressions {
        if expression.regex().ok()?.is_match(text) {
            return Some(true);
        }
    }
    Some(false)
}

impl Condition {
    fn is_empty(&self) -> bool {
        match self {
            Self::Option(items) | Self::Operand(items) | Self::Wrapper(items) => items.is_empty(),
            Self::Named(_, expressions) | Self::Text(expressions) => expressions.is_empty(),
            Self::Path(_) | Self::Not(_) => false,
        }
    }

    fn holds(&self, subject: Subject) -> Option<bool> {
        match (self, subject) {
            (Self::Not(opposite), _) => opposite.holds(subject).map(|holds| !holds),
            (Self::Option(options), Subject::Command(found, _)) => {
                let is_given = options.iter().any(|option| found.has_option(option));
                (is_given || !found.may_hide_options()).then_some(is_given)
            }
            (Self::Operand(operands), Subject::Command(found, _)) => Some(
                operands
                    .iter()
                    .any(|operand| found.has_further_operand(operand)),
            ),
            (Self::Wrapper(wrappers), Subject::Command(found, _)) => {
                let is_given = wrappers.iter().any(|wrapper| found.is_behind(wrapper));
                // In `docker exec app sh -c '...'` the wrapper stands before the shell, and not before this command.
                let is_in_inner_script = found.command.is_elsewhere && found.start == 0;
                (is_given || !is_in_inner_script).then_some(is_given)
            }
            (Self::Named(named, expressions), Subject::Command(found, read_file)) => {
                any_matches(expressions, &named.given_by(found.command, read_file)?)
            }
            (Self::Text(expressions), Subject::Write { change, .. }) => {
                let holds = any_matches(expressions, change.after.as_deref()?)?;
                // An edit is not to blame for what the file lacked or had before.
                let is_new = change.kind == ChangeKind::Created
                    || any_matches(expressions, &change.before)? != holds;
                is_new.then_some(holds)
            }
            (Self::Path(globs), Subject::Write { change, base }) => {
                (change.kind == ChangeKind::Created).then(|| globs.cover(base, &change.path))
            }
            _ => None,
        }
    }

    /// `verb` is "must" or "must not".
    fn words(&self, verb: &str) -> String {
        match self {
            Self::Option(options) => format!("it {verb} have the option {}", alternatives(options)),
            Self::Operand(operands) if operands == &["*"] => {
                format!("it {verb} name what it is to work on")
            }
            Self::Operand(operands) => format!("it {verb} name {}", alternatives(operands)),
            Self::Wrapper(wrappers) => format!("it {verb} run through {}", alternatives(wrappers)),
            Self::Named(named, expressions) => format!(
                "{} {verb} match {}",
                named.noun(),
                alternatives(expressions)
            ),
            Self::Text(expressions) => {
                format!("the file's text {verb} match {}", alternatives(expressions))
            }
            Self::Path(globs) => format!(
                "a new file's path {verb} match {}",
                alternatives(&globs.patterns)
            ),
            Self::Not(opposite) => opposite.words(if verb == "must" { "must not" } else { "must" }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_turns_down_only_texts_that_cannot_match() {
        let table = [
            (r"\bsk_live_\w+", "a sk_live_1", true),
            (r"\bsk_live_\w+", "a sk_test_1", false),
            ("(?i)todo|fixme", "// FixMe", true),
            ("(?i)straße", "STRAẞE", true),
            (r"^\s*import", "  import a", true),
            ("a?b*", "", true),
            (&"密钥".repeat(40), &"密钥".repeat(40), true),
            ("密钥", "支付", false),
        ];
        for (source, text, expected) in table {
            let expression = Expression::new(source.to_owned(), true);
            assert_eq!(expression.may_be_in(text), expected, "{source}");
            assert_eq!(expression.regex().unwrap().is_match(text), expected);
        }
    }
}
