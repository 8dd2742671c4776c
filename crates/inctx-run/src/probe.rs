//! Asks an installed harness what it sends, and sets that against the prediction.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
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

/// What a probe saw. Its paths are the user's own, not those of the copy.
pub struct Probed {
    pub selected: Selected,
    pub installed: Option<String>,
    pub steps: Vec<Step>,
    /// The first request, and one after each step.
    pub requests: Vec<Vec<Observed>>,
    pub absent: Vec<Absence>,
    pub differences: Vec<Difference>,
    /// Files that are predicted to load, and that the copy could not have.
    pub unreproduced: BTreeSet<PathBuf>,
    pub(crate) copy: Copy,
}

impl Probed {
    /// Returns the step that led to a request. The first request has none.
    pub fn step_before(&self, request: usize) -> Option<&Step> {
        self.steps.get(request.checked_sub(1)?)
    }
}

pub struct Observed {
    pub source: Source,
    pub path: Option<PathBuf>,
    pub sha256: Option<String>,
    pub reason: Reason,
    pub trigger: Option<PathBuf>,
    pub text: String,
    pub cut: Option<ObservedCut>,
}

#[derive(Clone, Copy)]
pub struct ObservedCut {
    pub kept_bytes: usize,
    pub total_bytes: usize,
}

/// How much of a source a request holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    Whole,
    Cut,
    Absent,
}

impl fmt::Display for Extent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Whole => "whole",
            Self::Cut => "cut",
            Self::Absent => "absent",
        })
    }
}

/// Where a request first differs for one source.
pub struct Difference {
    pub request: usize,
    pub path: PathBuf,
    pub is_entry: bool,
    pub predicted: Extent,
    pub observed: Extent,
}

/// What tells one source from another. Sources with the same words cannot be told apart, and need not be.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SourceKey {
    is_entry: bool,
    words: String,
}

struct HeldSource {
    path: PathBuf,
    extent: Extent,
}

/// The sources that one request holds.
#[derive(Default)]
struct Contents(BTreeMap<SourceKey, HeldSource>);

impl Contents {
    fn predicted(pieces: &[Arc<Piece>]) -> Self {
        let mut contents = Self::default();
        for piece in pieces {
            let is_comparable = matches!(
                piece.source,
                Source::File | Source::Note | Source::SkillEntry | Source::SkillBody
            );
            if is_comparable && let Some(file) = piece.document() {
                let parts: Vec<_> = pieces
                    .iter()
                    .filter(|other| other.identity() == piece.identity())
                    .collect();
                let is_cut =
                    piece.cut.is_some() && (piece.is_entry() || !lost_ranges(&parts).is_empty());
                contents.add(file, piece.is_entry(), is_cut);
            }
        }
        contents
    }

    fn observed(spans: &[Span]) -> Self {
        let mut contents = Self::default();
        for span in spans {
            if let Some(file) = &span.file {
                contents.add(
                    file,
                    span.source == Source::SkillEntry,
                    !span.lacking.is_empty(),
                );
            }
        }
        contents
    }

    fn add(&mut self, file: &Arc<Document>, is_entry: bool, is_cut: bool) {
        let words = if is_entry {
            file.text.clone()
        } else {
            prose(file).text().into_owned()
        };
        if words.trim().is_empty() {
            return;
        }
        let held = self
            .0
            .entry(SourceKey { is_entry, words })
            .or_insert(HeldSource {
                path: file.real.clone(),
                extent: Extent::Cut,
            });
        // One whole copy makes up for any that are cut.
        if !is_cut {
            held.extent = Extent::Whole;
        }
    }

    fn extent(&self, key: &SourceKey) -> Extent {
        self.0.get(key).map_or(Extent::Absent, |held| held.extent)
    }
}

/// A request as it was predicted, and as it was seen.
#[derive(Default)]
struct Comparison {
    predicted: Contents,
    observed: Contents,
}

impl Comparison {
    /// Returns the differences that the request before did not have too. Their paths are those of the copy.
    fn new_differences(&self, request: usize, before: &Self) -> Vec<Difference> {
        let mut visited = BTreeSet::new();
        let mut differences = Vec::new();
        for (key, held) in self.predicted.0.iter().chain(&self.observed.0) {
            let predicted = self.predicted.extent(key);
            let observed = self.observed.extent(key);
            let is_old = before.predicted.extent(key) == predicted
                && before.observed.extent(key) == observed;
            if predicted != observed && !is_old && visited.insert(key) {
                differences.push(Difference {
                    request,
                    path: held.path.clone(),
                    is_entry: key.is_entry,
                    predicted,
                    observed,
                });
            }
        }
        differences
    }

    /// Corrects the predicted absences by what the request holds.
    fn correct(&self, absent: &mut Vec<Absence>, spans: &[Span]) {
        for file in spans.iter().filter_map(|span| span.file.as_ref()) {
            absent.retain(|absence| absence.path != file.path);
        }
        for (key, held) in &self.predicted.0 {
            if self.observed.extent(key) == Extent::Absent {
                absent.push(Absence::new(
                    &held.path,
                    Cause::Unknown,
                    "It was predicted, and is not in the request.",
                ));
            }
        }
    }
}

