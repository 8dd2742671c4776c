//! Settings that Claude Code takes without a word, and that do nothing.

use std::path::Path;

use inctx_files::World;

use super::behaviour::Behaviours;
use super::settings::{MODE_KEY, Setup};
use crate::dead_settings::DeadSetting;

pub(super) fn find(world: &World) -> Vec<DeadSetting> {
    let setup = Setup::read(world, Behaviours::NEWEST);
    let mut dead = Vec::new();
    for (pattern, layer) in setup.all.merged("/claudeMdExcludes") {
        if !pattern.starts_with(['/', '*', '{', '~', '!']) && !Path::new(pattern).is_absolute() {
            let why = format!(
                "`{pattern}` under `claudeMdExcludes` excludes nothing: it is matched against absolute paths."
            );
            dead.push(DeadSetting::new(
                layer,
                pattern,
                why,
                format!("Write `**/{}`.", pattern.trim_start_matches("./")),
            ));
        }
    }
    for (_, layer) in setup.all.each(MODE_KEY) {
        if !layer.path().starts_with(&setup.user_folder)
            && !layer.path().starts_with(&setup.managed_folder)
        {
            let why = "Claude Code ignores `instructionFiles` in a project's settings.".to_owned();
            dead.push(DeadSetting::new(
                layer,
                "instructionFiles",
                why,
                "Set it in ~/.claude/settings.json.",
            ));
        }
    }
    dead
}
