//! The way from one text back to another, kept in little room.

use inctx_files::sha256;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Replacements of whole lines: the index of the first, how many there are, and the text that takes their place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Patch(Vec<(usize, usize, String)>);

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

impl Patch {
    pub(crate) fn between(from: &str, to: &str) -> Self {
        let to = lines(to);
        let steps = capture_diff_slices(Algorithm::Myers, &lines(from), &to);
        let changed = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
        let patch = changed.map(|step| {
            (
                step.old_range().start,
                step.old_range().len(),
                to[step.new_range()].concat(),
            )
        });
        Self(patch.collect())
    }

    /// Returns `None` if the patch does not fit `text`.
    pub(crate) fn apply(&self, text: &str) -> Option<String> {
        let lines = lines(text);
        let mut patched = String::new();
        let mut next = 0;
        for (first, count, text) in &self.0 {
            patched += &(lines.get(next..*first)?.concat() + text);
            next = first.checked_add(*count)?;
        }
        Some(patched + &lines.get(next..)?.concat())
    }
}

/// How a file was before inctx changed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Undo {
    /// This is the hash of the text as inctx left it.
    sha256: String,
    /// There is no patch if there was no file.
    patch: Option<Patch>,
}

impl Undo {
    pub(crate) fn new(before: Option<&str>, after: &str) -> Self {
        Self {
            sha256: sha256(after.as_bytes()),
            patch: before.map(|before| Patch::between(after, before)),
        }
    }

    pub(crate) fn was_new(&self) -> bool {
        self.patch.is_none()
    }

    pub(crate) fn fits(&self, text: &str) -> bool {
        self.sha256 == sha256(text.as_bytes())
            && self
                .patch
                .as_ref()
                .is_none_or(|patch| patch.apply(text).is_some())
    }

    /// The earlier text, given one that [`fits`](Self::fits).
    pub(crate) fn before(&self, text: &str) -> Option<String> {
        self.patch.as_ref()?.apply(text)
    }
}

/// `text` with the line ends that the first line of `model` has.
pub fn with_line_ends_of(model: &str, text: &str) -> String {
    let plain = text.replace("\r\n", "\n");
    if model
        .split_once('\n')
        .is_some_and(|(first, _)| first.ends_with('\r'))
    {
        plain.replace('\n', "\r\n")
    } else {
        plain
    }
}

/// A hash that stays the same when git changes line ends at a checkout.
pub(crate) fn fingerprint(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(
        |_| sha256(bytes),
        |text| sha256(text.replace("\r\n", "\n").as_bytes()),
    )
}
