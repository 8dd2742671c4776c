//! The optional `inctx.toml`.

use std::path::PathBuf;

use inctx_core::internal::{World, paths};

use crate::Selected;
use crate::common::settings::{Format, Layer};

pub const FILE_NAME: &str = "inctx.toml";

#[derive(Debug, Default)]
pub struct Config {
    pub path: Option<PathBuf>,
    /// The harnesses that the team uses.
    pub harnesses: Vec<Selected>,
}

impl Config {
    /// The nearest one from the working folder up to the repository's root. What is wrong in it is noted and left out.
    pub fn read(world: &World) -> Self {
        let mut candidates =
            paths::down(world.root(), &world.cwd).into_iter().rev().map(|folder| folder.join(FILE_NAME));
        let Some(path) = candidates.find(|path| world.holds_file(path)) else { return Self::default() };
        let mut harnesses = Vec::new();
        let fields = Layer::read(world, &path, Format::Toml).and_then(|layer| layer.value.as_object().cloned());
        for (key, value) in fields.unwrap_or_default() {
            match (key.as_str(), serde_json::from_value::<Vec<String>>(value)) {
                ("harnesses", Ok(names)) => {
                    let selected =
                        |name: &String| name.parse().inspect_err(|error| world.note(&path, format!("{error}."))).ok();
                    harnesses.extend(names.iter().filter_map(selected));
                }
                ("harnesses", Err(_)) => world.note(&path, "`harnesses` must be a list of names, such as [\"codex\"]."),
                _ => world.note(&path, format!("`{key}` is not a setting of this version of inctx.")),
            }
        }
        Self { path: Some(path), harnesses }
    }
}
