//! The hook on Pi: an extension in the home folder, since from a subfolder Pi skips the root's `.pi`.

use std::path::PathBuf;

use inctx_core::internal::{World, paths};
use inctx_edit::settings::Setting;

use super::Setup;
use super::bridges::home;
use crate::hook::{Consent, Dialect, Habits, Mcp, Reach, Shell, relay};

pub(super) static DIALECT: Dialect = Dialect {
    read: relay::read,
    answer: relay::answer,
    denial_room: relay::ROOM,
    habits: Habits::USUAL,
    excludes: |_, _| false,
    registration: |world, command| {
        (home(world).join("extensions/inctx.ts"), relay::module(include_str!("extension.js"), command))
    },
    shell: Shell { sign: "PI_CODING_AGENT", session: Some("PI_SESSION_ID") },
    mcp: Mcp { is_in_home: true, file: |world| home(world).join("mcp.json"), ..Mcp::USUAL },
    reach: Reach::Home,
    consent: Some(Consent {
        effect: "list this repository's skills, and run any extension in its .pi folder",
        settings,
    }),
};

fn settings(world: &World, _command: &str) -> (PathBuf, Vec<Setting>) {
    let trust = (!Setup::read(world).is_trusted).then(|| Setting::value(&[&paths::slashed(world.root())], true));
    (home(world).join("trust.json"), trust.into_iter().collect())
}
