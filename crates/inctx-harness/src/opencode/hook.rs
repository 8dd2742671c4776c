//! The hook on OpenCode and its forks: a plugin in the project.

use std::path::PathBuf;

use inctx_core::internal::World;
use inctx_edit::Wanted;
use inctx_edit::settings::Setting;
use serde_json::json;

use crate::hook::{Dialect, Habits, Mcp, Reach, Shell, relay};

pub(crate) const DIALECT: Dialect = Dialect {
    read: relay::read,
    answer: relay::answer,
    denial_room: relay::ROOM,
    habits: Habits { reloads_always: true, attaches_again: true, keeps_start_text: true, ..Habits::USUAL },
    excludes: |_, _| false,
    registration: |world, command| plugin(world, ".opencode", command),
    shell: Shell { sign: "OPENCODE", session: None },
    mcp: Mcp {
        is_in_home: false,
        file: |world| world.root().join("opencode.json"),
        settings: |program| {
            vec![Setting::value(&["mcp", "inctx"], json!({"type": "local", "command": [program, "mcp"]}))]
        },
    },
    json: crate::config::Format::Jsonc,
    reach: Reach::Team,
    consent: None,
};

pub(crate) fn plugin(world: &World, folder: &str, command: &str) -> (PathBuf, Wanted) {
    (world.root().join(folder).join("plugins/inctx.js"), relay::module(include_str!("plugin.js"), command))
}
