//! Findings as SARIF 2.1.0.

use inctx_check::{Finding, RULES};
use inctx_files::{World, paths};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{findings, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(crate) fn log(world: &World, found: &[Finding]) -> String {
    let rules = RULES.map(|rule| json!({"id": rule.name, "shortDescription": {"text": rule.summary}, "fullDescription": {"text": rule.about}}));
    let result = |finding: &Finding| {
        let path = paths::relative(world.root(), &finding.path)
            .unwrap_or_else(|| paths::slashed(&finding.path));
        let place = json!({
            "artifactLocation": {"uri": utf8_percent_encode(&path, ESCAPED).to_string()},
            "region": {"startLine": finding.line.unwrap_or(1)},
        });
        json!({
            "ruleId": finding.rule,
            "level": finding.severity,
            "message": {"text": findings::advice(finding)},
            "locations": [{"physicalLocation": place}],
            "properties": {"harnesses": finding.harnesses},
        })
    };
    let driver = json!({"name": "inctx", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json::printed(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": found.iter().map(result).collect::<Value>()}],
    }))
}
