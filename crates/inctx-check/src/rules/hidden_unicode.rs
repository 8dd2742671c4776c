use inctx_files::invisible::hidden;
use inctx_files::{Document, ranges};

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "hidden-unicode",
    summary: "A file has characters that a reviewer cannot see.",
    about: "Tag characters, bidirectional overrides and zero-width spaces reach the model but not the eye. An emoji's \
        joiner, a flag's tags and a leading byte order mark are no findings.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let found = project
        .documents
        .iter()
        .filter(|file| !file.text.is_ascii())
        .filter_map(|file| Some((file, hidden(&file.text).next()?)));
    found
        .map(|(file, (at, character))| {
            let message = format!(
                "It has the invisible character U+{:04X}, which a model reads and a reviewer does not.",
                u32::from(character)
            );
            Finding::warning(&RULE, &file.real, Some(file.line_at(at)), message, "Remove it, and any others like it.")
                .editing(without_blanks(file).map(|text| (0..file.text.len(), text)))
        })
        .collect()
}

/// Returns `None` if any may carry hidden words or the direction of real text, or is a part of code. A person must look at those.
fn without_blanks(file: &Document) -> Option<String> {
    let text = &file.text;
    let mut clean = String::new();
    let mut next = 0;
    for (at, character) in hidden(text) {
        if !matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
            || ranges::contain(&file.outline().code, at)
        {
            return None;
        }
        clean += &text[next..at];
        next = at + character.len_utf8();
    }
    Some(clean + &text[next..])
}
