//! The alternatives to get a shared instruction to a harness that does not read it. Each harness lists its own; `inctx sync`
//! tries them against the harness's model.

mod links;
mod source;

use std::path::{Path, PathBuf};

use inctx_edit::settings::Setting;
use inctx_files::World;

pub use links::{link_target, relinked};
pub use source::{Kind, MissingSource, plain_globs};

/// How each generated rule begins its comment.
pub const MARK: &str = "<!-- Written by `inctx sync`";

#[derive(Clone, Debug, PartialEq)]
pub enum Bridge {
    /// The link leads to a file, or to a skill's folder.
    Link {
        at: PathBuf,
        to: PathBuf,
    },
    /// A line between inctx's markers.
    Import {
        at: PathBuf,
        line: String,
    },
    /// A source's text between inctx's markers.
    Copy {
        at: PathBuf,
        from: PathBuf,
        text: String,
    },
    /// A whole file, in the harness's dialect.
    Rule {
        at: PathBuf,
        from: PathBuf,
        text: String,
    },
    Setting {
        at: PathBuf,
        setting: Setting,
    },
}

/// Bridges that work together.
pub type BridgeSet = Vec<Bridge>;

impl Bridge {
    pub fn at(&self) -> &Path {
        let (Self::Link { at, .. }
        | Self::Import { at, .. }
        | Self::Copy { at, .. }
        | Self::Rule { at, .. }
        | Self::Setting { at, .. }) = self;
        at
    }
}

/// A harness's dialect of rule files.
#[derive(Debug)]
pub struct RuleForm {
    pub(crate) ending: &'static str,
    /// The frontmatter's lines for these globs, or with none for a rule that is always on.
    pub fields: fn(&[String]) -> String,
    pub(crate) can_negate: bool,
}

/// What can be built for one harness.
#[derive(Debug)]
pub struct Bridges {
    /// Returns the harness's folder among the user's files.
    pub home: fn(&World) -> PathBuf,
    pub rule_form: Option<&'static RuleForm>,
    /// The alternatives for one source, the smallest first.
    pub alternatives: fn(&World, &MissingSource) -> Vec<BridgeSet>,
    /// What a person must also do for a bridge to work, or know of its reach.
    pub caveat: fn(&Bridge) -> Option<&'static str>,
}

impl Bridges {
    pub(crate) const NONE: Self = Self {
        home: |world| world.home.join(".agents"),
        rule_form: None,
        alternatives: |_, _| Vec::new(),
        caveat: |_| None,
    };
}

/// A YAML string. JSON's form of one is YAML too.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The `paths` field of a shared rule.
pub fn paths_field(globs: &[String]) -> String {
    let items: String = globs
        .iter()
        .map(|glob| format!("  - {}\n", quoted(glob)))
        .collect();
    if globs.is_empty() {
        items
    } else {
        format!("paths:\n{items}")
    }
}
