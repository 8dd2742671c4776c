//! Whether a request had a rule and, if not, in which way it lacked it.

use std::path::Path;

use inctx_context::Fate;
use inctx_context::holding::{self, Carrier, Holding, Shown};
use inctx_context::{Evidence, Piece, Reason, Source, Via};
use inctx_harness::conventions::is_main_file_folder;
use inctx_harness::transcript::Thread;
use jiff::Timestamp;

use crate::attribute::is_part_of;
use crate::held::{Held, lines_of};
use crate::report::{AuditedThread, Kind, Standing};

pub(crate) struct Rule<'a> {
    pub piece: &'a Piece,
    pub real: &'a Path,
    text: holding::Rule<'a>,
}

/// What is known of the rule's file, beyond the transcript.
pub(crate) struct Facts<'a> {
    /// Whether it is known to have been just so, and not only committed so.
    pub is_certain: bool,
    pub is_predicted_at_start: bool,
    /// Whether the agent itself has changed it.
    pub is_own_work: bool,
    pub has_changed_since: &'a dyn Fn(Timestamp) -> bool,
}

fn carrier(held: &Held) -> Carrier<'_> {
    // Some transcripts name a file and give none of its text.
    let shown = if held.load.text.is_none() {
        Shown::Whole
    } else {
        Shown::Lines(&held.lines)
    };
    Carrier {
        real: held.real.as_deref(),
        shown,
        is_cut: held.cut.is_some(),
    }
}

impl AuditedThread {
    /// Returns whether a request of this thread held a piece of an instruction file, such as one rule.
    pub fn standing_of(&self, piece: &Piece, turn: usize) -> Standing {
        let Some(rule) = Rule::new(piece) else {
            return Standing::Unknown;
        };
        let mut present: Vec<_> = self.held.iter().collect();
        present.retain(|one| one.load.is_in(turn) && !one.is_entry());
        // The session knew the files by other paths, so only their text can tell.
        let holder = present.into_iter().find(|one| {
            let carrier = Carrier {
                real: Some(rule.real),
                shown: Shown::Lines(&one.lines),
                is_cut: false,
            };
            rule.text.holding(&[carrier]).fate == Fate::Delivered
        });
        let records = self.thread.records;
        let is_recorded = records.start_files && records.attached_files;
        match holder {
            Some(held) => Standing::Held(held.evidence),
            None if is_recorded && self.thread.doubt_from.is_none_or(|first| first > turn) => {
                Standing::Lacked(Kind::Missing)
            }
            None => Standing::Unknown,
        }
    }
}

impl<'a> Rule<'a> {
    pub(crate) fn new(piece: &'a Piece) -> Option<Self> {
        let real = piece.real_path()?;
        (!piece.text().trim().is_empty()).then(|| Self {
            piece,
            real,
            text: holding::Rule::redacted(piece),
        })
    }

    fn is_in(&self, held: &Held) -> bool {
        let is_text = matches!(
            held.load.source,
            Source::File | Source::Unattributed | Source::Setting
        );
        is_text
            && self.text.is_carried_by(&Carrier {
                shown: Shown::Lines(&held.lines),
                ..carrier(held)
            })
    }

