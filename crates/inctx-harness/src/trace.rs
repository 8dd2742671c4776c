//! The fate of one file, or of some words in it, on one harness.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use inctx_context::{Piece, Source};
use inctx_files::{Absence, Cause, Remedy, World, frontmatter, ranges};

use crate::Selected;
use crate::survey::{FileFate, Survey};

/// An instruction file, or a stretch of one.
pub struct Place {
    pub path: PathBuf,
    pub range: Option<Range<usize>>,
    /// The skill that the file belongs to, if it is one of a skill's further files.
    pub skill: Option<PathBuf>,
}

pub struct Trace<'a> {
    pub selected: &'a Selected,
    pub fate: Traced<'a>,
    /// What brings it, if its file arrives.
    pub carrier: Option<&'a Arc<Piece>>,
    /// Whether the harness was meant to have the file, and lacks some of it.
    pub is_loss: bool,
}

pub enum Traced<'a> {
    AtStart,
    OnDemand,
    /// It is in a skill's body, and the skill is listed.
    WithSkill,
    /// It is in a further file of a listed skill.
    AfterSkill,
    /// Nothing here brings it, but something could.
    OnRequest(&'a Absence),
    /// These bytes of the file are lost.
    Cut(&'a [Range<usize>], &'a Remedy),
    Absent(Absence),
}

impl<'a> Trace<'a> {
    pub fn of(world: &World, survey: &'a Survey, place: &Place) -> Self {
        let file = place.skill.as_ref().unwrap_or(&place.path);
        let outcome = survey.outcomes.get(world.real(file).as_os_str());
        let title = survey.selected.harness.title;
        let unread = |why: String| Traced::Absent(Absence::new(&place.path, Cause::NotRead, why));
        let fate = match outcome {
            None => unread(format!("{title} does not read it.")),
            Some(FileFate {
                absence: Some(absence),
                meant: None,
                ..
            }) if absence.cause == Cause::NotTriggered => Traced::OnRequest(absence),
            Some(FileFate {
                absence: Some(absence),
                ..
            }) => Traced::Absent(absence.clone()),
            Some(_) if place.skill.is_some() => Traced::AfterSkill,
            Some(outcome) => within(world, outcome, place).unwrap_or_else(|part| {
                unread(format!("{title} removes {part} before it sends the file."))
            }),
        };
        let carrier = match fate {
            Traced::Absent(_) => None,
            _ => outcome.and_then(|outcome| outcome.pieces.first()),
        };
        Self {
            selected: &survey.selected,
            fate,
            carrier,
            is_loss: outcome.is_some_and(FileFate::is_loss),
        }
    }
}

/// The fate of a place in a file that arrives, or the kind of text that it is in if the harness removes that.
fn within<'a>(
    world: &World,
    outcome: &'a FileFate,
    place: &Place,
) -> Result<Traced<'a>, &'static str> {
    let arrival = if outcome.at_start {
        Traced::AtStart
    } else {
        Traced::OnDemand
    };
    let overlaps = |lost: &Range<usize>| {
        place
            .range
            .as_ref()
            .is_none_or(|range| lost.start < range.end && range.start < lost.end)
    };
    if let Some(cut) = outcome.cut_piece().and_then(|piece| piece.cut.as_ref())
        && outcome.lost.iter().any(overlaps)
    {
        return Ok(Traced::Cut(&outcome.lost, &cut.remedy));
    }
    let is_listed = outcome
        .pieces
        .iter()
        .all(|piece| matches!(piece.source, Source::SkillEntry | Source::AgentEntry));
    let (Some(range), Some(document)) = (&place.range, world.read(&place.path)) else {
        return Ok(if is_listed {
            Traced::WithSkill
        } else {
            arrival
        });
    };
    let words = document.slice(range.clone()).trim();
    let carries = |piece: &Arc<Piece>| {
        let is_copy = piece.real_path() != Some(&document.real);
        let is_name = is_listed
            && piece.text().contains(words)
            && range.start < frontmatter::body_start(&document.text);
        let sent = piece.ranges();
        is_name
            || if is_copy {
                piece.text().contains(words)
            } else {
                ranges::contain(&sent, range.start) || ranges::contain(&sent, range.end - 1)
            }
    };
    if words.is_empty() || outcome.pieces.iter().any(carries) {
        Ok(arrival)
    } else if is_listed {
        Ok(Traced::WithSkill)
    } else if range.start < frontmatter::body_start(&document.text) {
        Err("frontmatter")
    } else {
        Err("HTML comments")
    }
}
