use std::collections::BTreeSet;
use std::sync::Arc;

use inctx_core::{Piece, Source};

use super::Rule;
use crate::project::Project;
use crate::{Finding, Severity};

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
            let same = text.clone();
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
                // A bridge that another harness needs is a price that `inctx sync` has named.
                let is_bridged = |piece: &Arc<Piece>| {
                    piece.text().trim() == same && piece.path().is_some_and(|path| project.world.is_bridge(path))
                };
                let severity =
                    if checked.root.resident.iter().any(is_bridged) { Severity::Note } else { Severity::Warning };
                findings.push(Finding { harnesses: vec![harness.name], severity, ..finding });
            }
        }
    }
    findings
}