    /// What carries it, or some version or part of it, at any time in the thread.
    pub(crate) fn carriers<'h>(&self, held: &'h [Held]) -> Vec<&'h Held> {
        let found: Vec<_> = held.iter().filter(|one| self.is_in(one)).collect();
        // An import splits a copy into several loads.
        let continues = |one: &&Held| {
            one.real.is_some()
                && !one.is_entry()
                && found.iter().any(|first| first.real == one.real)
        };
        held.iter()
            .filter(|one| self.is_in(one) || continues(one))
            .collect()
    }

    fn holding(&self, carriers: &[&Held]) -> Holding {
        self.text.holding(
            &carriers
                .iter()
                .map(|held| carrier(held))
                .collect::<Vec<_>>(),
        )
    }

    /// Returns the first of its lines that none of these has.
    pub(crate) fn first_lacking_line(&self, carriers: &[&Held]) -> Option<String> {
        let range = self.holding(carriers).lacking.into_iter().next()?;
        lines_of(self.piece.document()?.slice(range))
            .into_iter()
            .next()
    }

    /// `parent` is the session's own thread, for a subagent.
    pub(crate) fn standing(
        &self,
        thread: &Thread,
        held: &[Held],
        parent: Option<&AuditedThread>,
        turn: usize,
        facts: &Facts,
    ) -> Standing {
        let carriers = self.carriers(held);
        let present: Vec<_> = carriers
            .iter()
            .copied()
            .filter(|one| one.load.is_in(turn))
            .collect();
        let observed: Vec<_> = present
            .iter()
            .copied()
            .filter(|one| one.evidence == Evidence::Observed)
            .collect();
        let is_whole = |some: &[&Held]| self.holding(some).fate == Fate::Delivered;
        if is_whole(&observed) || facts.is_own_work {
            return Standing::Held(Evidence::Observed);
        }
        if is_whole(&present) {
            return Standing::Held(Evidence::Predicted);
        }
        if thread.doubt_from.is_some_and(|first| first <= turn) {
            return Standing::Unknown;
        }
        let is_scoped = self
            .piece
            .via
            .iter()
            .any(|via| matches!(via, Via::Globs(_)))
            || self.is_below(&thread.folder);
        let is_recorded = if is_scoped {
            thread.records.attached_files
        } else {
            thread.records.start_files
        };
        let is_personal_unrecorded =
            thread.records.lacks_personal_files && facts.is_predicted_at_start;
        let own = |one: &&&Held| one.real.as_deref() == Some(self.real) || one.cut.is_some();
        let kind = match present
            .iter()
            .filter(own)
            .max_by_key(|one| one.load.time)
            .or(present.last())
        {
            _ if !is_recorded => return Standing::Unknown,
            Some(latest) if (facts.has_changed_since)(latest.load.time) => Kind::Stale,
            Some(latest)
                if latest.cut.is_some() || (facts.is_certain && self.is_cut_in(latest)) =>
            {
                Kind::Cut
            }
            // A bridge that was not synced after an edit.
            Some(latest) if facts.is_certain && latest.real.as_deref() != Some(self.real) => {
                Kind::Stale
            }
            Some(_) => return Standing::Unknown,
            None if carriers.iter().any(|one| {
                one.load
                    .last_turn
                    .is_some_and(|last| last < turn && thread.compactions.contains(&(last + 1)))
            }) =>
            {
                Kind::Dropped
            }
            // The files of that time may not have been as they are rebuilt here.
            None if facts.is_predicted_at_start
                && (!facts.is_certain
                    || is_personal_unrecorded
                    || held
                        .iter()
                        .any(|one| one.load.source == Source::Unattributed && one.load.lasts)) =>
            {
                return Standing::Unknown;
            }
            None if parent.is_some_and(|parent| self.was_in(parent, thread.started)) => {
                Kind::NotInherited
            }
            None if carriers.iter().any(|one| one.load.first_turn > turn) => Kind::Late,
            None => Kind::Missing,
        };
        Standing::Lacked(kind)
    }

    /// Whether it, or the file that imports it, is for a folder below `start`.
    fn is_below(&self, start: &Path) -> bool {
        match self.piece.via.first() {
            Some(Via::Import { by, .. }) => by.parent().is_some_and(|folder| {
                folder != start && folder.starts_with(start) && !is_main_file_folder(folder)
            }),
            _ => self.piece.reason == Reason::Nested,
        }
    }

    fn is_cut_in(&self, held: &Held) -> bool {
        held.load.reason == Reason::Read
            || self
                .piece
                .document()
                .is_some_and(|file| is_part_of(&held.lines, &lines_of(&file.text)))
    }

    fn was_in(&self, parent: &AuditedThread, time: Timestamp) -> bool {
        let turn = parent
            .thread
            .turns
            .partition_point(|turn| turn.time <= time)
            .max(1);
        self.carriers(&parent.held)
            .iter()
            .any(|one| one.load.is_in(turn))
    }
}
