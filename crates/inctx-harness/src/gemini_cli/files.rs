//! Instruction files and their imports. No file hides another, and links to one file load once.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{Piece, Reason, Source};
use inctx_files::{Document, World, paths, ranges};
use rustc_hash::FxHashMap;

use super::TITLE;
use super::setup::Setup;
use crate::common::inline::{self, Importer, Site};
use crate::common::settings::texts;
use crate::common::{duplicate, verbatim};

const MAX_LEVELS: usize = 5;

#[derive(Default)]
pub(super) struct Files {
    /// This maps each file's real path to the path that it loaded under.
    loaded: FxHashMap<PathBuf, PathBuf>,
}

/// The file that `GEMINI_SYSTEM_MD` puts in place of the system prompt.
pub(super) fn system_prompt(world: &World) -> Option<Piece> {
    let value = world.environment.variable("GEMINI_SYSTEM_MD")?;
    let name = if world.environment.flag("GEMINI_SYSTEM_MD") {
        ".gemini/system.md"
    } else {
        &value
    };
    verbatim(world, &world.expand(&world.cwd, name), Reason::Start)
}

impl Files {
    /// The user's files, private memory, extensions, then the project's sorted by their whole path.
    pub(super) fn at_start(&mut self, world: &World, setup: &Setup) -> Vec<Piece> {
        let named_in = |folder: &Path| {
            setup
                .names
                .iter()
                .map(|name| folder.join(name))
                .collect::<Vec<_>>()
        };
        let mut pieces = self.load(world, setup, named_in(&setup.folder), None);

        let memory = setup.memory_folder(world);
        let index = memory.join("MEMORY.md");
        let mut notes = self.load(
            world,
            setup,
            if world.is_file(&index) {
                vec![index]
            } else {
                named_in(&memory)
            },
            None,
        );
        for note in &mut notes {
            note.source = Source::Note;
        }
        pieces.extend(notes);

        for manifest in setup.extensions(world) {
            let names = manifest
                .value
                .get("contextFileName")
                .map_or(vec!["GEMINI.md"], |names| texts(names).collect());
            let files = names
                .iter()
                .map(|name| paths::resolve(paths::parent(manifest.path()), name));
            pieces.extend(self.load(world, setup, files.collect(), None));
        }

        // Of links to one file, the first in the order of the search is kept.
        let mut project = self.unloaded(world, project_files(world, setup, &world.cwd));
        project.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        pieces.extend(
            project
                .iter()
                .flat_map(|path| expanded(world, setup, path, None)),
        );
        pieces
    }

    /// The unloaded files in the folders above `file`, outermost first.
    pub(super) fn above(&mut self, world: &World, setup: &Setup, file: &Path) -> Vec<Piece> {
        self.load(
            world,
            setup,
            project_files(world, setup, paths::parent(file)),
            Some(file),
        )
    }

    fn load(
        &mut self,
        world: &World,
        setup: &Setup,
        files: Vec<PathBuf>,
        trigger: Option<&Path>,
    ) -> Vec<Piece> {
        self.unloaded(world, files)
            .iter()
            .flat_map(|path| expanded(world, setup, path, trigger))
            .collect()
    }

    /// Returns those of `files` that exist and have not loaded, which now count as loaded.
    fn unloaded(&mut self, world: &World, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.retain(|path| {
            let Some(document) = world.read(path) else {
                return false;
            };
            match self.loaded.get(&document.real) {
                Some(first) => duplicate(world, path, first),
                None => {
                    return self
                        .loaded
                        .insert(document.real.clone(), path.clone())
                        .is_none();
                }
            }
            false
        });
        files
    }
}

fn project_files(world: &World, setup: &Setup, bottom: &Path) -> Vec<PathBuf> {
    let folders = paths::down(setup.root_of(world, &world.cwd), bottom);
    let files = folders
        .into_iter()
        .flat_map(|folder| setup.names.iter().map(|name| folder.join(name)));
    files
        .filter(|path| world.holds_file(path) && setup.admits(world, path))
        .collect()
}

