//! The lines of a harness's own file that only send the reader to `AGENTS.md`. In `AGENTS.md` they would make no sense.

/// A line made only of these words gives no instruction of its own. Any other word may be a rule, and is kept.
const WORDS: &str = "a agent agents ai all also and are at claude code coding context conventions details file follow \
    for full guidance guidelines here import in instructions is it live md more please project provides read refer repo \
    repository rules see source the this to truth of when with working";

fn has_no_words_of_its_own(line: &str) -> bool {
    let line = line.to_lowercase();
    let mut words = line
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.all(|word| WORDS.split(' ').any(|known| known == word))
}

/// How a file stands to the `AGENTS.md` that it names.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// It has nothing but a title and a pointer.
    Pointer,
    /// Each line is a title or speaks of `AGENTS.md`, in words that may say more.
    PointerInOwnWords,
    /// It has instructions. This is its text without the lines that only point.
    Instructions(String),
}

/// `names_it` says whether a line names the `AGENTS.md` that the text would go into.
pub(super) fn content(text: &str, names_it: impl Fn(&str) -> bool) -> Content {
    if text.lines().any(&names_it) {
        if text.lines().all(has_no_words_of_its_own) {
            return Content::Pointer;
        }
        if text
            .lines()
            .all(|line| line.starts_with('#') || names_it(line) || has_no_words_of_its_own(line))
        {
            return Content::PointerInOwnWords;
        }
    }
    let own = text
        .split_inclusive('\n')
        .filter(|line| !(names_it(line) && has_no_words_of_its_own(line)));
    Content::Instructions(own.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_without_words_of_their_own_are_dropped() {
        let usual = "This file provides guidance to Claude Code (claude.ai/code) when working with code in this repository.";
        let table = [
            (
                format!("# CLAUDE.md\n\n{usual}\n\nSee @AGENTS.md\n"),
                Content::Pointer,
            ),
            (
                "Please read [AGENTS.md](./AGENTS.md).".into(),
                Content::Pointer,
            ),
            (
                "# Shop\n请参阅 AGENTS.md".into(),
                Content::PointerInOwnWords,
            ),
            (
                "Read AGENTS.md, and never push.".into(),
                Content::PointerInOwnWords,
            ),
            (
                "See @AGENTS.md\nNever push.\n".into(),
                Content::Instructions("Never push.\n".into()),
            ),
            (
                "Read the code.\n".into(),
                Content::Instructions("Read the code.\n".into()),
            ),
        ];
        for (text, expected) in table {
            assert_eq!(
                content(&text, |line| line.contains("AGENTS.md")),
                expected,
                "{text}"
            );
        }
    }
}
