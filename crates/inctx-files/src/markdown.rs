//! The parts of a Markdown file that decide what loads: comments, code, `@path` words and headings.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{World, frontmatter, paths, ranges};

const TRAILING: [char; 20] = [
    '.', ',', ';', ':', '!', '?', ')', ']', '}', '"', '\'', '。', '，', '、', '；', '：', '！',
    '？', '）', '」',
];

#[derive(Debug, Default)]
pub struct Outline {
    /// Closed HTML comments that form a block at the top level.
    pub comments: Vec<Range<usize>>,
    /// Fenced blocks and code spans.
    pub code: Vec<Range<usize>>,
    pub mentions: Vec<Mention>,
    pub headings: Vec<Heading>,
}

/// A word that starts with `@` at the start of a run of text or after white space.
#[derive(Debug)]
pub struct Mention {
    pub offset: usize,
    /// What follows the `@`, with `\ ` as a space.
    pub word: String,
    /// Whether the mention is inside a code span in a list item, the only code that is searched.
    pub in_code: bool,
}

impl Mention {
    /// The path in it, without a fragment, quotes or the sentence's punctuation.
    pub fn name(&self) -> &str {
        let path = self.word.split('#').next().unwrap_or_default();
        // Chinese has no spaces, so there the sentence goes on in the same word.
        let end = path
            .find(".md")
            .map(|at| at + 3)
            .filter(|end| path[*end..].starts_with(|next: char| !next.is_ascii()));
        path[..end.unwrap_or(path.len())]
            .trim_end_matches(TRAILING)
            .trim_start_matches(['"', '\''])
    }

    /// The file that it imports under the reference rules, if it stands in `file`.
    pub fn target(&self, world: &World, file: &Path) -> Option<PathBuf> {
        if self.in_code {
            return None;
        }
        let path = world.expand(paths::parent(file), self.name());
        world.is_file(&path).then_some(path)
    }
}

#[derive(Debug)]
pub struct Heading {
    pub offset: usize,
    /// It is 1 for `#`.
    pub level: usize,
    pub title: String,
}

impl Outline {
    pub(super) fn of(text: &str) -> Self {
        let start = frontmatter::body_start(text);
        let mut outline = Self::default();
        let mut run = 0..0;
        let mut depth = 0_usize;
        let mut items = 0_usize;
        let mut in_code_block = false;
        let mut in_heading = false;
        for (event, range) in
            Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter()
        {
            let range = start + range.start..start + range.end;
            // The parser splits text at characters that might have been markup.
            if matches!(event, Event::Text(_)) && !in_code_block && range.start == run.end {
                run.end = range.end;
            } else {
                outline.scan(text, std::mem::take(&mut run), false);
                if matches!(event, Event::Text(_)) && !in_code_block {
                    run = range.clone();
                }
            }
            if in_heading
                && let Event::Text(words) | Event::Code(words) = &event
                && let Some(heading) = outline.headings.last_mut()
            {
                heading.title.push_str(words);
            }
            match event {
                Event::Start(tag) => {
                    match tag {
                        Tag::HtmlBlock => outline.html_block(text, range, depth == 0),
                        Tag::CodeBlock(kind) => {
                            in_code_block = true;
                            if matches!(kind, CodeBlockKind::Fenced(_)) {
                                outline.code.push(range);
                            }
                        }
                        Tag::Heading { level, .. } => {
                            in_heading = true;
                            outline.headings.push(Heading {
                                offset: range.start,
                                level: level as usize,
                                title: String::new(),
                            });
                        }
                        Tag::Item => items += 1,
                        _ => {}
                    }
                    depth += 1;
                }
                Event::End(tag) => {
                    depth -= 1;
                    in_code_block = false;
                    in_heading &= !matches!(tag, TagEnd::Heading(_));
                    items -= usize::from(tag == TagEnd::Item);
                }
                Event::Code(_) => {
                    if items > 0 {
                        outline.scan(text, range.clone(), true);
                    }
                    outline.code.push(range);
                }
                _ => {}
            }
        }
        outline
    }

    fn html_block(&mut self, text: &str, block: Range<usize>, top_level: bool) {
        if !text[block.clone()].trim_start().starts_with("<!--") {
            return;
        }
        let mut comments = Vec::new();
        let mut at = block.start;
        while let Some(open) = text[at..block.end].find("<!--").map(|open| at + open) {
            let Some(length) = text[open + 4..block.end].find("-->") else {
                break;
            };
            at = open + length + 7;
            comments.push(open..at);
        }
        if comments.is_empty() {
            return;
        }
        let rest = ranges::subtract(std::slice::from_ref(&block), &comments);
        if rest
            .iter()
            .all(|range| text[range.clone()].trim().is_empty())
        {
            comments = vec![block];
        }
        for range in rest {
            self.scan(text, range, false);
        }
        if top_level {
            self.comments.extend(comments);
        }
    }

    fn scan(&mut self, text: &str, run: Range<usize>, in_code: bool) {
        for (at, _) in text[run.clone()].match_indices('@') {
            let offset = run.start + at;
            let before = text[..offset].chars().next_back();
            if before == Some('\\') || (at > 0 && !before.is_some_and(char::is_whitespace)) {
                continue;
            }
            let mut word = String::new();
            let mut characters = text[offset + 1..run.end].chars().peekable();
            while let Some(character) = characters
                .next()
                .filter(|character| !character.is_whitespace())
            {
                match character {
                    '\\' if characters.next_if_eq(&' ').is_some() => word.push(' '),
                    '\\' => break,
                    _ => word.push(character),
                }
                // Past any path's length; stopping keeps a line of `\ @` from being read once for each.
                if word.len() > 4096 {
                    break;
                }
            }
            if !word.is_empty() {
                self.mentions.push(Mention {
                    offset,
                    word,
                    in_code,
                });
            }
        }
    }

    /// The titles of the sections that have text in `range`: the one that it starts in, and those that start in it.
    pub fn sections_in(&self, range: &Range<usize>) -> &[Heading] {
        let first = self
            .headings
            .partition_point(|heading| heading.offset <= range.start)
            .saturating_sub(1);
        let end = self
            .headings
            .partition_point(|heading| heading.offset < range.end);
        &self.headings[first..end.max(first)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_survive_markup_characters_and_crlf() {
        let outline =
            Outline::of("See @my_long_name.md\r\nand @a[1].md, not a@b.md or `@c.md`.\r\n");
        let words: Vec<_> = outline
            .mentions
            .iter()
            .map(|mention| mention.word.as_str())
            .collect();
        assert_eq!(words, ["my_long_name.md", "a[1].md,"]);
    }

    #[test]
    fn sections_include_the_one_that_a_range_starts_in() {
        let text = "# One\na\n## `Two`\nb\n```\n# code\n```\n# Three\nc\n";
        let outline = Outline::of(text);
        let lost = text.find('b').unwrap()..text.len();
        let titles: Vec<_> = outline
            .sections_in(&lost)
            .iter()
            .map(|heading| heading.title.as_str())
            .collect();
        assert_eq!(titles, ["Two", "Three"]);
    }
}