fn expanded(world: &World, setup: &Setup, path: &Path, trigger: Option<&Path>) -> Vec<Piece> {
    let Some(piece) = verbatim(world, path, Reason::Start) else {
        return Vec::new();
    };
    let piece = if let Some(file) = trigger {
        piece.because(Reason::Nested).triggered_by(file)
    } else {
        piece
    };
    inline::inline(
        world,
        &piece,
        &mut Imports {
            boundary: setup.root_of(world, paths::parent(path)),
        },
    )
}

/// `@path` after white space and up to the next, in comments too. A repeat is inlined again; a cycle is not.
struct Imports<'a> {
    boundary: &'a Path,
}

impl Importer for Imports<'_> {
    fn sites(&self, document: &Document) -> Vec<Site> {
        let text = &document.text;
        let is_space = |character| matches!(character, ' ' | '\t' | '\n' | '\r');
        let starts = text
            .match_indices('@')
            .map(|(at, _)| at)
            .filter(|at| *at == 0 || text[..*at].ends_with(is_space));
        let code = std::cell::LazyCell::new(|| between_backticks(text));
        let site = |at: usize| {
            let name = text[at + 1..].split(is_space).next()?;
            let is_path = name.starts_with(|first: char| {
                first.is_ascii_alphabetic() || matches!(first, '.' | '/')
            });
            (is_path && !ranges::contain(&code, at)).then(|| Site {
                range: at..at + 1 + name.len(),
                name: name.to_owned(),
            })
        };
        starts.filter_map(site).collect()
    }

    fn open(
        &mut self,
        world: &World,
        by: &Document,
        name: &str,
        chain: &[PathBuf],
    ) -> Option<Arc<Document>> {
        let path = paths::resolve(paths::parent(&by.path), name);
        if !world.holds_file(&path) || chain.contains(&path) {
            return None;
        }
        if !world.inside(self.boundary, &path) {
            inline::outside(world, TITLE, &path, &by.path, self.boundary);
        } else if chain.len() >= MAX_LEVELS {
            inline::too_deep(world, TITLE, &path, &by.path, MAX_LEVELS);
        } else {
            return world.read(&path);
        }
        None
    }

    /// Any word counts as an import, so `@param` and `@acme/ui` become comments too.
    fn stand_in(
        &self,
        world: &World,
        by: &Document,
        name: &str,
        chain: &[PathBuf],
    ) -> Option<String> {
        if chain.len() >= MAX_LEVELS {
            return None;
        }
        let path = paths::resolve(paths::parent(&by.path), name);
        let is_address = ["file://", "http://", "https://"]
            .iter()
            .any(|scheme| name.starts_with(scheme));
        let cause = if is_address || !world.inside(self.boundary, &path) {
            "Path traversal attempt".to_owned()
        } else if chain.contains(&path) {
            return Some(format!("<!-- File already processed: {name} -->"));
        } else if world.is_folder(&path) {
            "EISDIR: illegal operation on a directory, read".to_owned()
        } else {
            format!(
                "ENOENT: no such file or directory, access '{}'",
                path.display()
            )
        };
        Some(format!("<!-- Import failed: {name} - {cause} -->"))
    }
}

/// What Gemini CLI takes for code: from a run of backticks to the next as long, across paragraphs too.
fn between_backticks(text: &str) -> Vec<Range<usize>> {
    let mut regions = Vec::new();
    let mut at = 0;
    while let Some(open) = text[at..].find('`').map(|open| at + open) {
        let run = text[open..]
            .bytes()
            .take(16)
            .take_while(|byte| *byte == b'`')
            .count();
        let close = |length: usize| {
            Some(open + 2 * length + text[open + length..].find(&text[open..open + length])?)
        };
        let Some(end) = (1..=run).rev().find_map(close) else {
            break;
        };
        regions.push(open..end);
        at = end;
    }
    regions
}
