//! Tests a guard against its own examples.

use std::path::Path;

use inctx_files::globs::expand_braces;

use crate::code::Language;
use crate::guard::{Fault, Guard, Test};
use crate::judge::{self, Change, Source};
use inctx_actions::shell;

impl Guard {
    /// The languages that its code may be in: those that its globs name, or else all.
    fn languages(&self) -> Vec<Language> {
        let Test::Code(code) = &self.test else {
            return Vec::new();
        };
        let patterns = self
            .scope
            .as_ref()
            .and_then(|globs| expand_braces(&globs.patterns).ok());
        let named: Option<Vec<_>> = patterns.and_then(|all| {
            all.iter()
                .map(|glob| Language::of(Path::new(glob)))
                .collect()
        });
        named
            .unwrap_or(Language::ALL.to_vec())
            .into_iter()
            .filter(|language| code.is_for(*language))
            .collect()
    }

    fn fault(&self, message: String) -> Fault {
        Fault {
            rule: self.rule.clone(),
            line: self.line,
            message,
        }
    }

    /// Set if its pattern is code in none of its languages. That costs a parser, so loading does not find it out.
    pub(crate) fn syntax_fault(&self) -> Option<Fault> {
        let Test::Code(code) = &self.test else {
            return None;
        };
        let why = "`code` is not one piece of code in any language that it is for.";
        let parses = self
            .languages()
            .into_iter()
            .any(|language| !code.patterns(language).is_empty());
        (!parses).then(|| self.fault(format!("The guard `{}` does not run. {why}", self.id)))
    }

    fn blocks(&self, example: &str, language: Option<Language>) -> bool {
        match self.test {
            Test::Command(_) => {
                judge::script(self, &shell::parse(example).iter().collect::<Vec<_>>()).is_some()
            }
            Test::Path(_) => {
                let change = Change {
                    path: self.base.join(example),
                    before: String::new(),
                    after: None,
                };
                !judge::change([self].into_iter(), &change).is_empty()
            }
            _ => !Source::new(example, language).matches(self).is_empty(),
        }
    }

    /// The examples that come out wrong, in the language that suits them best.
    pub(crate) fn failed_examples(&self) -> Vec<Fault> {
        let failures = |language: Option<Language>| -> Vec<Fault> {
            let passed = self
                .examples
                .block
                .iter()
                .filter(|example| !self.blocks(example, language));
            let stopped = self
                .examples
                .allow
                .iter()
                .filter(|example| self.blocks(example, language));
            let all = passed
                .map(|example| ("lets through", example))
                .chain(stopped.map(|example| ("blocks", example)));
            all.map(|(verb, example)| {
                self.fault(format!(
                    "The guard `{}` {verb} its example `{}`.",
                    self.id,
                    example.trim()
                ))
            })
            .collect()
        };
        let Test::Code(code) = &self.test else {
            return failures(None);
        };
        let usable = self
            .languages()
            .into_iter()
            .filter(|language| !code.patterns(*language).is_empty());
        // In a language where the pattern finds nothing, every example to allow would pass.
        let finds_nothing = |language| {
            !self
                .examples
                .block
                .iter()
                .any(|example| self.blocks(example, Some(language)))
        };
        let best = usable
            .min_by_key(|language| (finds_nothing(*language), failures(Some(*language)).len()));
        best.map(|language| failures(Some(language)))
            .unwrap_or_default()
    }
}
