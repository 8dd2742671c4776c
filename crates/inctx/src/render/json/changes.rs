//! Changes to files, and the conflicts that stop them.

use inctx_edit::{Change, Conflict};
use inctx_files::World;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::path;
use crate::render::changes::action;

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChangeJson {
    path: String,
    /// The action is `create`, `update` or `remove`.
    action: &'static str,
    diff: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ConflictJson {
    path: String,
    why: String,
    diff: String,
}

impl ChangeJson {
    pub(crate) fn new(world: &World, change: &Change) -> Self {
        Self {
            path: path(&change.path),
            action: action(change),
            diff: change.diff(&world.show(&change.path)),
        }
    }
}

impl ConflictJson {
    pub(crate) fn new(world: &World, Conflict { change, why }: &Conflict) -> Self {
        Self {
            path: path(&change.path),
            why: why.to_string(),
            diff: change.diff(&world.show(&change.path)),
        }
    }
}
