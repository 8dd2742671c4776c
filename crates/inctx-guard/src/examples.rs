//! Tests a guard against its own examples, and whether its patterns compile.

use std::path::Path;

use inctx_actions::Tool;
use inctx_files::World;
use inctx_files::globs::expand_braces;

use crate::activity::Activity;
use crate::code::{Code, Language};
use crate::content::Source;
use crate::engine::{Call, Engine, Mode};
use crate::guard::{Fault, Guard, Trigger};
use crate::set::Guards;
use crate::written::Example;

impl Guard {
    /// Returns the languages in which `code` is valid, among those that the guard's globs name, or else among all.
    fn languages(&self, code: &Code) -> Vec<Language> {
        let globs = self
            .scope
            .as_ref()
            .and_then(|globs| expand_braces(&globs.patterns).ok());
        let named: Option<Vec<_>> = globs.and_then(|all| {
            all.iter()
                .map(|glob| Language::of(Path::new(glob)))
                .collect()
        });
        let mut languages = named.unwrap_or(Language::ALL.to_vec());
        languages.retain(|language| code.is_for(*language));
        languages
    }

    pub fn syntax_fault(&self) -> Option<Fault> {
        let fault =
            |why: &str| Some(self.fault(format!("The guard `{}` does not run. {why}.", self.id)));
        let mut expressions: Vec<_> = self
            .require
            .iter()
            .flat_map(|requirement| requirement.expressions())
            .collect();
        match &self.trigger {
            Trigger::Code(codes) => {
                for code in codes {
                    if self
                        .languages(code)
                        .into_iter()
                        .all(|language| code.patterns(language).is_empty())
                    {
                        return fault(
                            "`code` is not one piece of code in any language that it is for",
                        );
                    }
                }
            }
            Trigger::Text(own) => expressions.extend(own),
            _ => {}
        }
        let key = if matches!(self.trigger, Trigger::Text(_)) {
            "`text`"
        } else {
            "A value under `require`"
        };
        let cause = expressions
            .iter()
            .find_map(|expression| expression.regex().err())?;
        fault(&format!("{key} is no regular expression ({cause})"))
    }
}

/// Returns the examples that come out wrong. `alone` holds only `guard`.
pub(crate) fn failures(world: &World, guard: &Guard, alone: &Guards) -> Vec<Fault> {
    let trial = |language| Trial {
        world,
        guard,
        alone,
        language,
    };
    if guard.syntax_fault().is_some() {
        return Vec::new();
    }
    let Trigger::Code(codes) = &guard.trigger else {
        return trial(None).failures();
    };
    let mut languages = Vec::new();
    for code in codes {
        languages.extend(
            guard
                .languages(code)
                .into_iter()
                .filter(|language| !code.patterns(*language).is_empty()),
        );
    }
    // The language that suits the examples best decides. In one where the pattern finds nothing, all would be allowed.
    let rank = |trial: &Trial| {
        let finds_nothing = !guard
            .examples
            .block
            .iter()
            .any(|example| trial.blocks(example) == Ok(true));
        (finds_nothing, trial.failures().len())
    };
    let best = languages
        .into_iter()
        .map(|language| trial(Some(language)))
        .min_by_key(rank);
    best.map(|trial| trial.failures()).unwrap_or_default()
}

struct Trial<'a> {
    world: &'a World,
    guard: &'a Guard,
    alone: &'a Guards,
    language: Option<Language>,
}

impl Trial<'_> {
    fn failures(&self) -> Vec<Fault> {
        let examples = &self.guard.examples;
        let mut faults = Vec::new();
        for (list, must_block) in [(&examples.block, true), (&examples.allow, false)] {
            for example in list {
                let verb = match self.blocks(example) {
                    Ok(blocks) if blocks == must_block => continue,
                    Ok(true) => "blocks".to_owned(),
                    Ok(false) => "lets through".to_owned(),
                    Err(step) => format!(
                        "has `{step}`, which does not start with `run`, `read`, `write` or `create`, in"
                    ),
                };
                faults.push(self.guard.fault(format!(
                    "The guard `{}` {verb} its example `{}`.",
                    self.guard.id,
                    example.text()
                )));
            }
        }
        faults
    }

    /// Returns the step that is not understood, if there is one.
    fn blocks(&self, example: &Example) -> Result<bool, String> {
        let steps = match (example, &self.guard.trigger) {
            (Example::Steps(steps), _) => steps.clone(),
            (Example::One(text), Trigger::Command(_)) => vec![format!("run {text}")],
            (Example::One(text), Trigger::Path(_)) => vec![format!("create {text}")],
            (Example::One(text), Trigger::Read(_)) => vec![format!("read {text}")],
            (Example::One(text), _) => {
                return Ok(!Source::new(text, self.language)
                    .matches(self.guard)
                    .is_empty());
            }
        };
        let mut activity = Activity::default();
        let mut engine = Engine {
            world: self.world,
            guards: self.alone,
            activity: &mut activity,
            mode: Mode::Example,
        };
        for step in steps.iter().filter(|step| *step != "finish") {
            let tool = tool_of(step).ok_or_else(|| step.clone())?;
            let call = Call::new(self.world, &self.guard.base, &tool, &[]);
            if !engine.before(&call).violations.is_empty() {
                return Ok(true);
            }
            engine.after(&call, false);
        }
        Ok(!engine.finish().violations.is_empty())
    }
}

/// Reads a step such as `run pnpm test`. After `write PATH` or `create PATH`, further lines are the file's text.
pub(crate) fn tool_of(step: &str) -> Option<Tool> {
    let (verb, rest) = step.split_once(' ')?;
    let (path, text) = rest.split_once('\n').unwrap_or((rest, ""));
    let path = path.trim().to_owned();
    Some(match verb {
        "run" => Tool::Shell {
            script: rest.to_owned(),
            folder: None,
        },
        "read" => Tool::Read {
            path,
            is_whole: true,
        },
        "create" => Tool::Write {
            path,
            text: Some(text.to_owned()),
        },
        "write" => {
            let replacement = inctx_actions::Replacement {
                old: "\0".into(),
                new: text.to_owned(),
                is_for_all: false,
            };
            Tool::Edit {
                path,
                replacements: vec![replacement],
            }
        }
        _ => return None,
    })
}
