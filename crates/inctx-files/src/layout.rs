//! Where instruction files are kept, and what their authors evidently meant by them.

use std::path::{Path, PathBuf};

use crate::frontmatter::{self, Frontmatter, Repair};
use crate::{Walk, World, paths};

/// The instruction files that any folder of a project may hold, by paths from that folder.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub files: &'static [&'static str],
    /// One person's files, which are not committed.
    pub local_files: &'static [&'static str],
    pub rules: &'static [RuleFolder],
    pub skills: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub struct RuleFolder {
    pub path: &'static str,
    pub activation: fn(&Frontmatter) -> Activation,
}

/// When a rule is meant to apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activation {
    Always,
    Paths(Vec<String>),
    /// When the model or the user asks for it.
    OnRequest,
}

/// The files of the reference rules, which are meant for every harness.
pub const STANDARD: Layout = Layout {
    files: &["AGENTS.md"],
    local_files: &["AGENTS.local.md"],
    rules: &[RuleFolder {
        path: ".agents/rules",
        activation: by_paths,
    }],
    skills: &[".agents/skills"],
};

/// A rule is scoped if it has globs under any of the keys that people use for them.
pub fn by_paths(fields: &Frontmatter) -> Activation {
    let patterns = ["paths", "applyTo", "globs"]
        .iter()
        .map(|key| fields.list(key))
        .find(|list| !list.is_empty());
    // Several globs in one text are sometimes parted by spaces alone.
    let parted = |pattern: &String| -> Vec<String> {
        let several = pattern
            .split_whitespace()
            .all(|word| word.contains('*') && !word.contains(['{', '}']));
        if several {
            pattern.split_whitespace().map(with_braces).collect()
        } else {
            vec![with_braces(pattern)]
        }
    };
    match patterns {
        Some(patterns) if patterns != ["**"] => {
            Activation::Paths(patterns.iter().flat_map(parted).collect())
        }
        _ => Activation::Always,
    }
}

/// `pattern` with each extended choice, `+(a|b)` or `@(a|b)`, as `{a,b}`.
fn with_braces(pattern: &str) -> String {
    let rewrite = |part: &str| {
        let (before, choices) = part
            .strip_suffix(')')?
            .rsplit_once('(')
            .filter(|(_, choices)| choices.contains('|'))?;
        Some(format!(
            "{}{{{}}}",
            before.strip_suffix(['+', '@'])?,
            choices.replace('|', ",")
        ))
    };
    pattern
        .split_inclusive(')')
        .map(|part| rewrite(part).unwrap_or_else(|| part.to_owned()))
        .collect()
}

#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    pub kind: FoundKind,
    pub activation: Activation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoundKind {
    File,
    Local,
    Rule,
    Skill,
}

impl Layout {
    pub const NONE: Self = Self {
        files: &[],
        local_files: &[],
        rules: &[],
        skills: &[],
    };

    /// Every path that the layout names.
    pub fn paths(&self) -> impl Iterator<Item = &'static str> {
        let named = self
            .files
            .iter()
            .chain(self.local_files)
            .chain(self.skills)
            .copied();
        named.chain(self.rules.iter().map(|folder| folder.path))
    }

    /// Whether `path` is one of those, or lies in one, in any folder.
    pub fn holds(&self, path: &Path) -> bool {
        self.paths()
            .any(|known| path.ancestors().any(|above| above.ends_with(known)))
    }

    /// The instruction files that `folder` holds: plain files, rules, local files, skills.
    pub fn find(&self, world: &World, folder: &Path) -> Vec<Found> {
        let mut found = Vec::new();
        let named = |names: &[&str], kind, found: &mut Vec<Found>| {
            let present = names
                .iter()
                .map(|name| folder.join(name))
                .filter(|path| world.holds_file(path));
            found.extend(present.map(|path| Found {
                path,
                kind,
                activation: Activation::Always,
            }));
        };
        let activation = |path: &Path, of: fn(&Frontmatter) -> Activation| {
            let Some(rule) = world.read(path) else {
                return Activation::Always;
            };
            match Frontmatter::parse(&rule, Repair::Everything) {
                Ok(fields) => of(&fields),
                Err(error) => {
                    if matches!(error, frontmatter::Error::Invalid(_)) {
                        world
                            .diagnostics
                            .fault(path, format!("{error}, so inctx takes it to have none."));
                    }
                    of(&Frontmatter::empty(&rule))
                }
            }
        };
        named(self.files, FoundKind::File, &mut found);
        for rules in self.rules {
            for path in world.files_under(&folder.join(rules.path), Walk::ALL) {
                let name = paths::name(&path);
                // A harness's own folder may hold a rule with the wrong ending; that is a loss worth showing.
                let is_rule = name.ends_with(".md")
                    || (name.ends_with(".mdc") && rules.path != STANDARD.rules[0].path);
                if is_rule && (name != "README.md" || rules.path == STANDARD.rules[0].path) {
                    found.push(Found {
                        activation: activation(&path, rules.activation),
                        path,
                        kind: FoundKind::Rule,
                    });
                }
            }
        }
        named(self.local_files, FoundKind::Local, &mut found);
        for skills in self.skills {
            let mut files = world.files_under(
                &folder.join(skills),
                Walk {
                    depth: 6,
                    hidden: false,
                },
            );
            files.retain(|path| paths::name(path).eq_ignore_ascii_case("SKILL.md"));
            // A `SKILL.md` inside another skill is one of that skill's further files.
            let inner = |path: &Path| {
                let mut above = path
                    .ancestors()
                    .skip(2)
                    .take_while(|above| !above.ends_with(skills));
                above.any(|above| world.is_file(&above.join("SKILL.md")))
            };
            for path in files.into_iter().filter(|path| !inner(path)) {
                found.push(Found {
                    activation: activation(&path, skill_activation),
                    path,
                    kind: FoundKind::Skill,
                });
            }
        }
        found.retain(|found| !world.is_bridge(&found.path));
        found
    }
}

fn skill_activation(fields: &Frontmatter) -> Activation {
    if fields.is_true("disable-model-invocation") {
        Activation::OnRequest
    } else {
        by_paths(fields)
    }
}
