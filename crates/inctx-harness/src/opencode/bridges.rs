//! What `inctx sync` can build for OpenCode and its forks: entries in `instructions`, which load at the start.

use inctx_edit::settings::Setting;
use inctx_files::World;

use super::Flavour;
use crate::bridge::{Bridge, BridgeSet, MissingSource};

impl Flavour {
    pub(crate) fn alternatives(&self, world: &World, source: &MissingSource) -> Vec<BridgeSet> {
        let folder = if source.is_personal {
            self.home(world)
        } else {
            world.root().to_owned()
        };
        let [plain, commented] =
            ["json", "jsonc"].map(|ending| folder.join(format!("{}.{ending}", self.name)));
        let at = if world.holds_file(&commented) {
            commented
        } else {
            plain
        };
        let listed = vec![Bridge::Setting {
            at,
            setting: Setting::item(&["instructions"], source.name(world)),
        }];
        let is_for_all =
            source.is_resident() && (source.is_personal || source.holder == world.root());
        is_for_all.then_some(listed).into_iter().collect()
    }
}
