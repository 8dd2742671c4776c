//! What `check` and `guard` print.

use inctx_check::{Finding, Severity};
use inctx_files::World;
use inctx_rules::Rulebook;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::ChangeJson;
use super::common::{document, path};
use crate::render::findings::Repairs;

#[derive(Serialize, JsonSchema)]
pub(super) struct CheckOutput {
    findings: Vec<FindingJson>,
    /// The findings that were fixed. This and `changes` are there only with `--fix` or `--diff`.
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed: Option<Vec<FindingJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<ChangeJson>>,
}

#[derive(Serialize, JsonSchema)]
struct FindingJson {
    rule: String,
    /// The severity is `error`, `warning` or `note`.
    #[schemars(with = "String")]
    severity: Severity,
    path: String,
    line: Option<usize>,
    /// The harnesses that are affected. The list is empty for a fault of the file itself.
    harnesses: Vec<&'static str>,
    message: String,
    fix: Option<String>,
    /// The id of the rule on that line, as `inctx rules` has it. It is there only if the line has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule_id: Option<String>,
}

fn finding(world: &World, book: &Rulebook, finding: &Finding) -> FindingJson {
    FindingJson {
        rule: finding.rule.to_string(),
        severity: finding.severity,
        path: path(&finding.path),
        line: finding.line,
        harnesses: finding.harnesses.clone(),
        message: finding.message.clone(),
        fix: finding.fix.clone(),
        rule_id: finding
            .line
            .and_then(|line| book.id_at(world, &finding.path, line)),
    }
}

pub(crate) fn findings(
    world: &World,
    book: &Rulebook,
    findings: &[Finding],
    repairs: Option<&Repairs>,
) -> String {
    let finding = |one| finding(world, book, one);
    let mut output = CheckOutput {
        findings: findings.iter().map(finding).collect(),
        fixed: None,
        changes: None,
    };
    if let Some(repairs) = repairs {
        let fixed = if repairs.is_written {
            &repairs.fixed[..]
        } else {
            &[]
        };
        output.fixed = Some(fixed.iter().map(finding).collect());
        let changes = repairs
            .changes
            .iter()
            .map(|change| ChangeJson::new(world, change));
        output.changes = Some(changes.collect());
    }
    document(world, output)
}
