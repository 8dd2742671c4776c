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

fn is_tag(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e007f}')
}

fn hidden(text: &str) -> impl Iterator<Item = (usize, char)> {
    // A black flag and up to seven tags are a region's flag.
    let mut flag_tags = 0_u8;
    text.char_indices().filter(move |(at, character)| {
        let in_flag = is_tag(*character) && flag_tags > 0;
        flag_tags = if *character == '\u{1f3f4}' { 7 } else if in_flag { flag_tags - 1 } else { 0 };
        let is_blank = matches!(character, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}' | '\u{2066}'..='\u{2069}');
        is_blank || (is_tag(*character) && !in_flag) || (*character == '\u{feff}' && *at > 0)
    })
}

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
                .editing(without_blanks(&file.text).map(|text| (0..file.text.len(), text)))
        })
        .collect()
}

/// None if any may carry hidden words or the direction of real text, which a person must look at.
fn without_blanks(text: &str) -> Option<String> {
    let (mut clean, mut next) = (String::new(), 0);
    for (at, character) in hidden(text) {
        if !matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}') {
            return None;
        }
        clean += &text[next..at];
        next = at + character.len_utf8();
    }
    Some(clean + &text[next..])
}
