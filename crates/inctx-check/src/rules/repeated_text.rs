use inctx_context::{Evidence, Piece, Source, plain_text};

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
    let is_bridge = |piece: &Piece| {
        piece
            .path()
            .is_some_and(|path| project.world.is_bridge(path))
    };
    for checked in project
        .harnesses
        .iter()
        .filter(|checked| !checked.is_guessed)
    {
        let harness = checked.root.selected.harness;
        let mut earlier: Vec<(&Piece, String)> = Vec::new();
        for piece in checked
            .root
            .resident
            .iter()
            .filter(|piece| piece.source == Source::File)
        {
            let words = plain_text(piece);
            if piece.text().trim().len() < LEAST_BYTES {
                continue;
            }
            // A bridge puts a header before the text that it copies.
            let twin = earlier.iter().find(|(other, other_words)| {
                other.text().trim() == piece.text().trim()
                    || (is_bridge(piece) && words.contains(other_words))
                    || (is_bridge(other) && other_words.contains(&words))
            });
            if let Some((twin, _)) = twin {
                let source = if is_bridge(piece) { twin } else { &**piece };
                let bridge = [&**piece, twin]
                    .into_iter()
                    .find(|piece| is_bridge(piece))
                    .and_then(Piece::path);
                let message = format!(
                    "{} gets its text twice, at about {} more tokens.",
                    harness.title,
                    source.tokens()
                );
                let fix = match bridge {
                    Some(bridge) => format!(
                        "It also arrives as {}, a bridge that a harness needs. Keep the text short.",
                        project.world.show(bridge)
                    ),
                    None => "Keep one route to it: remove the import or the copy.".into(),
                };
                // A bridge is a price that `inctx sync` has named, and an editor may merge equal files.
                let is_note = bridge.is_some() || harness.evidence == Evidence::Documented;
                let severity = if is_note {
                    Severity::Note
                } else {
                    Severity::Warning
                };
                if let Some(path) = source.real_path() {
                    let finding = Finding::warning(&RULE, path, None, message, &fix);
                    findings.push(Finding {
                        harnesses: vec![harness.name],
                        severity,
                        ..finding
                    });
                }
            }
            earlier.push((piece, words));
        }
    }
    findings
}
