//! What `sync` prints.

use inctx_check::sync::Report;
use inctx_edit::Change;
use inctx_files::World;
use inctx_harness::Selected;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::{ChangeJson, ConflictJson};
use super::common::{document, path};
use crate::render::sync::{Mode, purpose};
use crate::render::words::name_of;

#[derive(Serialize, JsonSchema)]
pub(super) struct SyncOutput {
    harnesses: Vec<String>,
    /// This is false with `--check` and `--dry-run`.
    written: bool,
    /// Whether the changes make `--check` fail.
    out_of_date: bool,
    changes: Vec<BridgeChangeJson>,
    conflicts: Vec<ConflictJson>,
    adopted: Vec<AdoptedJson>,
    left: Vec<LeftJson>,
    missing: Vec<MissingJson>,
    twice: Vec<RepeatJson>,
}

#[derive(Serialize, JsonSchema)]
struct BridgeChangeJson {
    #[serde(flatten)]
    change: ChangeJson,
    /// The kind of bridge is `link`, `copy`, `import`, `rule` or `setting`.
    bridge: Option<String>,
    harnesses: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct AdoptedJson {
    from: String,
    into: String,
}

#[derive(Serialize, JsonSchema)]
struct LeftJson {
    path: String,
    why: String,
}

/// An instruction file that still does not reach a harness.
#[derive(Serialize, JsonSchema)]
struct MissingJson {
    harness: &'static str,
    path: String,
    only_from_subfolder: bool,
    why: String,
    fix: Option<String>,
}

/// An instruction file that reaches a harness more than once.
#[derive(Serialize, JsonSchema)]
struct RepeatJson {
    harness: &'static str,
    path: String,
    through: Vec<String>,
}

fn change(world: &World, report: &Report, change: &Change) -> BridgeChangeJson {
    let mut json = BridgeChangeJson {
        change: ChangeJson::new(world, change),
        bridge: None,
        harnesses: Vec::new(),
    };
    if change.after.is_some()
        && let Some(purpose) = purpose(report, &change.path)
    {
        json.bridge = Some(name_of(purpose.kind));
        json.harnesses.extend(&purpose.harnesses);
    }
    json
}

pub(crate) fn report(world: &World, report: &Report, mode: Mode) -> String {
    for note in &report.notes {
        world.diagnostics.remark(note);
    }
    let adopted = report.adopted.iter().map(|(from, into)| AdoptedJson {
        from: path(from),
        into: path(into),
    });
    let left = report.left.iter().map(|one| LeftJson {
        path: path(&one.path),
        why: one.why.clone(),
    });
    let missing = report.missing.iter().map(|one| MissingJson {
        harness: one.harness.name,
        path: path(&one.path),
        only_from_subfolder: one.only_from_subfolder,
        why: one.why.clone(),
        fix: one.fix.clone(),
    });
    let twice = report.repeats.iter().map(|one| RepeatJson {
        harness: one.harness.name,
        path: path(&one.path),
        through: one.carriers.iter().map(path).collect(),
    });
    let output = SyncOutput {
        harnesses: report.harnesses.iter().map(Selected::label).collect(),
        written: mode == Mode::Write,
        out_of_date: report.is_out_of_date,
        changes: report
            .changes
            .iter()
            .map(|one| change(world, report, one))
            .collect(),
        conflicts: report
            .conflicts
            .iter()
            .map(|one| ConflictJson::new(world, one))
            .collect(),
        adopted: adopted.collect(),
        left: left.collect(),
        missing: missing.collect(),
        twice: twice.collect(),
    };
    document(world, output)
}
