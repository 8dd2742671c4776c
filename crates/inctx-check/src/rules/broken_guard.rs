use inctx_guard::{Fault, Guards};

use super::Rule;
use crate::project::Project;
use crate::{Finding, Severity};

pub(super) static RULE: Rule = Rule {
    name: "broken-guard",
    summary: "A guard does not parse, or fails one of its own examples.",
    about: "Such a guard stops nothing, or the wrong thing. Each example under `block` must match, and none under `allow`.",
    find,
};

pub(crate) fn finding(fault: Fault) -> Finding {
    let warning = Finding::warning(&RULE, &fault.rule, Some(fault.line), fault.message, "");
    Finding {
        severity: Severity::Error,
        fix: None,
        ..warning
    }
}

fn find(project: &Project) -> Vec<Finding> {
    let mut guards = Guards::default();
    project
        .inventory
        .found
        .iter()
        .for_each(|found| guards.add_file(project.world, &found.path));
    guards
        .faults()
        .into_iter()
        .chain(guards.failed_examples())
        .map(finding)
        .collect()
}
