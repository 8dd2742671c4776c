//! What a run of the guards found, in the form of `check`'s findings.

use inctx_files::World;
use inctx_guard::scan::{Error, Scan};
use inctx_guard::{Action, Violation};

use crate::rules::broken_guard;
use crate::{Finding, Severity};

pub fn guard_findings(world: &World, scan: &Scan) -> Result<Vec<Finding>, Error> {
    let finding = |Violation {
                       guard,
                       path,
                       line,
                       quote,
                   }: Violation| Finding {
        rule: guard.id.clone().into(),
        severity: match guard.action {
            Action::Deny => Severity::Error,
            Action::Ask => Severity::Warning,
            Action::Warn => Severity::Note,
        },
        path: path.unwrap_or_else(|| guard.rule.clone()),
        line,
        harnesses: Vec::new(),
        message: quote.iter().fold(guard.message.clone(), |message, quote| {
            format!("{message} Found `{quote}`.")
        }),
        fix: Some(format!("See {}.", world.show(&guard.rule))),
        edit: None,
    };
    let dropped = scan.dropped.iter().cloned().map(|fault| Finding {
        rule: "changed-guard".into(),
        severity: Severity::Note,
        line: None,
        ..broken_guard::finding(fault)
    });
    let broken = scan.guards.faults().into_iter().map(broken_guard::finding);
    let mut findings: Vec<_> = scan
        .violations(world)?
        .into_iter()
        .map(finding)
        .chain(broken)
        .chain(dropped)
        .collect();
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
