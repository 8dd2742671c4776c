//! Characters that a model reads and a person does not see.

fn is_tag(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e007f}')
}

/// Returns the hidden characters with their places. An emoji's joiner, a flag's tags and a leading byte order mark are not among them.
pub fn hidden(text: &str) -> impl Iterator<Item = (usize, char)> {
    // A black flag and up to seven tags are a region's flag.
    let mut flag_tags = 0_u8;
    text.char_indices().filter(move |(at, character)| {
        let in_flag = is_tag(*character) && flag_tags > 0;
        flag_tags = if *character == '\u{1f3f4}' { 7 } else if in_flag { flag_tags - 1 } else { 0 };
        let is_blank = matches!(character, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}' | '\u{2066}'..='\u{2069}');
        is_blank || (is_tag(*character) && !in_flag) || (*character == '\u{feff}' && *at > 0)
    })
}
