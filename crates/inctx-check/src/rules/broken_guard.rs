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
    let warning = Finding::warning(&RULE, &fault.file, Some(fault.line), fault.message, "");
    Finding {
        severity: Severity::Error,
        fix: None,
        ..warning
    }
}

fn find(project: &Project) -> Vec<Finding> {
    let guards = Guards::of_project(project.world, &project.inventory);
    let mut faults = guards.faults();
    faults.extend(guards.failed_examples(project.world));
    faults.into_iter().map(finding).collect()
}
