//! Configuration files, and the environment variables that move or disable them.

use std::path::{Path, PathBuf};

use inctx_files::World;

use super::Flavour;
use crate::common::settings::{Format, Settings};
use crate::common::upward;

pub(super) struct Config {
    pub settings: Settings,
    pub global: PathBuf,
    /// Every folder that may hold configuration and skills.
    pub folders: Vec<PathBuf>,
}

impl Flavour {
    pub(super) fn variable(&self, name: &str) -> String {
        format!("{}_{name}", self.name.to_uppercase())
    }

    pub(super) fn disables(&self, world: &World, what: &str) -> bool {
        world
            .environment
            .flag(&self.variable(&format!("DISABLE_{what}")))
    }

    /// Whether it reads Claude Code's `PROMPT` or `SKILLS`.
    pub(super) fn reads_claude(&self, world: &World, what: &str) -> bool {
        !self.disables(world, "CLAUDE_CODE")
            && !self.disables(world, &format!("CLAUDE_CODE_{what}"))
    }

    /// The user's own folder of configuration.
    pub(crate) fn home(&self, world: &World) -> PathBuf {
        world
            .path_variable("XDG_CONFIG_HOME")
            .unwrap_or_else(|| world.home.join(".config"))
            .join(self.name)
    }

    pub(super) fn extra_folder(&self, world: &World) -> Option<PathBuf> {
        world.path_variable(&self.variable("CONFIG_DIR"))
    }
}

impl Config {
    /// The user's; the project's from the root down; then those in its own folders. Their lists are joined.
    pub(super) fn read(world: &World, flavour: &Flavour) -> Self {
        let global = flavour.home(world);
        let project = if flavour.disables(world, "PROJECT_CONFIG") {
            Vec::new()
        } else {
            upward(world)
        };
        let in_folders = |folders: &[&Path]| -> Vec<PathBuf> {
            let of_stem = |stem| {
                folders
                    .iter()
                    .flat_map(move |f| ["json", "jsonc"].map(|end| f.join(format!("{stem}.{end}"))))
            };
            flavour.config_stems.iter().flat_map(of_stem).collect()
        };

        let holders = project.iter().copied().chain([world.home.as_path()]);
        let mut folders: Vec<_> = holders
            .flat_map(|folder| flavour.folders.iter().map(|name| folder.join(name)))
            .collect();
        folders.extend(flavour.extra_folder(world));

        let mut files = in_folders(&[&global]);
        files.extend(world.path_variable(&flavour.variable("CONFIG")));
        files.extend(in_folders(
            &project.iter().rev().copied().collect::<Vec<_>>(),
        ));
        files.extend(folders.iter().flat_map(|folder| in_folders(&[folder])));
        folders.insert(0, global.clone());
        Self {
            settings: Settings::read(world, Format::Jsonc, files),
            global,
            folders,
        }
    }
}
