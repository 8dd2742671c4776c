//! What a real harness sent when it played a case, and the versions on which that was verified.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{Harness, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    /// The version on which it was recorded, which is the first of its range.
    pub version: Option<String>,
    /// The last version of its range. Without one, the range ends at the harness's newest verified version, so that a
    /// release which changes nothing touches no recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_version: Option<String>,
    pub requests: Vec<RecordedRequest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedRequest {
    /// The step that led to the request, or `start`.
    pub after: String,
    pub markers: Vec<String>,
}

/// The first request in which two recordings differ.
#[derive(Debug)]
pub struct Drift {
    pub after: String,
    pub recorded: Vec<String>,
    pub seen: Vec<String>,
}

/// Returns the `MARK_` words in a request's text.
pub fn markers(text: &str) -> Vec<String> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("MARK_[a-z0-9_]+").expect("the pattern is valid"));
    let found = MARKER.find_iter(text);
    found.map(|marker| marker.as_str().to_owned()).collect()
}

impl Recording {
    /// Returns the harness's verified versions that lie in the range, newest first.
    pub fn versions(&self, harness: &Harness) -> Vec<&'static str> {
        let first = self.version.as_deref().and_then(Version::parse);
        let last = self.last_version.as_deref().and_then(Version::parse);
        let mut versions = harness.versions.to_vec();
        versions.retain(|text| {
            let version = Version::parse(text);
            first <= version && (last.is_none() || version <= last)
        });
        versions
    }

    /// Ends the range before `installed`, a version on which the recording was not verified. Returns false, and changes
    /// nothing, if the range has no earlier version.
    pub fn end_before(&mut self, harness: &Harness, installed: Option<&str>) -> bool {
        let installed = installed.and_then(Version::parse);
        let mut versions = self.versions(harness).into_iter();
        let Some(last) = versions.find(|version| Version::parse(version) < installed) else {
            return false;
        };
        self.last_version = Some(last.to_owned());
        true
    }

    /// Compares the markers of each request. Their order counts only if `is_ordered`.
    pub fn drift(&self, seen: &[RecordedRequest], is_ordered: bool) -> Option<Drift> {
        for (recorded, seen) in self.requests.iter().zip(seen) {
            let mut drift = Drift {
                after: recorded.after.clone(),
                recorded: recorded.markers.clone(),
                seen: seen.markers.clone(),
            };
            if !is_ordered {
                drift.recorded.sort();
                drift.seen.sort();
            }
            if drift.recorded != drift.seen {
                return Some(drift);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude_code::HARNESS;

    #[test]
    fn a_range_ends_at_the_last_version_that_it_was_verified_on() {
        let table = [
            ("2.1.281", "2.1.358", Some("2.1.281")),
            ("2.1.358", "2.1.359", Some("2.1.358")),
            ("2.1.358", "2.1.358", None),
            ("2.1.358", "2.1.281", None),
        ];
        for (first, installed, last) in table {
            let mut recording = Recording {
                version: Some(first.into()),
                last_version: None,
                requests: Vec::new(),
            };
            let has_ended = recording.end_before(&HARNESS, Some(installed));
            assert_eq!(has_ended, last.is_some(), "{first} {installed}");
            assert_eq!(recording.last_version.as_deref(), last);
        }
    }
}
