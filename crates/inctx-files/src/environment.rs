//! The variables and the system folders of a host.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Host;

#[derive(Clone)]
pub struct Environment {
    pub(crate) host: Arc<dyn Host>,
}

impl Environment {
    /// Returns the path of a system-wide file, such as `etc/inctx/AGENTS.md`.
    pub fn system(&self, path: &str) -> PathBuf {
        self.host.system_root().join(path)
    }

    /// An empty variable counts as not set.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.host.variable(name).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.variable(name)
            .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }
}
