//! From a survey's losses to findings. The rules about losses differ only in which ones they take.

use std::collections::BTreeMap;

use inctx_context::{Evidence, Source, Via};
use inctx_files::{Cause, paths};
use inctx_harness::Harness;
use inctx_harness::bridge::MissingSource;
use inctx_harness::survey::FileFate;

use crate::project::Project;
use crate::{Finding, Rule, Severity};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Shadowed,
    Unread,
    OverBudget,
    Import,
    Scope,
    Skill,
    Blocked,
}

fn importer(outcome: &FileFate) -> Option<(&std::path::Path, usize)> {
    match outcome.meant.as_ref()?.via.last()? {
        Via::Import { by, line } => Some((by, *line)),
        _ => None,
    }
}

/// Where the failed import is written. A file that is due for its own sake has its importer only in its absence.
fn import_site<'a>(
    project: &Project,
    outcome: &'a FileFate,
) -> Option<(&'a std::path::Path, Option<usize>)> {
    importer(outcome)
        .map(|(by, line)| (by, Some(line)))
        .or_else(|| {
            let by = outcome.absence.as_ref()?.by.as_deref()?;
            let file = project.world.read(by)?;
            let name = paths::name(&outcome.path);
            let mention = file
                .outline()
                .mentions
                .iter()
                .find(|mention| mention.word.contains(name));
            Some((by, mention.map(|mention| file.line_at(mention.offset))))
        })
}

fn kind(outcome: &FileFate) -> Option<Kind> {
    let is_imported = importer(outcome).is_some()
        || outcome
            .absence
            .as_ref()
            .is_some_and(|absence| absence.by.is_some());
    Some(match outcome.cause() {
        _ if !outcome.is_loss() => return None,
        // The first is on purpose, and the second is no fault of the repository's.
        Some(Cause::Excluded | Cause::Untrusted) => return None,
        _ if outcome.is_skill() => Kind::Skill,
        None | Some(Cause::OverBudget) => Kind::OverBudget,
        Some(Cause::Blocked) => Kind::Blocked,
        Some(Cause::Shadowed) => Kind::Shadowed,
        Some(Cause::NotTriggered) => Kind::Scope,
        // It has a note on what is wrong with it, which `unreadable-file` reports.
        Some(Cause::Invalid) if outcome.meant.is_none() => return None,
        Some(_) if is_imported => Kind::Import,
        Some(_) => Kind::Unread,
    })
}

/// A file that is lost only because its importer is says nothing more.
fn follows_importer(
    project: &Project,
    outcomes: &BTreeMap<std::ffi::OsString, FileFate>,
    outcome: &FileFate,
) -> bool {
    let importer =
        importer(outcome).and_then(|(by, _)| outcomes.get(project.world.real(by).as_os_str()));
    importer.is_some_and(|importer| importer.absence.is_some())
}

