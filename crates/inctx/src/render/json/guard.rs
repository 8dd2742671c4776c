//! What `guard` prints with `--explain`, `--off` and `--on`. Its findings are in `check.rs`.

use inctx_files::World;
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{document, path};
use crate::render::guard::Explanation;

#[derive(Serialize, JsonSchema)]
pub(super) struct GuardExplainOutput {
    actions: Vec<ActionJson>,
    guards: Vec<GuardVerdictJson>,
}

#[derive(Serialize, JsonSchema)]
struct ActionJson {
    /// The kind is `run`, `read`, `search`, `write` or `remove`.
    kind: &'static str,
    /// A command is given without its wrappers, and a file by its absolute path.
    subject: String,
    wrappers: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct GuardVerdictJson {
    id: String,
    path: String,
    line: usize,
    /// The action is `deny`, `ask`, `warn` or `allow`.
    action: &'static str,
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct GuardSwitchOutput {
    /// The id of the guard that was turned on or off.
    pub guard: String,
    pub on: bool,
}

pub(crate) fn explanation(world: &World, explanation: &Explanation) -> String {
    let actions = explanation.actions.iter().map(|action| ActionJson {
        kind: action.kind,
        subject: action.subject.clone(),
        wrappers: action.wrappers.clone(),
    });
    let guards = explanation.guards.iter().map(|guard| GuardVerdictJson {
        id: guard.id.clone(),
        path: path(&guard.path),
        line: guard.line,
        action: guard.action,
        message: guard.message.clone(),
    });
    let output = GuardExplainOutput {
        actions: actions.collect(),
        guards: guards.collect(),
    };
    document(world, output)
}