/// Describes a span of a request. The reason why it is there is taken from the prediction, where that has the file.
fn observed_piece(
    copy: &Copy,
    span: &Span,
    predicted: &[Arc<Piece>],
    is_first_request: bool,
) -> Observed {
    let mut piece = Observed {
        source: span.source,
        path: None,
        sha256: None,
        reason: Reason::Start,
        trigger: None,
        text: copy.restored(span.text.trim()),
        cut: span.cut().map(|(kept_bytes, total_bytes)| ObservedCut {
            kept_bytes,
            total_bytes,
        }),
    };
    let Some(file) = &span.file else {
        return piece;
    };
    piece.path = Some(copy.outside(&file.path));
    piece.sha256 = file.sha256().map(str::to_owned);
    let identity = Some((span.source == Source::SkillEntry, file.real.as_os_str()));
    if let Some(expected) = predicted.iter().find(|one| one.identity() == identity) {
        piece.source = expected.source;
        piece.reason = expected.reason;
        piece.trigger = expected.trigger.as_ref().map(|path| copy.outside(path));
    } else if !is_first_request {
        piece.reason = Reason::Nested;
    }
    piece
}

fn loaded_files(prediction: &Prediction) -> BTreeSet<PathBuf> {
    let pieces = prediction
        .requests
        .iter()
        .flat_map(|request| &request.pieces);
    pieces
        .filter_map(|piece| Some(piece.real_path()?.to_owned()))
        .collect()
}

/// Refuses the steps that may not or cannot be played.
pub(crate) fn admit(
    harness: &'static Harness,
    steps: &[Step],
    may_write: impl Fn(&Path) -> bool,
    runs_code: bool,
) -> Result<(), Error> {
    let launcher = harness.launcher.ok_or(Error::NoLauncher(harness.title))?;
    for step in steps {
        match step {
            Step::Bash(_) if !runs_code => return Err(Error::Command(step.to_string())),
            Step::Write(path) | Step::Edit(path) | Step::Change(path, _) if !may_write(path) => {
                return Err(Error::Outside(step.to_string()));
            }
            _ => {}
        }
        if (launcher.play)(step).is_none() {
            return Err(Error::Step {
                title: harness.title,
                step: step.to_string(),
            });
        }
    }
    Ok(())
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
    let real = World::new(host.clone());
    let harness = selected.harness;
    admit(
        harness,
        steps,
        |path| real.inside(real.root(), path),
        options.runs_code,
    )?;
    let program = program(&real, harness)?;
    let launcher = harness.launcher.ok_or(Error::NoLauncher(harness.title))?;
    let copy = Copy::of(host, selected, launcher, steps, options.runs_code)?;
    let world = copy.world(&real);
    let played: Vec<_> = steps
        .iter()
        .map(|step| moved(step, |path| copy.inside(path)))
        .collect();

    // The harness changes the copy, so all that is known of it is worked out first.
    let matcher = Matcher::new(instruction_files(&world, selected, &played));
    let survey = Survey::of(&world, selected, &Inventory::of_project(&world));
    let own_survey = Survey::of(&real, selected, &Inventory::of_project(&real));
    let prediction = Prediction::of(&world, &survey, &played);
    let mut absent = prediction.absent(&world, steps.len());
    let mut unreproduced = loaded_files(&Prediction::of(&real, &own_survey, steps));
    for path in loaded_files(&prediction) {
        unreproduced.remove(&copy.outside(&path));
    }

    let installed = Process::version(&world, &program, options.patience)?;
    let seen = Run {
        world: &world,
        harness,
        program,
        patience: options.patience,
        interrupt: &options.interrupt,
    }
    .play(&played)?;

    let mut requests = Vec::new();
    let mut differences = Vec::new();
    let mut previous = Comparison::default();
    for (number, (blocks, expected)) in seen.iter().zip(&prediction.requests).enumerate() {
        let spans: Vec<_> = blocks
            .iter()
            .flat_map(|block| matcher.spans(&block.text()))
            .collect();
        let comparison = Comparison {
            predicted: Contents::predicted(&expected.pieces),
            observed: Contents::observed(&spans),
        };
        differences.extend(comparison.new_differences(number, &previous));
        if number == steps.len() {
            comparison.correct(&mut absent, &spans);
        }
        let pieces = spans
            .iter()
            .map(|span| observed_piece(&copy, span, &expected.pieces, number == 0));
        requests.push(pieces.collect());
        previous = comparison;
    }
    for difference in &mut differences {
        difference.path = copy.outside(&difference.path);
    }
    for absence in &mut absent {
        absence.path = copy.outside(&absence.path);
        absence.by = absence.by.as_ref().map(|by| copy.outside(by));
        absence.why = copy.restored(&absence.why);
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
