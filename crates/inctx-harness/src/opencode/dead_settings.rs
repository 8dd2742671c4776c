//! Entries of `instructions` and `skills.paths` that bring nothing.

use std::path::Path;

use inctx_files::{World, paths};

use super::config::Config;
use super::{Flavour, files};
use crate::common::settings::Layer;
use crate::dead_settings::{DeadSetting, missing_paths, should_exist};

impl Flavour {
    pub(crate) fn dead_settings(&self, world: &World) -> Vec<DeadSetting> {
        let config = Config::read(world, self);
        let mut dead = missing_paths(world, &config.settings, "/skills/paths", Some(&world.cwd));
        for (entry, layer) in config.settings.merged("/instructions") {
            // An address is fetched, and `{env:NAME}` is filled in when the harness starts.
            let is_beyond_us =
                entry.contains("://") || entry.contains("{env:") || entry.contains("{file:");
            if !is_beyond_us && files::listed_files(world, self, layer.path(), entry).is_empty() {
                dead.extend(self.dead_entry(world, layer, entry));
            }
        }
        dead
    }

    /// Says why an entry of `instructions` matches no file, unless that is to be expected.
    fn dead_entry(&self, world: &World, layer: &Layer, entry: &str) -> Option<DeadSetting> {
        let title = self.title;
        let loss = |cause: String, fix: String| {
            let why = format!("`{entry}` under `instructions` brings nothing: {cause}.");
            Some(DeadSetting {
                is_loss: true,
                ..DeadSetting::new(layer, entry, why, fix)
            })
        };
        let path = world.expand(&world.cwd, entry);
        let is_absolute = entry.starts_with("~/") || Path::new(entry).is_absolute();
        let beside = paths::parent(layer.path());

        if world.is_folder(&path) {
            let fix = format!("Write `{}/*.md`.", entry.trim_end_matches('/'));
            return loss(format!("it is a folder, and {title} takes only files"), fix);
        }
        if is_absolute
            && !files::matching(world, layer.path(), beside, &paths::slashed(&path)).is_empty()
        {
            let cause =
                format!("in a path from `~` or `/`, {title} takes a glob only in the last part");
            return loss(
                cause,
                "List each folder by itself, as in `FOLDER/*.md`.".into(),
            );
        }
        if !is_absolute && !files::matching(world, layer.path(), beside, entry).is_empty() {
            let cause =
                format!("{title} starts it from the project's folders, not from this file's");
            return loss(
                cause,
                format!("Write `{}`.", world.show(&paths::resolve(beside, entry))),
            );
        }
        // A user's relative entry is for whichever projects have such a file.
        let is_for_any_project = !is_absolute && !layer.path().starts_with(world.root());
        if is_for_any_project || !should_exist(world, &path) {
            return None;
        }
        Some(DeadSetting::matching_nothing(layer, "instructions", entry))
    }
}
