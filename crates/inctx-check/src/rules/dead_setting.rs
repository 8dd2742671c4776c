use super::Rule;
use super::dead_glob::any_file;
use crate::project::Project;
use crate::{Finding, Severity};

pub(super) static RULE: Rule = Rule {
    name: "dead-setting",
    summary: "An entry of a setting that decides what loads does nothing.",
    about: "It lists a file, a folder of skills or a file name that is not there, or is written in a way that the \
        harness does not take. It is a warning where the file that it evidently means exists and is lost, and \
        otherwise a note. An entry for a file that git ignores is no finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let mut findings = Vec::new();
    for checked in &project.harnesses {
        let harness = checked.root.selected.harness;
        for dead in (harness.dead_settings)(world) {
            if dead
                .unless_found
                .is_some_and(|name| any_file(world, world.root(), |file| file.ends_with(&name)))
            {
                continue;
            }
            findings.push(Finding {
                severity: if dead.is_loss {
                    Severity::Warning
                } else {
                    Severity::Note
                },
                harnesses: vec![harness.name],
                ..Finding::warning(&RULE, &dead.path, dead.line, dead.why, &dead.fix)
            });
        }
    }
    findings
}
