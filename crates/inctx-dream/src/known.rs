//! The notes and rules that there are now, as far as the caller may read them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use inctx_files::layout::FoundKind;
use inctx_files::{World, paths};
use inctx_harness::inventory::Inventory;
use inctx_memory::proposal::Proposal;
use inctx_memory::{Memory, Tier};

use crate::Error;
use crate::words::{Terms, terms};

pub struct Known<'a> {
    pub world: &'a World,
    /// By path: a note's starts with `/`, and a rule's or a skill's is from the repository's root.
    pub(crate) texts: BTreeMap<String, String>,
    pub(crate) skills: Vec<String>,
    pub proposals: Vec<Proposal>,
    files: OnceCell<Vec<PathBuf>>,
}

impl<'a> Known<'a> {
    /// What is one person's stays out, since a proposal shows it to the whole project.
    pub fn read(world: &'a World, memory: &dyn Memory) -> Result<Self, Error> {
        let mut known = Self {
            world,
            texts: BTreeMap::new(),
            skills: Vec::new(),
            proposals: Vec::new(),
            files: OnceCell::new(),
        };
        for tier in memory
            .tiers()?
            .into_iter()
            .filter(|tier| matches!(tier, Tier::Org | Tier::Project))
        {
            known.texts.extend(
                memory
                    .under(tier.name(), true)?
                    .into_iter()
                    .map(|note| (note.path, note.text)),
            );
            known.proposals.extend(memory.proposals(tier)?);
        }
        for found in world
            .git_root
            .iter()
            .flat_map(|_| Inventory::of_project(world).found)
            .filter(|found| !world.is_bridge(&found.path))
        {
            let name = paths::relative(world.root(), &world.real(&found.path)).filter(|name| {
                name.ends_with(".md") && !name.ends_with(".local.md") && !name.starts_with(".git/")
            });
            let Some((name, text)) = name.and_then(|name| Some((name.clone(), known.text(&name)?)))
            else {
                continue;
            };
            known.skills.extend(
                (found.kind == FoundKind::Skill && !known.texts.contains_key(&name))
                    .then(|| name.clone()),
            );
            known.texts.insert(name, text);
        }
        Ok(known)
    }

    pub(crate) fn text(&self, path: &str) -> Option<String> {
        let file = || {
            Some(self.world.root().join(path))
                .filter(|file| !path.starts_with('/') && self.world.inside(self.world.root(), file))
        };
        self.texts
            .get(path)
            .cloned()
            .or_else(|| Some(self.world.read(&file()?)?.text.clone()))
    }

    /// All of the repository's that git does not ignore.
    pub(crate) fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            ignore::Walk::new(self.world.root())
                .flatten()
                .map(ignore::DirEntry::into_path)
                .collect()
        })
    }

    /// The words of each line that a model may already be given.
    pub(crate) fn lines(&self) -> Vec<Terms> {
        self.texts
            .iter()
            .filter(|(path, _)| !self.skills.contains(path))
            .flat_map(|(_, text)| text.lines())
            .map(terms)
            .collect()
    }
}
