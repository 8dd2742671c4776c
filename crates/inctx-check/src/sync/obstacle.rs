//! What keeps a bridge from being built, although the harness would read it.

use std::path::Path;

use inctx_edit::{Checkout, Draft, Lock, settings};
use inctx_files::World;
use inctx_harness::bridge::Bridge;
use inctx_harness::inventory::is_ignored;

pub(super) enum Obstacle {
    /// A setting that cannot be made must not hold up the others in its file.
    Setting(settings::Error),
    /// It would copy a file that git ignores, which may be private, into one that gets committed.
    PrivateSource,
    /// It would be a copy that git ignores. That goes stale with the next pull, and CI cannot see it.
    IgnoredCopy,
}

impl Obstacle {
    pub(super) fn sentence(&self, world: &World, bridge: &Bridge) -> String {
        let place = world.show(bridge.at());
        match self {
            Self::Setting(cause) => format!("inctx cannot edit {place}: {cause}."),
            Self::PrivateSource => "Git ignores it, so inctx makes no copy of it.".into(),
            Self::IgnoredCopy => format!(
                "Git ignores {place}, so a copy there would go stale where CI cannot see it."
            ),
        }
    }

    /// Returns what to do instead of the harness's usual advice.
    pub(super) fn fix(&self) -> Option<&'static str> {
        match self {
            Self::IgnoredCopy => Some(
                "Have git track that file, or deliver the rule with the hook of `inctx install`.",
            ),
            Self::Setting(_) | Self::PrivateSource => None,
        }
    }
}

/// What git makes of the repository's paths.
pub(super) struct Ground<'a> {
    /// The files without any bridge.
    pub bare: Draft,
    pub world: World,
    pub lock: Lock,
    pub checkout: &'a Checkout,
    /// Whether copies stand in for links.
    pub copies: bool,
}

impl Ground<'_> {
    /// Whether `path` is in the repository, but in no other clone of it.
    pub(super) fn is_local(&self, path: &Path) -> bool {
        is_ignored(&self.world, path) && !self.checkout.tracks(path)
    }

    /// Whether a link at `at` is written as a copy. A link that git ignores is no teammate's concern.
    pub(super) fn copies_at(&self, at: &Path) -> bool {
        self.copies && (self.checkout.lacks_links() || !self.is_local(at))
    }

    pub(super) fn obstacle(&self, bridge: &Bridge) -> Option<Obstacle> {
        let (at, from) = match bridge {
            Bridge::Setting { at, setting } => {
                let text = self
                    .bare
                    .text(&self.lock.settings_file(&self.bare, at))
                    .unwrap_or_default();
                return setting.added_to(at, &text).err().map(Obstacle::Setting);
            }
            Bridge::Link { at, .. } if !self.copies_at(at) => return None,
            Bridge::Import { .. } => return None,
            Bridge::Link { at, to: from }
            | Bridge::Copy { at, from, .. }
            | Bridge::Rule { at, from, .. } => (at, from),
        };
        let root = self.world.root();
        if !from.starts_with(root) {
            return None;
        }
        let real = self.world.real(from);
        let is_private = self.is_local(&real) || real.starts_with(root.join(".git"));
        match (is_private, self.is_local(at)) {
            (true, false) => Some(Obstacle::PrivateSource),
            (false, true) => Some(Obstacle::IgnoredCopy),
            _ => None,
        }
    }
}
