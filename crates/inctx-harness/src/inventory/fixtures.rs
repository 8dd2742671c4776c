//! The folders whose instruction files are test data or templates, and so are no rules of this project.

use std::path::{Path, PathBuf};

use inctx_files::globs::{Dialect, Globs};
use inctx_files::{World, paths};

use crate::config::Config;

/// A folder holds such files if its name, in small letters and without outer underscores, is one of these.
const NAMES: &[&str] = &[
    "fixture",
    "fixtures",
    "testdata",
    "test-data",
    "test_data",
    "snapshots",
    "golden",
    "template",
    "templates",
    "scaffold",
    "scaffolds",
    "boilerplate",
];
/// The same holds for `test-fixtures`, `templates-experimental` and their like.
const ENDINGS: &[&str] = &["-fixtures", "_fixtures", "-templates", "_templates"];
const BEGINNINGS: &[&str] = &["fixtures-", "templates-", "{{"];

#[derive(Clone, Default)]
pub struct Fixtures {
    /// Someone who works inside such a folder means its files, so only the folders below this one count.
    top: PathBuf,
    root: PathBuf,
    /// The globs under `fixtures` in `inctx.toml`, and those among them that start with `!`.
    listed: Option<Globs>,
    excepted: Option<Globs>,
}

impl Fixtures {
    pub fn of(world: &World) -> Self {
        let mut listed = Vec::new();
        let mut excepted = Vec::new();
        for pattern in Config::read(world).fixtures {
            match pattern.strip_prefix('!') {
                Some(exception) => excepted.push(exception.to_owned()),
                None => listed.push(pattern),
            }
        }
        let globs = |patterns: &[String]| {
            if patterns.is_empty() {
                None
            } else {
                Globs::new(patterns, Dialect::Evident).ok()
            }
        };
        Self {
            top: world.cwd.clone(),
            root: world.root().to_owned(),
            listed: globs(&listed),
            excepted: globs(&excepted),
        }
    }

    /// Whether the instruction file at `path` is a fixture or part of a template.
    pub fn hold(&self, path: &Path) -> bool {
        let covers = |globs: &Option<Globs>| {
            globs
                .as_ref()
                .is_some_and(|globs| globs.cover(&self.root, path))
        };
        if covers(&self.excepted) {
            return false;
        }
        if covers(&self.listed) {
            return true;
        }
        let Ok(below) = paths::parent(path).strip_prefix(&self.top) else {
            return false;
        };
        // A rule or a skill may well be about templates, so names inside a harness's folder say nothing.
        let folders = below
            .iter()
            .map(|name| name.to_string_lossy())
            .take_while(|name| !name.starts_with('.'));
        folders.into_iter().any(|name| is_fixture_name(&name))
    }
}

fn is_fixture_name(name: &str) -> bool {
    let name = name.trim_matches('_').to_lowercase();
    NAMES.contains(&name.as_str())
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || BEGINNINGS
            .iter()
            .any(|beginning| name.starts_with(beginning))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_tells_a_fixture() {
        let fixtures = Fixtures {
            top: "/templates/repo".into(),
            ..Fixtures::default()
        };
        let table = [
            ("test/fixtures/bad/AGENTS.md", true),
            ("src/__fixtures__/AGENTS.md", true),
            ("cli/templates-experimental/web/.claude/rules/a.md", true),
            ("{{cookiecutter.name}}/AGENTS.md", true),
            ("AGENTS.md", false),
            ("tests/AGENTS.md", false),
            ("packages/template-engine/AGENTS.md", false),
            (".agents/skills/templates/SKILL.md", false),
        ];
        for (name, expected) in table {
            assert_eq!(fixtures.hold(&fixtures.top.join(name)), expected, "{name}");
        }
    }
}
