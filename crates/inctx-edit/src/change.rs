//! One path's change, and its diff.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use similar::TextDiff;

/// What is at a path.
#[derive(Clone, Debug)]
pub enum Node {
    File {
        bytes: Arc<[u8]>,
        /// The file whose permissions it takes, so that a copied script still runs.
        like: Option<PathBuf>,
    },
    Link(PathBuf),
    /// A folder, a device, or a file that is unreadable or too large. It is never replaced.
    Other,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { bytes, .. }, Self::File { bytes: others, .. }) => bytes == others,
            (Self::Link(target), Self::Link(others)) => target == others,
            _ => false,
        }
    }
}

impl Node {
    pub fn file(bytes: impl Into<Vec<u8>>) -> Self {
        Self::File {
            bytes: bytes.into().into(),
            like: None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::File { bytes, .. } = self {
            str::from_utf8(bytes).ok()
        } else {
            None
        }
    }

    fn shown(&self) -> Cow<'_, str> {
        match self {
            Self::Link(target) => format!("(a link to {})\n", target.display()).into(),
            _ => self.text().unwrap_or("(not text)\n").into(),
        }
    }
}

#[derive(Debug)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Change {
    /// A unified diff, with the file called `name`.
    pub fn diff(&self, name: &str) -> String {
        let [(old_name, old), (new_name, new)] = [&self.before, &self.after].map(|node| {
            node.as_ref()
                .map_or(("/dev/null", "".into()), |node| (name, node.shown()))
        });
        TextDiff::from_lines(&*old, &*new)
            .unified_diff()
            .header(old_name, new_name)
            .to_string()
    }
}