fn finding(
    project: &Project,
    rule: &Rule,
    harness: &Harness,
    outcome: &FileFate,
    kind: Kind,
) -> Option<Finding> {
    let title = harness.title;
    let mut path = project.world.real(&outcome.path);
    let mut line = None;
    let (effect, why, fix) = match (&outcome.absence, import_site(project, outcome)) {
        (Some(absence), Some((by, at))) if kind == Kind::Import => {
            let effect = format!("{title} never sees {}.", project.world.show(&path));
            path = project.world.real(by);
            line = at;
            (effect, absence.why.clone(), absence.fix.clone())
        }
        (Some(absence), _) => (
            format!("{title} never sees it."),
            absence.why.clone(),
            absence.fix.clone(),
        ),
        (None, _) => {
            let piece = outcome.cut_piece()?;
            let document = piece.document()?;
            let remedy = piece.cut.as_ref()?.remedy.clone();
            let first = *document.lines_of(outcome.lost.first()?).start();
            let last = *document.lines_of(outcome.lost.last()?).end();
            let sections = outcome
                .lost
                .iter()
                .flat_map(|lost| document.outline().sections_in(lost));
            let titles: String = sections
                .take(6)
                .map(|heading| format!(", {}", heading.title))
                .collect();
            line = Some(first);
            let effect = match piece.source {
                Source::SkillEntry => format!("{title} loses some or all of its description."),
                _ => format!("{title} never sees lines {first}-{last}{titles}."),
            };
            (effect, remedy.why, remedy.fix)
        }
    };
    let is_bridged = matches!(
        outcome.cause(),
        None | Some(Cause::NotRead | Cause::Shadowed | Cause::Outside)
    ) && MissingSource::of(project.world, outcome).is_some_and(|source| {
        project
            .bridgeable
            .has_bridge(project.world, harness, &source)
    });
    let by = outcome
        .absence
        .as_ref()
        .and_then(|absence| absence.by.as_ref());
    let is_behind_a_bridge =
        kind == Kind::Shadowed && by.is_some_and(|by| project.world.is_bridge(by));
    let fix = match fix {
        _ if is_behind_a_bridge => Some(format!(
            "That is a copy which is out of date. Run `{}`.",
            project.sync_command
        )),
        Some(fix) if is_bridged => Some(format!("Run `{}`. By hand: {fix}", project.sync_command)),
        other => other,
    };
    let basis = if harness.evidence == Evidence::Documented {
        " This is documented, not tested."
    } else {
        ""
    };
    let severity = match outcome.cause() {
        None if outcome.is_skill() => Severity::Warning,
        _ if harness.evidence == Evidence::Documented => Severity::Warning,
        _ => Severity::Error,
    };
    Some(Finding {
        rule: rule.name.into(),
        severity,
        path,
        line,
        harnesses: vec![harness.name],
        message: format!("{effect} {why}{basis}"),
        fix,
        edit: None,
    })
}

/// A file that only sessions in subfolders lose.
struct LossBelow<'a> {
    outcome: &'a FileFate,
    /// The first such folder.
    folder: &'a std::path::Path,
    count: usize,
}

/// The losses of one kind: from the root, and then those that only a session in a subfolder has.
pub(crate) fn findings(project: &Project, rule: &Rule, wanted: Kind) -> Vec<Finding> {
    let mut findings = Vec::new();
    for checked in &project.harnesses {
        let harness = checked.root.selected.harness;
        let graded = |outcome: &FileFate| {
            let mut finding = finding(project, rule, harness, outcome, wanted)?;
            if checked.is_guessed || !outcome.is_mendable(project.world, harness) {
                finding.severity = Severity::Note;
            }
            Some(finding)
        };
        let is_wanted = |outcomes, outcome: &FileFate| {
            kind(outcome) == Some(wanted) && !follows_importer(project, outcomes, outcome)
        };
        let root = &checked.root.outcomes;
        findings.extend(
            root.values()
                .filter(|outcome| is_wanted(root, outcome))
                .filter_map(graded),
        );

        let mut further = BTreeMap::new();
        for start in &checked.below {
            let outcomes = &start.survey.outcomes;
            for (real, outcome) in outcomes {
                let is_lost_from_root = || root.get(real).and_then(kind) == Some(wanted);
                if is_wanted(outcomes, outcome) && !is_lost_from_root() {
                    let loss = further.entry(real).or_insert(LossBelow {
                        outcome,
                        folder: &start.folder,
                        count: 0,
                    });
                    loss.count += start.count;
                }
            }
        }
        for LossBelow {
            outcome,
            folder,
            count,
        } in further.into_values()
        {
            let folder = project.world.show(folder);
            let Some(mut finding) = graded(outcome) else {
                continue;
            };
            let others = if count > 1 {
                format!(" or {} other folders", count - 1)
            } else {
                String::new()
            };
            finding.message = format!("Started in {folder}{others}, {}", finding.message);
            finding.severity = finding.severity.max(Severity::Warning);
            findings.push(finding);
        }
    }
    findings
}
