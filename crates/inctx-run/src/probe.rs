//! Asks an installed harness what it sends, and sets that against the prediction.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use inctx_context::matcher::{Matcher, Span};
use inctx_context::{Piece, Reason, Source, Step, lost_ranges};
use inctx_files::frontmatter::prose;
use inctx_files::{Absence, Cause, Document, Host, World};
use inctx_harness::inventory::Inventory;
use inctx_harness::prediction::Prediction;
use inctx_harness::survey::Survey;
use inctx_harness::{Harness, Selected};

use crate::copy::Copy;
use crate::driver::Run;
use crate::process::{Process, program};
use crate::sources::instruction_files;
use crate::{Error, Interrupt};

pub struct Options {
    /// Whether hooks, plugins, MCP servers and `bash` steps may run.
    pub runs_code: bool,
    /// How long a harness may go without a request.
    pub patience: Duration,
    pub interrupt: Interrupt,
}

/// Paths are the user's own, not those of the copy.
pub struct Probed {
    pub selected: Selected,
    pub installed: Option<String>,
    pub steps: Vec<Step>,
    /// The first, and one after each step.
    pub requests: Vec<Vec<Observed>>,
    pub absent: Vec<Absence>,
    pub differences: Vec<Difference>,
    /// Files that are predicted to load, and that the copy could not have.
    pub unreproduced: BTreeSet<PathBuf>,
    pub(crate) copy: Copy,
}

pub struct Observed {
    pub source: Source,
    pub path: Option<PathBuf>,
    pub sha256: Option<String>,
    pub reason: Reason,
    pub trigger: Option<PathBuf>,
    pub text: String,
    /// The bytes that arrived, and those of the whole.
    pub cut: Option<(usize, usize)>,
}

/// Where a request first differs for one source.
pub struct Difference {
    pub request: usize,
    pub path: PathBuf,
    pub is_entry: bool,
    /// `whole`, `cut` or `absent`.
    pub predicted: &'static str,
    pub observed: &'static str,
}

