//! What `rules slim` prints.

use inctx_files::World;
use inctx_slim::replay::Replayed;
use inctx_slim::{Destination, Move, Section};
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::ChangeJson;
use super::common::{document, path};
use crate::render::rules::slim::Slimming;

#[derive(Serialize, JsonSchema)]
pub(super) struct SlimOutput {
    written: bool,
    /// With `--ask`, this many questions have no answer yet. Nothing is planned until all have one.
    questions_waiting: usize,
    /// These include the bridges.
    changes: Vec<ChangeJson>,
    moves: Vec<MoveJson>,
    /// The copies that are taken out.
    repeats: Vec<RepeatedJson>,
    /// The moves that are not made.
    held: Vec<HeldMoveJson>,
    /// Rewordings and deletions, which are never applied.
    advice: Vec<AdviceJson>,
    harnesses: Vec<SavingJson>,
}

#[derive(Serialize, JsonSchema)]
struct SectionJson {
    path: String,
    line: usize,
    title: String,
    tokens: usize,
}

#[derive(Serialize, JsonSchema)]
struct MoveJson {
    #[serde(flatten)]
    section: SectionJson,
    /// The kind is `rule`, `skill` or `page`.
    kind: &'static str,
    to: String,
    paths: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RepeatedJson {
    path: String,
    line: usize,
    kept_in: String,
}

#[derive(Serialize, JsonSchema)]
struct HeldMoveJson {
    #[serde(flatten)]
    section: SectionJson,
    why: String,
    needs_hook: bool,
}

#[derive(Serialize, JsonSchema)]
struct AdviceJson {
    #[serde(flatten)]
    section: SectionJson,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct SavingJson {
    name: &'static str,
    /// The estimated tokens of instructions at the start.
    tokens_before: usize,
    tokens_after: usize,
    /// What `inctx sync` alone would make them.
    tokens_if_only_synced: usize,
    /// It is null where the harness has no session.
    replayed: Option<ReplayedJson>,
}

#[derive(Serialize, JsonSchema)]
struct ReplayedJson {
    sessions: usize,
    tokens_saved: i64,
    dollars_saved: Option<f64>,
    writes: usize,
    writes_waiting: usize,
}

fn section(section: &Section) -> SectionJson {
    SectionJson {
        path: path(&section.file.real),
        line: section.line(),
        title: section.title.clone(),
        tokens: section.tokens(),
    }
}

fn moved(one: &Move) -> MoveJson {
    let (kind, paths) = match &one.destination {
        Destination::Rule(globs) => ("rule", globs.clone()),
        Destination::Skill => ("skill", Vec::new()),
        Destination::Page => ("page", Vec::new()),
    };
    MoveJson {
        section: section(&one.section),
        kind,
        to: path(&one.path),
        paths,
    }
}

fn replayed(replayed: &Replayed) -> ReplayedJson {
    ReplayedJson {
        sessions: replayed.sessions,
        tokens_saved: replayed.tokens_saved,
        dollars_saved: replayed.dollars_saved,
        writes: replayed.writes,
        writes_waiting: replayed.writes_waiting,
    }
}

pub(crate) fn slimming(world: &World, slimming: &Slimming) -> String {
    let plan = &slimming.plan;
    let mut output = SlimOutput {
        written: slimming.is_written,
        questions_waiting: slimming.waiting,
        changes: plan
            .changes
            .iter()
            .map(|change| ChangeJson::new(world, change))
            .collect(),
        moves: plan.moves.iter().map(moved).collect(),
        repeats: Vec::new(),
        held: Vec::new(),
        advice: Vec::new(),
        harnesses: Vec::new(),
    };
    for repeat in &plan.repeats {
        output.repeats.push(RepeatedJson {
            path: path(&repeat.file.real),
            line: repeat.file.line_at(repeat.range.start),
            kept_in: path(&repeat.kept_in.real),
        });
    }
    for held in &plan.held {
        output.held.push(HeldMoveJson {
            section: section(&held.section),
            why: held.why.clone(),
            needs_hook: held.needs_hook,
        });
    }
    for advice in &slimming.advice {
        output.advice.push(AdviceJson {
            section: section(&advice.section),
            text: advice.text.clone(),
        });
    }
    for (index, saving) in plan.savings.iter().enumerate() {
        output.harnesses.push(SavingJson {
            name: saving.selected.harness.name,
            tokens_before: saving.before,
            tokens_after: saving.after,
            tokens_if_only_synced: saving.synced,
            replayed: slimming
                .replayed
                .get(index)
                .filter(|one| one.sessions > 0)
                .map(replayed),
        });
    }
    document(world, output)
}
