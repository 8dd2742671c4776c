//! The bridges that were chosen, and the files that they make.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use inctx_edit::settings::Setting;
use inctx_edit::{Change, Node, Wanted};
use inctx_files::{Walk, World, links, paths};
use inctx_harness::Harness;
use inctx_harness::bridge::{Bridge, link_target};
use serde::Serialize;

use super::obstacle::Ground;

#[derive(Clone, Default)]
pub(super) struct Plan {
    bridges: BTreeMap<PathBuf, Vec<(&'static Harness, Bridge)>>,
}

/// Why inctx keeps something at a path.
pub struct Purpose {
    pub harnesses: BTreeSet<&'static str>,
    pub kind: BridgeKind,
    /// What it copies or links to.
    pub sources: Vec<PathBuf>,
    pub import_lines: Vec<String>,
    /// The names of the settings that it sets, with dots between their parts.
    pub settings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BridgeKind {
    Link,
    Copy,
    Import,
    Rule,
    Setting,
}

impl Purpose {
    fn add(&mut self, ground: &Ground, bridge: &Bridge) {
        match bridge {
            Bridge::Link { at, to } => {
                self.kind = if ground.copies_at(at) {
                    BridgeKind::Copy
                } else {
                    BridgeKind::Link
                };
                self.sources.push(to.clone());
            }
            Bridge::Copy { from, .. } => {
                self.kind = BridgeKind::Copy;
                self.sources.push(from.clone());
            }
            Bridge::Rule { from, .. } => {
                self.kind = BridgeKind::Rule;
                self.sources.push(from.clone());
            }
            Bridge::Import { line, .. } => {
                self.kind = BridgeKind::Import;
                if !self.import_lines.contains(line) {
                    self.import_lines.push(line.clone());
                }
            }
            Bridge::Setting { setting, .. } => {
                self.kind = BridgeKind::Setting;
                let name = setting.key.join(".");
                if !self.settings.contains(&name) {
                    self.settings.push(name);
                }
            }
        }
    }
}

impl Plan {
    pub(super) fn add(&mut self, harness: &'static Harness, bridge_set: &[Bridge]) {
        for bridge in bridge_set {
            let there = self.bridges.entry(bridge.at().to_owned()).or_default();
            if !there.iter().any(|(_, other)| other == bridge) {
                there.push((harness, bridge.clone()));
            }
        }
    }

    /// Whether it has a link, or a copy in place of one.
    pub(super) fn has_links(&self) -> bool {
        self.bridges
            .values()
            .flatten()
            .any(|(_, bridge)| matches!(bridge, Bridge::Link { .. }))
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.bridges.contains_key(path)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bridges.is_empty()
    }

    /// Whether the path is free, or has bridges that can share a file with this one.
    pub(super) fn has_room_for(&self, bridge: &Bridge) -> bool {
        self.bridges
            .get(bridge.at())
            .into_iter()
            .flatten()
            .all(|(_, other)| match (bridge, other) {
                (
                    Bridge::Import { .. } | Bridge::Copy { .. },
                    Bridge::Import { .. } | Bridge::Copy { .. },
                ) => true,
                (Bridge::Setting { .. }, Bridge::Setting { .. }) => true,
                _ => bridge == other,
            })
    }

    pub(super) fn wanted(&self, ground: &Ground) -> BTreeMap<PathBuf, Wanted> {
        let world = &ground.world;
        let mut wanted = BTreeMap::new();
        for (at, bridges) in &self.bridges {
            let mut parts = Vec::new();
            let mut settings = Vec::new();
            for (_, bridge) in bridges {
                match bridge {
                    Bridge::Link { to, .. } if ground.copies_at(at) => {
                        wanted.extend(copies(world, at, to))
                    }
                    Bridge::Link { to, .. } => {
                        let target =
                            paths::route(&world.real(paths::parent(at)), &beside_real(world, to));
                        wanted.insert(at.clone(), Wanted::Whole(Node::Link(target.into())));
                    }
                    Bridge::Rule { text, .. } => {
                        wanted.insert(at.clone(), Wanted::Whole(Node::file(&**text)));
                    }
                    Bridge::Import { line: text, .. } | Bridge::Copy { text, .. } => {
                        parts.push(&**text)
                    }
                    Bridge::Setting { setting, .. } => add_setting(&mut settings, setting),
                }
            }
            if !parts.is_empty() {
                wanted.insert(at.clone(), Wanted::Block(parts.join("\n\n")));
            }
            if !settings.is_empty() {
                wanted.insert(at.clone(), Wanted::Settings(settings));
            }
        }
        wanted
    }

    pub(super) fn purposes(&self, ground: &Ground) -> BTreeMap<PathBuf, Purpose> {
        let mut purposes = BTreeMap::new();
        for (at, bridges) in &self.bridges {
            let mut purpose = Purpose {
                harnesses: BTreeSet::new(),
                kind: BridgeKind::Copy,
                sources: Vec::new(),
                import_lines: Vec::new(),
                settings: Vec::new(),
            };
            for (harness, bridge) in bridges {
                purpose.harnesses.insert(harness.name);
                purpose.add(ground, bridge);
            }
            purposes.insert(at.clone(), purpose);
        }
        purposes
    }

    pub(super) fn caveats(&self, changes: &[Change]) -> BTreeSet<String> {
        let changed = changes
            .iter()
            .filter_map(|change| self.bridges.get(&change.path))
            .flatten();
        changed
            .filter_map(|(harness, bridge)| (harness.bridges.caveat)(bridge))
            .map(str::to_owned)
            .collect()
    }
}

/// `path` by its own name, in the real folder that it is in.
fn beside_real(world: &World, path: &Path) -> PathBuf {
    world
        .real(paths::parent(path))
        .join(path.file_name().unwrap_or_default())
}

/// Of two numbers for one limit, the larger serves both.
fn add_setting(settings: &mut Vec<Setting>, new: &Setting) {
    match settings
        .iter_mut()
        .find(|old| !old.is_item && old.key == new.key)
    {
        Some(old) if old.value.as_u64() < new.value.as_u64() => *old = new.clone(),
        Some(_) => {}
        None => settings.push(new.clone()),
    }
}

/// Returns the copies that stand in for a link. What git ignores in a skill's folder, such as a key or a cache, is not copied.
fn copies(world: &World, at: &Path, to: &Path) -> Vec<(PathBuf, Wanted)> {
    let is_ignored = |path: &Path| inctx_harness::inventory::is_ignored(world, path);
    let copy = |from: &PathBuf| {
        let file = world.read(from).filter(|file| file.unread_bytes() == 0)?;
        let place = paths::resolve(at, from.strip_prefix(to).ok()?);
        let bytes = if file.is_utf8() && from.extension().is_some_and(|ending| ending == "md") {
            // A link within a skill's folder leads to the copy beside it.
            let target = |link: &str| {
                link_target(world, &file, link).filter(|target| !target.starts_with(to))
            };
            links::relinked(&file.text, paths::parent(&place), target)
                .into_bytes()
                .into()
        } else {
            file.bytes().into()
        };
        let node = Node::File {
            bytes,
            like: Some(file.real.clone()),
        };
        (!is_ignored(from) || is_ignored(&place)).then_some((place, Wanted::Whole(node)))
    };
    let files = if world.is_folder(to) {
        world.files_under(to, Walk::ALL)
    } else {
        vec![to.to_owned()]
    };
    files.iter().filter_map(copy).collect()
}
