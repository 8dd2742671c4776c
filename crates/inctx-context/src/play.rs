//! Plays steps against a model of a harness, and records the timeline.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Piece, Reason, Source, Step, Timeline};
use inctx_actions::{Action, Content, actions_of_script, printed_files};
use inctx_files::{Excerpt, Walk, World, paths};

pub type Pieces = Vec<Arc<Piece>>;

/// A running session of some harness. A piece that stays in the context is the same `Arc` in each request.
pub trait Model {
    /// What the next request holds.
    fn context(&self) -> Pieces;
    /// Takes any step but a subagent. `world` already shows the step's effect on files.
    fn step(&mut self, world: &World, step: &Step);
    /// What the first request of a new subagent holds.
    fn subagent(&mut self, world: &World, kind: &str) -> Pieces;
}

pub fn play(
    world: &World,
    start: impl FnOnce(&World) -> Box<dyn Model>,
    steps: &[Step],
) -> Timeline {
    let mut world = world.fresh();
    let mut model = start(&world);
    let mut timeline = Timeline::default();
    let main = timeline.add_thread(None);
    let mut held = model.context();
    timeline.add_request(main, None, &[], &held);
    for step in steps {
        world.add_imports(timeline.newest_imports(main));
        if let Step::Subagent(kind) = step {
            let child = timeline.add_thread(Some(main));
            timeline.add_request(
                child,
                Some(step.clone()),
                &[],
                &model.subagent(&world, kind),
            );
            continue;
        }
        imagine(&mut world, step);
        model.step(&world, step);
        let before = std::mem::replace(&mut held, model.context());
        timeline.add_request(main, Some(step.clone()), &before, &held);
    }
    timeline.absences = world.diagnostics.into_absences();
    timeline
}

fn imagine(world: &mut World, step: &Step) {
    match step {
        // A step does not say what the agent writes, only that the old text is gone.
        Step::Write(path) => world.change(path, Some(String::new())),
        Step::Edit(path) if world.is_file(path) => {
            let text = if is_instruction(world, path) {
                world.read(path)
            } else {
                None
            };
            world.change(
                path,
                Some(
                    text.map(|document| document.text.clone())
                        .unwrap_or_default(),
                ),
            );
        }
        Step::Change(path, text) => world.change(path, Some(text.clone())),
        Step::Bash(command) => imagine_script(world, command),
        _ => {}
    }
}

/// Applies to the imagined files what a script evidently does to them.
fn imagine_script(world: &mut World, script: &str) {
    for action in actions_of_script(world, script) {
        match action {
            Action::Write(write) => {
                let after = match &write.content {
                    Content::Copied(from) | Content::Moved(from) => {
                        world.read(from).map(|file| file.text.clone())
                    }
                    _ => write.text_after(world, &write.text_before(world, None)),
                };
                if after.is_some() {
                    world.change(&write.path, after);
                }
            }
            Action::Remove(path) if world.is_folder(&path) => {
                for file in world.files_under(&path, Walk::ALL) {
                    world.change(&file, None);
                }
            }
            Action::Remove(path) => world.change(&path, None),
            Action::Run(_) | Action::Read(_) => {}
        }
    }
}

/// Whether a file that the agent reads is instruction text for some harness.
pub fn is_instruction(world: &World, path: &Path) -> bool {
    const STEMS: [&str; 8] = [
        "agents", "claude", "gemini", "context", "hermes", "skill", "soul", "memory",
    ];
    let name = paths::name(path)
        .trim_start_matches('.')
        .to_ascii_lowercase();
    let named =
        name.ends_with(".md") && STEMS.contains(&name.split('.').next().unwrap_or_default());
    let rule = name.ends_with("instructions.md") || name.ends_with(".mdc");
    let legacy = paths::name(path).starts_with('.') && name.ends_with("rules");
    // A skill's further files count too: they are the last stage of its instructions.
    let in_rule_or_skill_folder = || {
        path.ancestors().skip(1).any(|folder| {
            matches!(paths::name(folder), "rules" | "skills" | "commands")
                && folder
                    .ancestors()
                    .skip(1)
                    .take(2)
                    .any(|above| paths::name(above).starts_with('.'))
        })
    };
    named || rule || legacy || world.is_imported(path) || in_rule_or_skill_folder()
}

/// The instruction text that a step's own tool shows the model.
pub fn reads_of(world: &World, step: &Step) -> Vec<Piece> {
    let files: Vec<PathBuf> = match step {
        Step::Read(path) | Step::Grep(path) => vec![path.clone()],
        Step::Bash(command) => printed_files(&actions_of_script(world, command)),
        _ => return Vec::new(),
    };
    let documents = files
        .iter()
        .filter(|path| is_instruction(world, path))
        .filter_map(|path| world.read(path));
    let piece = |document| {
        let mut piece =
            Piece::file(Excerpt::whole(&document), Reason::Read).triggered_by(&document.path);
        if paths::name(&document.path) == "SKILL.md" {
            piece.source = Source::SkillBody;
        }
        piece
    };
    documents
        .filter(|document| !document.is_blank())
        .map(piece)
        .collect()
}

/// `new`, in which what was already in `old` is the same piece still, and the rest is there for `reason`.
pub fn refreshed(old: &[Arc<Piece>], new: Vec<Piece>, reason: Reason) -> Pieces {
    let unchanged = |piece: &Piece| {
        old.iter().find(|old| {
            old.source == piece.source && old.path() == piece.path() && old.text() == piece.text()
        })
    };
    new.into_iter()
        .map(|piece| {
            unchanged(&piece)
                .cloned()
                .unwrap_or_else(|| Arc::new(piece.because(reason)))
        })
        .collect()
}
