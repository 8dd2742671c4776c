use std::collections::BTreeSet;

use inctx_core::Source;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "repeated-text",
    summary: "The same text arrives twice.",
    about: "It costs tokens in every request. On Copilot CLI, for one, `@AGENTS.md` in a `CLAUDE.md` repeats a file \
        that it has already read.",
    find,
};

/// Shorter text, such as a heading or an import's line, repeats by chance.
const LEAST_BYTES: usize = 80;

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for checked in project.harnesses.iter().filter(|checked| !checked.is_guessed) {
        let harness = checked.root.selected.harness;
        // Whether an editor merges equal files is not documented.
        let is_tested = harness.evidence != inctx_core::Evidence::Documented;
        let mut seen = BTreeSet::new();
        for piece in checked.root.resident.iter().filter(|piece| is_tested && piece.source == Source::File) {
            let text = piece.text().trim().to_owned();
            if let Some(path) = piece.real_path().filter(|_| text.len() >= LEAST_BYTES && !seen.insert(text)) {
                let message =
                    format!("{} gets its text twice, at about {} more tokens.", harness.title, piece.tokens());
                let finding = Finding::warning(
                    &RULE,
                    path,
                    None,
                    message,
                    "Keep one route to it: remove the import or the copy.",
                );
                findings.push(Finding { harnesses: vec![harness.name], ..finding });
            }
        }
    }
    findings
}
