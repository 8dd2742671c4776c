//! The optional `inctx.toml`, and settings files for those outside this crate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_files::{Document, World, paths};
use serde::Deserialize;
use serde_json::Value;

use crate::Selected;
use crate::common::settings::Layer;
pub use crate::common::settings::{Format, parse};

pub const FILE_NAME: &str = "inctx.toml";

#[derive(Debug, Default)]
pub struct Config {
    pub path: Option<PathBuf>,
    /// The harnesses that the team uses.
    pub harnesses: Vec<Selected>,
    /// Why that may not be all that are listed.
    pub mistake_in_harnesses: Option<String>,
    /// Globs for the folders whose instruction files are test data or templates.
    pub fixtures: Vec<String>,
    /// The `[check]` table, which that command reads.
    pub check: Option<Value>,
    pub hook: HookOptions,
    pub dream: DreamOptions,
    pub guards: GuardOptions,
}

/// The `[guards]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardOptions {
    /// These are the team's own programs that run the rest of their line, each as one or more words.
    pub runners: Vec<String>,
}

/// The `[dream]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DreamOptions {
    /// What matters to the team, for the model.
    pub focus: Vec<String>,
    /// A proposal that has one of these phrases is left out.
    pub ignore: Vec<String>,
}

/// The `[hook]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookOptions {
    pub deliver: Deliver,
}

/// When the rules for a write arrive, if the model does not have them yet.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deliver {
    #[default]
    BeforeWrite,
    AfterWrite,
}

impl Config {
    /// The nearest one from the working folder up to the repository's root. What is wrong in it is noted and left out.
    pub fn read(world: &World) -> Self {
        let mut candidates = paths::down(world.root(), &world.cwd)
            .into_iter()
            .rev()
            .map(|folder| folder.join(FILE_NAME));
        let Some(path) = candidates.find(|path| world.holds_file(path)) else {
            return Self::default();
        };
        let (mut harnesses, mut check, mut hook) = (Vec::new(), None, HookOptions::default());
        let (mut dream, mut mistakes) = (DreamOptions::default(), Vec::new());
        let mut fixtures = Vec::new();
        let mut guards = GuardOptions::default();
        let fields = Layer::read(world, &path, Format::Toml)
            .and_then(|layer| layer.value.as_object().cloned());
        for (key, value) in fields.unwrap_or_default() {
            match (key.as_str(), Vec::<String>::deserialize(&value)) {
                ("check", _) => check = Some(value),
                ("hook", _) => match HookOptions::deserialize(value) {
                    Ok(options) => hook = options,
                    Err(error) => world
                        .diagnostics
                        .fault(&path, format!("`[hook]` has a mistake: {error}.")),
                },
                ("dream", _) => match DreamOptions::deserialize(value) {
                    Ok(options) => dream = options,
                    Err(error) => world
                        .diagnostics
                        .fault(&path, format!("`[dream]` has a mistake: {error}.")),
                },
                ("guards", _) => match GuardOptions::deserialize(value) {
                    Ok(options) => guards = options,
                    Err(error) => world
                        .diagnostics
                        .fault(&path, format!("`[guards]` has a mistake: {error}.")),
                },
                ("fixtures", Ok(globs)) => fixtures = globs,
                ("fixtures", Err(_)) => world
                    .diagnostics
                    .fault(&path, "`fixtures` must be a list of globs."),
                ("harnesses", Ok(names)) => {
                    let selected = |name: &String| {
                        name.parse()
                            .inspect_err(|error| mistakes.push(format!("{error}")))
                            .ok()
                    };
                    harnesses.extend(names.iter().filter_map(selected));
                }
                ("harnesses", Err(_)) => {
                    mistakes.push("`harnesses` must be a list of names, such as [\"codex\"]".into())
                }
                _ => world.diagnostics.fault(
                    &path,
                    format!("`{key}` is not a setting of this version of inctx."),
                ),
            }
        }
        mistakes
            .iter()
            .for_each(|mistake| world.diagnostics.fault(&path, format!("{mistake}.")));
        Self {
            path: Some(path),
            harnesses,
            mistake_in_harnesses: mistakes.pop(),
            fixtures,
            check,
            hook,
            dream,
            guards,
        }
    }
}

/// A harness's settings file and what it holds, unless it is absent or does not parse.
pub fn read_settings(world: &World, path: &Path, format: Format) -> Option<(Arc<Document>, Value)> {
    Layer::read(world, path, format).map(|layer| (layer.document, layer.value))
}
