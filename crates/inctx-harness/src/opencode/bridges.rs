//! What `inctx sync` can build for OpenCode and its forks: entries in `instructions`, which load at the start.

use inctx_core::internal::World;
use inctx_edit::settings::Setting;

use super::Flavour;
use crate::bridge::{Bridge, Lack, Way};

impl Flavour {
    pub(crate) fn ways(&self, world: &World, lack: &Lack) -> Vec<Way> {
        let folder = if lack.is_personal { self.home(world) } else { world.root().to_owned() };
        let [plain, commented] = ["json", "jsonc"].map(|ending| folder.join(format!("{}.{ending}", self.name)));
        let at = if world.holds_file(&commented) { commented } else { plain };
        let listed = vec![Bridge::Setting { at, setting: Setting::item(&["instructions"], lack.name(world)) }];
        let is_for_all = lack.is_resident() && (lack.is_personal || lack.holder == world.root());
        is_for_all.then_some(listed).into_iter().collect()
    }
}
