//! The relative links in a Markdown text, which must be rewritten when the text moves to another folder.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use crate::paths;

/// These characters would end a link's destination, or change its meaning.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'(')
    .add(b')')
    .add(b'<')
    .add(b'>')
    .add(b'#')
    .add(b'?')
    .add(b'%');

/// Returns the byte ranges of the paths in the text's relative links and images, without any `#fragment`.
fn relative_paths(text: &str) -> Vec<Range<usize>> {
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let mut starts = Vec::new();
    for (event, range) in events.by_ref() {
        if let Event::Start(
            Tag::Link {
                link_type: LinkType::Inline,
                ..
            }
            | Tag::Image {
                link_type: LinkType::Inline,
                ..
            },
        ) = event
        {
            starts.extend(
                text[range.clone()]
                    .rfind("](")
                    .map(|at| range.start + at + 2),
            );
        }
    }
    for (_, definition) in events.reference_definitions().iter() {
        starts.extend(
            text[definition.span.clone()]
                .find("]:")
                .map(|at| definition.span.start + at + 2),
        );
    }
    starts.sort_unstable();
    starts.dedup();
    starts
        .into_iter()
        .filter_map(|start| relative_path_at(text, start))
        .collect()
}

/// Returns the path of the destination that follows byte `start`, unless it is a URL or starts at a root.
fn relative_path_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start();
    let bracketed = rest.strip_prefix('<');
    let destination = bracketed.unwrap_or(rest);
    let mut depth = 0;
    let mut length = destination.len();
    for (at, character) in destination.char_indices() {
        match character {
            '#' | '?' | '>' | '\n' => {}
            _ if bracketed.is_some() => continue,
            '(' => {
                depth += 1;
                continue;
            }
            ')' if depth > 0 => {
                depth -= 1;
                continue;
            }
            ')' | ' ' | '\t' | '\r' => {}
            _ => continue,
        }
        length = at;
        break;
    }
    let path = &destination[..length];
    let first = text.len() - destination.len();
    (!path.is_empty() && !path.contains(':') && !path.starts_with(['/', '~']))
        .then_some(first..first + length)
}

/// Rewrites the text's relative links for a file in `folder`.
///
/// `target` gives the file that a link's path stands for. Where it gives none, the link stays as it is.
pub fn relinked(text: &str, folder: &Path, target: impl Fn(&str) -> Option<PathBuf>) -> String {
    let mut rewritten = text.to_owned();
    if !text.contains("](") && !text.contains("]:") {
        return rewritten;
    }
    for range in relative_paths(text).into_iter().rev() {
        let written = &text[range.clone()];
        let name = percent_decode_str(written).decode_utf8_lossy();
        let Some(target) = target(&name).filter(|target| *target != paths::resolve(folder, &*name))
        else {
            continue;
        };
        let mut route = String::new();
        // The library escapes all that is not ASCII, which would make a Chinese name unreadable.
        for character in paths::route(folder, &target).chars() {
            if character.is_ascii() {
                route.extend(utf8_percent_encode(
                    character.encode_utf8(&mut [0; 4]),
                    ESCAPED,
                ));
            } else {
                route.push(character);
            }
        }
        if route.is_empty() {
            route.push('.');
        }
        if written.ends_with('/') && !route.ends_with('/') {
            route.push('/');
        }
        rewritten.replace_range(range, &route);
    }
    rewritten
}

/// Returns the line without the paths of its relative links, so that it equals its copy in another folder.
pub fn without_relative_paths(line: &str) -> Cow<'_, str> {
    let mut starts: Vec<_> = line.match_indices("](").map(|(at, _)| at + 2).collect();
    if line.trim_start().starts_with('[') {
        starts.extend(line.find("]:").map(|at| at + 2));
    }
    if starts.is_empty() {
        return line.into();
    }
    starts.sort_unstable();
    let mut plain = String::new();
    let mut copied = 0;
    for start in starts {
        if start >= copied
            && let Some(range) = relative_path_at(line, start)
        {
            plain += &line[copied..range.start];
            copied = range.end;
        }
    }
    (plain + &line[copied..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_lead_to_the_same_files_from_another_folder() {
        let table = [
            (
                "[a](a.md) and ![b](../b.png \"title\")",
                "[a](../web/a.md) and ![b](../b.png \"title\")",
            ),
            (
                "[a](a.md#part) [b](#part)",
                "[a](../web/a.md#part) [b](#part)",
            ),
            (
                "[![badge](b.svg)](docs/)",
                "[![badge](../web/b.svg)](../web/docs/)",
            ),
            (
                "[a](<my 文件.md>) [b](my%20b.md)",
                "[a](<../web/my%20文件.md>) [b](../web/my%20b.md)",
            ),
            (
                "[a](app/(shop)/page.tsx)",
                "[a](../web/app/%28shop%29/page.tsx)",
            ),
            (
                "See [a].\r\n\r\n[a]: ./a.md\r\n",
                "See [a].\r\n\r\n[a]: ../web/a.md\r\n",
            ),
            (
                "[a](https://example.com/a) [b](/b.md) `[c](c.md)`",
                "[a](https://example.com/a) [b](/b.md) `[c](c.md)`",
            ),
            ("```\n[a](a.md)\n```", "```\n[a](a.md)\n```"),
        ];
        for (text, expected) in table {
            let copy = relinked(text, Path::new("/repo/rules"), |name| {
                Some(paths::resolve(Path::new("/repo/web"), name))
            });
            assert_eq!(copy, expected);
            for (line, copied) in text.lines().zip(copy.lines()) {
                assert_eq!(without_relative_paths(line), without_relative_paths(copied));
            }
        }
    }
}
