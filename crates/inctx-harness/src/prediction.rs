//! A session on one harness, request by request, beside what was intended.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use inctx_context::{Delivery, Fate, Piece, Reason, Request, Source, Step, Timeline, compare};
use inctx_files::{Absence, Cause, World};
use rustc_hash::FxHashSet;

use crate::survey::Survey;
use crate::timelines::{play_both, verdicts};

pub struct Prediction<'a> {
    pub survey: &'a Survey,
    pub requests: Vec<Request>,
    /// These say, for each request, what became of each intended piece.
    pub deliveries: Vec<Vec<Delivery>>,
    timeline: Timeline,
}

impl<'a> Prediction<'a> {
    pub fn of(world: &World, survey: &'a Survey, steps: &[Step]) -> Self {
        let mut world = world.fresh();
        world.add_imports(survey.imports.iter().map(PathBuf::as_path));
        let (intended, timeline) = play_both(&world, &survey.selected, steps);
        Self {
            survey,
            requests: timeline.requests(),
            deliveries: compare(&intended, &timeline),
            timeline,
        }
    }

    /// Every known source that request `number` does not hold, sorted by path.
    pub fn absent(&self, world: &World, number: usize) -> Vec<Absence> {
        let request = &self.requests[number];
        let held: FxHashSet<_> = request
            .pieces
            .iter()
            .filter_map(|piece| piece.identity())
            .collect();
        let texts = request
            .pieces
            .iter()
            .filter(|piece| piece.source != Source::RuleEntry);
        let held_files: FxHashSet<_> = texts
            .filter_map(|piece| Some(piece.real_path()?.as_os_str()))
            .collect();
        let is_held = |real: &Path| held_files.contains(real.as_os_str());
        let verdicts = verdicts(world, &self.timeline);
        let mut absent: BTreeMap<OsString, Absence> = BTreeMap::new();

        for (at, earlier) in self.requests[..number]
            .iter()
            .enumerate()
            .filter(|(_, earlier)| earlier.thread == 0)
        {
            // Only the session itself starts subagents, so a subagent does not lack the list of them.
            for piece in earlier
                .pieces
                .iter()
                .filter(|piece| piece.source != Source::AgentEntry)
            {
                if piece.identity().is_some_and(|key| held.contains(&key)) {
                    continue;
                }
                let Some(document) = piece.document() else {
                    continue;
                };
                let verdict = verdicts.get(document.real.as_os_str()).copied();
                absent.extend(
                    self.gone(piece, &document.path, at, number, verdict)
                        .map(|gone| (document.real.clone().into(), gone)),
                );
            }
        }
        for (real, outcome) in self
            .survey
            .outcomes
            .iter()
            .filter(|(real, _)| !is_held(Path::new(real)))
        {
            let copy = outcome
                .pieces
                .first()
                .filter(|copy| copy.identity().is_some_and(|key| held.contains(&key)));
            let verdict = verdicts
                .get(real)
                .copied()
                .filter(|verdict| verdict.cause != Cause::Compacted);
            absent.entry(real.clone()).or_insert_with(|| {
                match (
                    copy.and_then(|copy| copy.path()),
                    verdict.or(outcome.absence.as_ref()),
                ) {
                    (Some(copy), _) => Absence::new(
                        &outcome.path,
                        Cause::Duplicate,
                        format!("The same text arrives as {}.", world.show(copy)),
                    )
                    .by(copy),
                    (None, Some(absence)) => absence.clone(),
                    (None, None) if outcome.at_start => Absence::new(
                        &outcome.path,
                        Cause::NotRead,
                        "A step of this session removed or emptied it.",
                    ),
                    (None, None) => self.not_triggered(&outcome.path),
                }
            });
        }
        for (real, verdict) in verdicts.iter().filter(|(real, verdict)| {
            verdict.cause != Cause::Compacted && !is_held(Path::new(real))
        }) {
            absent
                .entry(real.clone())
                .or_insert_with(|| Absence::clone(verdict));
        }
        // What is left came into being during the session.
        for delivery in self.deliveries[number]
            .iter()
            .filter(|delivery| delivery.fate == Fate::Missing)
        {
            let Some(document) = delivery
                .intended
                .document()
                .filter(|document| !is_held(&document.real))
            else {
                continue;
            };
            let why = format!(
                "It is new since the session began, and {} has not loaded it.",
                self.title()
            );
            let absence =
                Absence::new(&document.path, Cause::NotRead, why).fix("Start a new session.");
            absent
                .entry(document.real.clone().into())
                .or_insert(absence);
        }

        // A second name for a file that did arrive.
        let names: FxHashSet<_> = request
            .pieces
            .iter()
            .filter_map(|piece| piece.path())
            .collect();
        let links = self.timeline.absences().iter().filter(|absence| {
            absence.cause == Cause::Duplicate
                && !names.contains(absence.path.as_path())
                && is_held(&world.real(&absence.path))
        });
        let by_path: BTreeMap<PathBuf, Absence> = links
            .cloned()
            .chain(absent.into_values())
            .map(|a| (a.path.clone(), a))
            .collect();
        by_path.into_values().collect()
    }

    fn title(&self) -> &'static str {
        self.survey.selected.harness.title
    }

    /// Why a piece that the session had at request `had` is not in request `number`.
    fn gone(
        &self,
        piece: &Piece,
        path: &Path,
        had: usize,
        number: usize,
        verdict: Option<&Absence>,
    ) -> Option<Absence> {
        let between = &self.requests[had + 1..=number];
        if between.iter().all(|request| request.thread != 0) {
            let absence = Absence::new(
                path,
                Cause::NotInherited,
                format!("{} does not pass it on to this subagent.", self.title()),
            );
            return Some(
                absence.fix("Name the file in the subagent's prompt, so that it reads it."),
            );
        }
        let next = between.iter().find(|request| request.thread == 0)?;
        if next.after != Some(Step::Compact) {
            return verdict.cloned();
        }
        let fix = match piece.source {
            Source::SkillBody => "Call the skill again after a compaction.",
            _ if piece.reason == Reason::Read => "Have the agent read it again.",
            _ => "Move what must always hold into a file that loads at the start.",
        };
        let why = format!("{} drops it when it compacts the history.", self.title());
        Some(
            verdict
                .cloned()
                .unwrap_or_else(|| Absence::new(path, Cause::Compacted, why).fix(fix)),
        )
    }

    fn not_triggered(&self, path: &Path) -> Absence {
        let why = format!(
            "{} loads it on demand, and nothing so far has brought it.",
            self.title()
        );
        Absence::new(path, Cause::NotTriggered, why)
            .fix("Have the agent read a file that it covers before it writes one.")
    }
}