/// Sources with the same words cannot be told apart, and need not be.
type States = BTreeMap<(bool, String), (PathBuf, &'static str)>;

fn note(states: &mut States, file: &Arc<Document>, is_entry: bool, is_cut: bool) {
    let words = if is_entry {
        file.text.clone()
    } else {
        prose(file).text().into_owned()
    };
    if !words.trim().is_empty() {
        let state = states
            .entry((is_entry, words))
            .or_insert((file.real.clone(), "cut"));
        state.1 = if is_cut { state.1 } else { "whole" };
    }
}

fn predicted_states(pieces: &[Arc<Piece>]) -> States {
    let mut states = States::new();
    for piece in pieces.iter().filter(|piece| {
        matches!(
            piece.source,
            Source::File | Source::Note | Source::SkillEntry | Source::SkillBody
        )
    }) {
        let parts: Vec<_> = pieces
            .iter()
            .filter(|other| other.identity() == piece.identity())
            .collect();
        piece.document().iter().for_each(|file| {
            note(
                &mut states,
                file,
                piece.is_entry(),
                piece.cut.is_some() && (piece.is_entry() || !lost_ranges(&parts).is_empty()),
            )
        });
    }
    states
}

fn observed_states(spans: &[Span]) -> States {
    let mut states = States::new();
    for span in spans {
        span.file.iter().for_each(|file| {
            note(
                &mut states,
                file,
                span.source == Source::SkillEntry,
                !span.lacking.is_empty(),
            )
        });
    }
    states
}

/// Refuses the steps that may not or cannot be played.
pub(crate) fn admit(
    harness: &'static Harness,
    steps: &[Step],
    may_write: impl Fn(&Path) -> bool,
    runs_code: bool,
) -> Result<(), Error> {
    let launcher = harness.launcher.ok_or(Error::NoLauncher(harness.title))?;
    steps.iter().try_for_each(|step| match step {
        Step::Bash(_) if !runs_code => Err(Error::Command(step.to_string())),
        Step::Write(path) | Step::Edit(path) | Step::Change(path, _) if !may_write(path) => {
            Err(Error::Outside(step.to_string()))
        }
        _ if (launcher.play)(step).is_none() => Err(Error::Step {
            title: harness.title,
            step: step.to_string(),
        }),
        _ => Ok(()),
    })
}

pub(crate) fn moved(step: &Step, place: impl Fn(&Path) -> PathBuf) -> Step {
    match step {
        Step::Read(path) => Step::Read(place(path)),
        Step::Write(path) => Step::Write(place(path)),
        Step::Edit(path) => Step::Edit(place(path)),
        Step::Grep(path) => Step::Grep(place(path)),
        Step::Change(path, text) => Step::Change(place(path), text.clone()),
        other => other.clone(),
    }
}

pub fn probe(
    host: &Arc<dyn Host>,
    selected: &Selected,
    steps: &[Step],
    options: &Options,
) -> Result<Probed, Error> {
    let (real, harness) = (World::new(host.clone()), selected.harness);
    admit(
        harness,
        steps,
        |path| real.inside(real.root(), path),
        options.runs_code,
    )?;
    let (program, launcher) = (
        program(&real, harness)?,
        harness.launcher.ok_or(Error::NoLauncher(harness.title))?,
    );
    let copy = Copy::of(host, selected, launcher, steps, options.runs_code)?;
    let world = copy.world(&real);
    let played: Vec<_> = steps
        .iter()
        .map(|step| moved(step, |path| copy.inside(path)))
        .collect();

    // The harness changes the copy, so all that is known of it is worked out first.
    let matcher = Matcher::new(instruction_files(&world, selected, &played));
    let (survey, own_survey) = (
        Survey::of(&world, selected, &Inventory::of_project(&world)),
        Survey::of(&real, selected, &Inventory::of_project(&real)),
    );
    let prediction = Prediction::of(&world, &survey, &played);
    let mut absent = prediction.absent(&world, steps.len());
    let loaded = Prediction::of(&real, &own_survey, steps)
        .requests
        .into_iter()
        .flat_map(|request| request.pieces);
    let copied: BTreeSet<_> = prediction
        .requests
        .iter()
        .flat_map(|request| &request.pieces)
        .filter_map(|piece| Some(copy.outside(piece.real_path()?)))
        .collect();
    let unreproduced = loaded
        .filter_map(|piece| Some(piece.real_path()?.to_owned()))
        .filter(|path| !copied.contains(path))
        .collect();

    let installed = Process::version(&world, &program, options.patience)?;
    let seen = Run {
        world: &world,
        harness,
        program,
        patience: options.patience,
        interrupt: &options.interrupt,
    }
    .play(&played)?;
    let (mut requests, mut differences, mut standing) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (number, (blocks, expected)) in seen.iter().zip(&prediction.requests).enumerate() {
        let spans: Vec<_> = blocks
            .iter()
            .flat_map(|block| matcher.spans(&block.text()))
            .collect();
        let (predicted, observed, earlier) = (
            predicted_states(&expected.pieces),
            observed_states(&spans),
            std::mem::take(&mut standing),
        );
        for (key, (path, _)) in predicted.iter().chain(&observed) {
            let [predicted, observed] = [&predicted, &observed]
                .map(|states| states.get(key).map_or("absent", |(_, state)| *state));
            let difference = (key.clone(), predicted, observed);
            if predicted != observed
                && standing.insert(difference.clone())
                && !earlier.contains(&difference)
            {
                differences.push(Difference {
                    request: number,
                    path: copy.outside(path),
                    is_entry: key.0,
                    predicted,
                    observed,
                });
            }
        }
        if number == steps.len() {
            absent.retain(|absence| {
                !spans.iter().any(|span| {
                    span.file
                        .as_ref()
                        .is_some_and(|file| file.path == absence.path)
                })
            });
            let unseen = predicted
                .iter()
                .filter(|(key, _)| !observed.contains_key(*key));
            absent.extend(unseen.map(|(_, (path, _))| {
                Absence::new(
                    path,
                    Cause::Unknown,
                    "It was predicted, and is not in the request.",
                )
            }));
        }
        let piece = |span: Span| {
            let is_it = |piece: &&Arc<Piece>| {
                span.file.as_ref().is_some_and(|file| {
                    piece.identity()
                        == Some((span.source == Source::SkillEntry, file.real.as_os_str()))
                })
            };
            let like = expected.pieces.iter().find(is_it);
            Observed {
                source: like.map_or(span.source, |piece| piece.source),
                path: span.file.as_ref().map(|file| copy.outside(&file.path)),
                sha256: span
                    .file
                    .as_ref()
                    .and_then(|file| file.sha256())
                    .map(str::to_owned),
                reason: like.map_or(
                    if number == 0 || span.file.is_none() {
                        Reason::Start
                    } else {
                        Reason::Nested
                    },
                    |piece| piece.reason,
                ),
                trigger: like
                    .and_then(|piece| piece.trigger.as_ref())
                    .map(|path| copy.outside(path)),
                cut: span.cut(),
                text: copy.restored(span.text.trim()),
            }
        };
        requests.push(spans.into_iter().map(piece).collect());
    }
    for absence in &mut absent {
        (absence.path, absence.by, absence.why) = (
            copy.outside(&absence.path),
            absence.by.as_ref().map(|by| copy.outside(by)),
            copy.restored(&absence.why),
        );
    }
    Ok(Probed {
        selected: selected.clone(),
        installed,
        steps: steps.to_vec(),
        requests,
        absent,
        differences,
        unreproduced,
        copy,
    })
}
