//! Views of a note's history.

use serde_json::json;
use similar::DiffTag;

use crate::{
    Error, ExportedVersion, Memory, NotePath, Result, Tier, Version, VersionFilter, merge,
};

/// A line of a note, with the version that brought it.
pub struct BlamedLine<'a> {
    pub origin: &'a Version,
    pub text: &'a str,
}

/// Returns a note's versions with their texts, the oldest first.
pub fn of(memory: &dyn Memory, path: &NotePath) -> Result<Vec<Version>> {
    let mut versions = memory.versions(path.tier, Some(path), &VersionFilter::all_with_text())?;
    if versions.is_empty() {
        return Err(Error::no_note(path));
    }
    versions.reverse();
    Ok(versions)
}

/// Returns whether any field of any version or proposal in a tier contains `text`.
pub fn contains(memory: &dyn Memory, tier: Tier, text: &str) -> Result<bool> {
    let versions = memory.versions(tier, None, &VersionFilter::all_with_text())?;
    let versions: Vec<_> = versions.into_iter().map(ExportedVersion::from).collect();
    // Searching the serialised records covers every field, also one that is added later.
    let records = json!([versions, memory.proposals(tier)?]).to_string();
    Ok(records.contains(json!(text).to_string().trim_matches('"')))
}

/// Gives every line the same ending, so that a last line stays the same line once more lines follow it.
fn with_uniform_endings(text: &str) -> String {
    text.lines()
        .map(|line| line.replace('\r', " ") + "\n")
        .collect()
}

/// Returns each line of the latest text. `versions` has the oldest first.
pub fn blame(versions: &[Version]) -> Vec<BlamedLine<'_>> {
    let mut origins: Vec<&Version> = Vec::new();
    let mut latest = "";
    for version in versions {
        if version.redacted.is_some() && version.text.is_none() {
            continue;
        }
        let text = version.text.as_deref().unwrap_or_default();
        let before = with_uniform_endings(latest);
        let after = with_uniform_endings(text);
        let mut next_origins = Vec::new();
        for step in merge::lines(&before, &after).ops() {
            if step.tag() == DiffTag::Equal {
                next_origins.extend_from_slice(&origins[step.old_range()]);
            } else {
                next_origins.extend(std::iter::repeat_n(version, step.new_range().len()));
            }
        }
        origins = next_origins;
        latest = text;
    }
    origins
        .into_iter()
        .zip(latest.lines())
        .map(|(origin, text)| BlamedLine { origin, text })
        .collect()
}
