//! What earlier processes have worked out from files, so that a short-lived one need not read them all again.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Metadata;

/// Some file systems keep times to two seconds, so a younger file could change again and keep its time.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// Facts about files, each of which holds while its file keeps its size and its time.
///
/// As text it has a line for each fact: a key in hex, a space, and JSON. A line that cannot be read is passed over.
pub struct Memo {
    text: String,
    facts: FxHashMap<u64, Range<usize>>,
    additions: RefCell<String>,
    now: SystemTime,
}

fn key(topic: &str, path: &Path, metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    topic.hash(&mut hasher);
    path.as_os_str().hash(&mut hasher);
    metadata.size.hash(&mut hasher);
    metadata.modified.hash(&mut hasher);
    hasher.finish()
}

impl Memo {
    /// `text` is all the additions of earlier processes, and `now` is a time before any file is looked at.
    pub fn new(text: String, now: SystemTime) -> Self {
        let mut facts = FxHashMap::default();
        let mut end = 0;
        for line in text.split_inclusive('\n') {
            end += line.len();
            if let Some((hex, json)) = line.split_once(' ')
                && let Ok(key) = u64::from_str_radix(hex, 16)
            {
                facts.insert(key, end - json.len()..end);
            }
        }
        Self {
            text,
            facts,
            additions: RefCell::default(),
            now,
        }
    }

    /// Returns the lines to append to the text for the next process.
    pub fn take_additions(&self) -> String {
        self.additions.take()
    }

    pub(crate) fn get<T: DeserializeOwned>(
        &self,
        topic: &str,
        path: &Path,
        metadata: &Metadata,
    ) -> Option<T> {
        let range = self.facts.get(&key(topic, path, metadata))?;
        serde_json::from_str(&self.text[range.clone()]).ok()
    }

    pub(crate) fn add(&self, topic: &str, path: &Path, metadata: &Metadata, fact: &impl Serialize) {
        let age = self.now.duration_since(metadata.modified);
        if age.is_ok_and(|age| age > SETTLING_TIME)
            && let Ok(json) = serde_json::to_string(fact)
        {
            let key = key(topic, path, metadata);
            *self.additions.borrow_mut() += &format!("{key:x} {json}\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileKind;

    #[test]
    fn a_fact_holds_for_one_version_of_a_file_that_has_settled() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let file = |size, seconds| Metadata::new(FileKind::File, size, at(seconds));
        let first = Memo::new(String::new(), at(100));
        first.add("topic", Path::new("old"), &file(5, 50), &"a\nb");
        first.add("topic", Path::new("young"), &file(5, 99), &"c");

        let second = Memo::new(first.take_additions() + "12 {\"torn", at(200));
        let get = |topic, name, file| second.get::<String>(topic, Path::new(name), &file);
        assert_eq!(get("topic", "old", file(5, 50)).as_deref(), Some("a\nb"));
        assert_eq!(get("topic", "old", file(6, 50)), None);
        assert_eq!(get("topic", "old", file(5, 51)), None);
        assert_eq!(get("other", "old", file(5, 50)), None);
        assert_eq!(get("topic", "young", file(5, 99)), None);
    }
}
