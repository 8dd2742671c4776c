//! What an audit keeps finding, and the edit to a rule that would stop it.

use std::collections::BTreeMap;
use std::path::Path;

use inctx_audit::{Audited, Kind};
use inctx_files::paths;
use inctx_rules::addition::NewRule;
use serde::{Deserialize, Serialize};

use crate::known::Known;
use crate::lesson::{Lesson, Target};
use crate::pattern::{Occasion, Pattern, USUAL_WORTH, count};
use crate::sessions::Session;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Fault {
    Ignored,
    SkillNotCalled,
    Late,
}

/// Its paths are from the root.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Finding {
    fault: Fault,
    rule: String,
    file: String,
    turn: usize,
}

pub(crate) fn of(session: &Audited) -> Vec<Finding> {
    let inside = |path: &Path| paths::relative(session.root.as_ref()?, path);
    let mut findings = Vec::new();
    for finding in &session.findings {
        let fault = match finding.kind {
            Kind::Ignored => Fault::Ignored,
            Kind::SkillNotCalled => Fault::SkillNotCalled,
            Kind::Late => Fault::Late,
            _ => continue,
        };
        if let (Some(rule), Some(file)) = (inside(&finding.path), inside(&finding.file)) {
            findings.push(Finding {
                fault,
                rule,
                file,
                turn: finding.turn,
            });
        }
    }
    findings
}

/// Returns the deepest folder that holds all the written files, unless that is the top.
fn shared_folder(occasions: &[Occasion]) -> Option<String> {
    let mut folder = paths::parent(Path::new(&occasions.first()?.quote));
    for occasion in occasions {
        folder = folder
            .ancestors()
            .find(|above| Path::new(&occasion.quote).starts_with(above))?;
    }
    Some(paths::slashed(folder)).filter(|folder| !folder.is_empty())
}

fn lesson(known: &Known, fault: Fault, rule: &str, occasions: &[Occasion]) -> Option<Lesson> {
    let text = known.text(rule)?;
    let world = known.world;
    match fault {
        Fault::Ignored if !text.contains("action: warn") => {
            world.diagnostics.remark(format!(
                "Agents keep breaking a guard of {rule}. `inctx install` enforces it."
            ));
            None
        }
        Fault::Ignored => {
            let why = format!(
                "The model had {rule}, and wrote what its guard forbids. A warning does not stop it."
            );
            Some(Lesson::new(
                Target::File(rule.into(), text.replace("action: warn", "action: deny")),
                why,
            ))
        }
        Fault::SkillNotCalled => {
            let name = paths::name(paths::parent(Path::new(rule)));
            let new = NewRule {
                text: format!("Load the skill `{name}` (`{rule}`) before you change these files."),
                globs: vec![shared_folder(occasions)? + "/**"],
            };
            if new.twin(&known.book).is_some() {
                return None;
            }
            let why = format!(
                "The skill `{name}` was listed, and never loaded before these writes. A path rule arrives whether or not a skill is chosen."
            );
            Some(Lesson::new(
                Target::addition(
                    known,
                    new.in_new_file(world, &format!("skill {name}"), None),
                )?,
                why,
            ))
        }
        Fault::Late => {
            let place = shared_folder(occasions).map_or("a file that it covers".into(), |folder| {
                format!("in `{folder}`")
            });
            let new = NewRule {
                text: format!("Before you write {place}, read `{rule}`."),
                globs: Vec::new(),
            };
            if known
                .book
                .rules
                .iter()
                .any(|other| other.text().contains(rule))
            {
                return None;
            }
            let why = format!(
                "{rule} keeps arriving only after the write. `inctx install` delivers it in time; this line is for those who lack the hook."
            );
            Some(Lesson::new(
                Target::addition(known, new.placed(world, &known.book))?,
                why,
            ))
        }
    }
}

pub(crate) fn patterns(known: &Known, sessions: &[Session], least: usize) -> Vec<Pattern> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, session) in sessions.iter().enumerate() {
        for finding in &session.digest.findings {
            let occasion = Occasion {
                session: index,
                turn: finding.turn,
                quote: finding.file.clone(),
            };
            groups
                .entry((finding.fault, &finding.rule))
                .or_default()
                .push(occasion);
        }
    }
    let mut patterns = Vec::new();
    for ((fault, rule), occasions) in groups {
        let label = match fault {
            Fault::Ignored => "ignored",
            Fault::SkillNotCalled => "skill-not-called",
            Fault::Late => "late",
        };
        let recurs = count(&occasions, sessions) >= least;
        patterns.push(Pattern {
            name: format!("{label}: {rule}"),
            lesson: if recurs {
                lesson(known, fault, rule, &occasions)
            } else {
                None
            },
            occasions,
            worth: USUAL_WORTH,
        });
    }
    patterns
}
