//! Differences between texts, by lines.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

/// Past this a diff is rougher, which can make a conflict of what would have merged.
const DIFF_TIME: Duration = Duration::from_millis(500);

pub(crate) fn lines<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(old, new)
}

pub fn unified(path: &str, old: Option<&str>, new: Option<&str>) -> String {
    let [from, to] = [old, new].map(|text| if text.is_some() { path } else { "/dev/null" });
    lines(old.unwrap_or_default(), new.unwrap_or_default())
        .unified_diff()
        .header(from, to)
        .to_string()
}

/// Each run of the base's lines that `changed` replaces, and with what.
fn edits(base: &str, changed: &str) -> Vec<(Range<usize>, String)> {
    let diff = lines(base, changed);
    let differing = diff
        .ops()
        .iter()
        .filter(|step| step.tag() != DiffTag::Equal);
    differing
        .map(|step| {
            (
                step.old_range(),
                step.new_range()
                    .filter_map(|at| diff.new_slice(at))
                    .collect(),
            )
        })
        .collect()
}

/// None if both change one line. Unlike git's, it takes edits of neighbouring lines, and two additions in one place
/// with `theirs` first, since a note is mostly a list that grows at its end.
pub fn merged(base: &str, theirs: &str, ours: &str) -> Option<String> {
    let is_open = |text: &str| !text.is_empty() && !text.ends_with('\n');
    let [base, first, second] = [base, theirs, ours].map(|text| {
        if is_open(text) {
            format!("{text}\n")
        } else {
            text.into()
        }
    });
    let mut all = [edits(&base, &first), edits(&base, &second)].concat();
    all.sort_by_key(|(range, _)| (range.start, range.end));
    // Of two additions in one place, one may only go on from the other.
    all.dedup_by(|later, first| {
        let is_same = later.0 == first.0
            && (later.1 == first.1
                || (first.0.is_empty()
                    && (later.1.starts_with(&first.1) || first.1.starts_with(&later.1))));
        (is_same && later.1.len() > first.1.len()).then(|| std::mem::swap(later, first));
        is_same
    });
    let (old, mut text, mut next) = (lines(&base, ""), String::new(), 0);
    let kept = |range: Range<usize>| range.filter_map(|at| old.old_slice(at)).collect::<String>();
    for (range, new) in all {
        text += &(kept(Some(next..range.start).filter(|_| next <= range.start)?) + &new);
        next = range.end;
    }
    text += &kept(next..old.old_len());
    (is_open(theirs) && is_open(ours)).then(|| text.pop());
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::merged;

    #[test]
    fn only_edits_of_one_line_conflict() {
        assert_eq!(
            merged("a\nb\n", "A\nb\n", "a\nB\n").as_deref(),
            Some("A\nB\n")
        );
        assert_eq!(
            merged("a\n", "a\nb\n", "a\nb\nc\n").as_deref(),
            Some("a\nb\nc\n")
        );
        assert_eq!(merged("a", "a\nb", "a\nc").as_deref(), Some("a\nb\nc"));
        assert_eq!(
            merged("a\r\nb\r\n", "a\r\nb\r\nc\r\n", "a\r\n").as_deref(),
            Some("a\r\nc\r\n")
        );
        assert_eq!(merged("a\n", "b\n", "b\n").as_deref(), Some("b\n"));
        assert_eq!(
            [
                merged("a\n", "b\n", "c\n"),
                merged("a\nb\n", "", "a\nnew\nb\n")
            ],
            [None, None]
        );
    }
}
