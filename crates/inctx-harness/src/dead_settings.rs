//! Entries of a harness's settings that are meant to bring or keep out instructions, and do nothing.

use std::path::{Path, PathBuf};

use inctx_files::World;

use crate::common::settings::{Layer, Settings, texts};
use crate::conventions::usual_names;
use crate::inventory::is_ignored;

pub struct DeadSetting {
    /// The settings file.
    pub path: PathBuf,
    pub line: Option<usize>,
    pub why: String,
    pub fix: String,
    /// Whether it evidently means a file that exists, so that the harness loses that file.
    pub is_loss: bool,
    /// The entry does bring something after all if any folder of the repository has a file of this name.
    pub unless_found: Option<String>,
}

impl DeadSetting {
    pub(crate) fn new(layer: &Layer, entry: &str, why: String, fix: impl Into<String>) -> Self {
        let file = &layer.document;
        let place = file
            .text
            .find(&format!("\"{entry}\""))
            .or_else(|| file.text.find(entry));
        let line = place.map(|place| file.line_at(place));
        Self {
            path: file.real.clone(),
            line,
            why,
            fix: fix.into(),
            is_loss: false,
            unless_found: None,
        }
    }

    pub(crate) fn matching_nothing(layer: &Layer, key: &str, entry: &str) -> Self {
        let why = format!("`{entry}` under `{key}` brings nothing: no file matches it.");
        Self::new(layer, entry, why, "Correct the entry, or remove it.")
    }
}

/// Whether it says anything that there is nothing at `path`. A file that git ignores is optional, and `check` hides
/// what lies outside the repository, the home folder included.
pub(crate) fn should_exist(world: &World, path: &Path) -> bool {
    if path.starts_with(world.root()) {
        !is_ignored(world, path)
    } else {
        world.is_folder(&world.home)
    }
}

fn key_name(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}

/// Returns the entries at `pointer` that name no file or folder. Relative ones start at `base`, or else beside
/// their settings file.
pub(crate) fn missing_paths(
    world: &World,
    settings: &Settings,
    pointer: &str,
    base: Option<&Path>,
) -> Vec<DeadSetting> {
    let mut dead = Vec::new();
    for (entry, layer) in settings.merged(pointer) {
        let path = world.expand(base.or(layer.path().parent()).unwrap_or(&world.cwd), entry);
        let is_pattern = entry.contains(['*', '?', '{', '$']) || entry.starts_with(['!', '+', '-']);
        // A user's entry that starts at the working folder is for whichever projects have that path.
        let is_for_any_project =
            path.starts_with(world.root()) && !layer.path().starts_with(world.root());
        if !is_pattern && !is_for_any_project && !world.exists(&path) && should_exist(world, &path)
        {
            dead.push(DeadSetting::matching_nothing(
                layer,
                &key_name(pointer),
                entry,
            ));
        }
    }
    dead
}

/// Returns the names of instruction files at `pointer`, in the project's own settings, that no file at the root has.
pub(crate) fn unused_names(world: &World, settings: &Settings, pointer: &str) -> Vec<DeadSetting> {
    let mut dead = Vec::new();
    let Some((names, layer)) = settings.last(pointer) else {
        return dead;
    };
    if !layer.path().starts_with(world.root()) {
        return dead;
    }
    for name in texts(names) {
        let path = world.root().join(name);
        // People list the usual names in case such a file is added later.
        let is_usual = usual_names().any(|usual| usual == name) || name.contains(".local.");
        if !is_usual && !world.exists(&path) && should_exist(world, &path) {
            let setting = DeadSetting::matching_nothing(layer, &key_name(pointer), name);
            dead.push(DeadSetting {
                unless_found: Some(name.to_owned()),
                ..setting
            });
        }
    }
    dead
}
