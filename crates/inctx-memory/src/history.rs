//! Views of a note's history.

use similar::DiffTag;

use crate::{Error, Memory, NotePath, Result, Version, VersionFilter, merge};

/// With their texts, the oldest first.
pub fn of(memory: &dyn Memory, path: &NotePath) -> Result<Vec<Version>> {
    let mut versions = memory.versions(
        path.tier,
        Some(path),
        &VersionFilter {
            with_text: true,
            ..VersionFilter::default()
        },
    )?;
    versions.reverse();
    Some(versions)
        .filter(|versions| !versions.is_empty())
        .ok_or_else(|| Error::no_note(path))
}

/// Each line of the latest text, with the version that brought it.
pub fn blame(versions: &[Version]) -> Vec<(&Version, &str)> {
    let (mut origins, mut old): (Vec<&Version>, _) = (Vec::new(), "");
    for version in versions
        .iter()
        .filter(|version| version.redacted.is_none() || version.text.is_some())
    {
        let new = version.text.as_deref().unwrap_or_default();
        // A last line is the same line once it has an end.
        let [before, after] = [old, new].map(|text| {
            text.lines()
                .map(|line| line.replace('\r', " ") + "\n")
                .collect::<String>()
        });
        let diff = merge::lines(&before, &after);
        let step = |step: &similar::DiffOp| {
            if step.tag() == DiffTag::Equal {
                origins[step.old_range()].to_vec()
            } else {
                vec![version; step.new_range().len()]
            }
        };
        (origins, old) = (diff.ops().iter().flat_map(step).collect(), new);
    }
    origins.into_iter().zip(old.lines()).collect()
}
