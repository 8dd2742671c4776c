//! What a run of the guards found, in the form of `check`'s findings.

use inctx_files::World;
use inctx_guard::scan::{Error, Scan};
use inctx_guard::{Enforcement, Violation};

use crate::rules::broken_guard;
use crate::{Finding, Severity};

fn finding(world: &World, violation: &Violation) -> Finding {
    let guard = violation.guard;
    let mut message = violation.explanation();
    if let Some(quote) = &violation.quote {
        message += &format!(" Found `{quote}`.");
    }
    Finding {
        rule: guard.id.clone().into(),
        severity: match violation.enforcement {
            Enforcement::Deny => Severity::Error,
            Enforcement::Ask => Severity::Warning,
            Enforcement::Warn => Severity::Note,
        },
        path: violation
            .path
            .clone()
            .unwrap_or_else(|| guard.file.path.clone()),
        line: violation.line,
        harnesses: Vec::new(),
        message,
        fix: Some(format!("See {}.", world.show(&guard.file.path))),
        edit: None,
    }
}

pub fn guard_findings(world: &World, scan: &Scan) -> Result<Vec<Finding>, Error> {
    let mut findings: Vec<_> = scan
        .violations(world)?
        .iter()
        .map(|violation| finding(world, violation))
        .collect();
    findings.extend(scan.guards.faults().into_iter().map(broken_guard::finding));
    for fault in &scan.dropped {
        findings.push(Finding {
            rule: "changed-guard".into(),
            severity: Severity::Note,
            line: None,
            ..broken_guard::finding(fault.clone())
        });
    }
    findings.sort_by(|one, other| {
        (one.severity, &one.path, one.line).cmp(&(other.severity, &other.path, other.line))
    });
    // A guard that a change alters runs in both its versions.
    findings.dedup_by(|one, other| {
        (&one.rule, &one.path, one.line, &one.message)
            == (&other.rule, &other.path, other.line, &other.message)
    });
    Ok(findings)
}
