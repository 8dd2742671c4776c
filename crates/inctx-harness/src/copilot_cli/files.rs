//! The named instruction files, which all load together, and their imports.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{Piece, Reason};
use inctx_files::{Absence, Cause, Document, World, paths, ranges};
use rustc_hash::FxHashSet;

use super::{TITLE, home};
use crate::common::inline::{self, Importer, Site};
use crate::common::{duplicate, verbatim};

const OWN_NAME: &str = ".github/copilot-instructions.md";
/// `.claude/CLAUDE.md` loads in other folders, but not in the root or the working one.
const MAIN_NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const OTHER_NAMES: [&str; 5] = [
    OWN_NAME,
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
];
const MAX_LEVELS: usize = 8;
/// What one file's imports share. It was measured to lie between 520 and 530 kB.
const IMPORT_BUDGET: u64 = 512 << 10;

/// The global file; the root and the working folder, by kind; then the folders between, nearest first.
pub(super) fn at_start(world: &World) -> Vec<Piece> {
    let ends = [world.root(), &world.cwd];
    let global = home(world).join("copilot-instructions.md");
    let mut files = vec![global.clone()];
    files.extend(ends.map(|folder| folder.join(OWN_NAME)));
    files.extend(
        ends.iter()
            .flat_map(|folder| MAIN_NAMES.map(|name| folder.join(name))),
    );
    let between = paths::down(world.root(), &world.cwd)
        .into_iter()
        .rev()
        .filter(|folder| !ends.contains(folder));
    files.extend(between.flat_map(|folder| OTHER_NAMES.map(|name| folder.join(name))));

    let pieces = files
        .iter()
        .filter_map(|path| verbatim(world, path, Reason::Start));
    let boundary = |piece: &Piece| {
        if piece.path() == Some(&global) {
            home(world)
        } else {
            world.root().to_owned()
        }
    };
    // Byte-equal files load once, in the first place.
    let pieces = distinct(world, pieces, |one, other| one.text == other.text);
    pieces
        .iter()
        .flat_map(|piece| with_imports(world, piece, &boundary(piece)))
        .collect()
}

/// On a read only links merge, with the files in `sent` that the same read brought. None leaves the repository.
pub(super) fn nested(
    world: &World,
    folder: &Path,
    file: &Path,
    mut is_new: impl FnMut(&Path) -> bool,
    sent: &mut Vec<Piece>,
) -> Vec<Piece> {
    let files = OTHER_NAMES
        .iter()
        .map(|name| folder.join(name))
        .filter(|path| world.holds_file(path) && is_new(path))
        .filter(|path| {
            let is_inside = world.inside(world.root(), path);
            if !is_inside {
                let absence = Absence::new(
                    path,
                    Cause::Outside,
                    "Copilot CLI attaches no link that leaves the repository.",
                );
                world
                    .diagnostics
                    .absent(absence.fix("Replace the link with a copy."));
            }
            is_inside
        });
    let pieces =
        files.filter_map(|path| Some(verbatim(world, &path, Reason::Nested)?.triggered_by(file)));
    let earlier = sent.len();
    *sent = distinct(
        world,
        std::mem::take(sent).into_iter().chain(pieces),
        |one, other| one.real == other.real,
    );
    sent[earlier..]
        .iter()
        .flat_map(|piece| with_imports(world, piece, world.root()))
        .collect()
}

fn distinct(
    world: &World,
    pieces: impl Iterator<Item = Piece>,
    same: fn(&Document, &Document) -> bool,
) -> Vec<Piece> {
    let mut kept: Vec<Piece> = Vec::new();
    for piece in pieces {
        let Some(document) = piece.document() else {
            continue;
        };
        match kept
            .iter()
            .filter_map(Piece::document)
            .find(|first| same(first, document))
        {
            Some(first) => duplicate(world, &document.path, &first.path),
            None => kept.push(piece),
        }
    }
    kept
}

fn with_imports(world: &World, piece: &Piece, boundary: &Path) -> Vec<Piece> {
    if piece.path().is_some_and(|path| path.ends_with("GEMINI.md")) {
        return vec![piece.clone()];
    }
    let seen = piece.real_path().map(Path::to_owned).into_iter().collect();
    inline::inline(
        world,
        piece,
        &mut Imports {
            boundary,
            seen,
            room: IMPORT_BUDGET,
            follows_links: piece.reason == Reason::Nested,
        },
    )
}

/// A relative `@path` with an extension or a slash, outside of code. Each loads once for each instruction file.
struct Imports<'a> {
    boundary: &'a Path,
    seen: FxHashSet<PathBuf>,
    room: u64,
    /// Whether a linked file's imports start beside its target. Those of a start file itself start beside the link.
    follows_links: bool,
}

impl Importer for Imports<'_> {
    fn sites(&self, document: &Document) -> Vec<Site> {
        let text = &document.text;
        let opens = |before: char| before.is_whitespace() || "([{\"'\u{feff}".contains(before);
        let starts = text
            .match_indices('@')
            .map(|(at, _)| at)
            .filter(|at| *at == 0 || text[..*at].ends_with(opens));
        let site = |at: usize| {
            let word = text[at + 1..]
                .split(|next: char| next.is_whitespace() || ")]}\"'".contains(next))
                .next()?;
            let name = word.trim_end_matches(['.', ',', ';', ':', '!', '?']);
            let is_path = name.contains(['.', '/']) && !name.starts_with(['/', '~']);
            let site = || Site {
                range: at..at + 1 + name.len(),
                name: name.to_owned(),
            };
            (is_path && !ranges::contain(&document.outline().code, at)).then(site)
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
        let path = paths::resolve(
            paths::parent(if self.follows_links || !chain.is_empty() {
                &by.real
            } else {
                &by.path
            }),
            name,
        );
        if !world.holds_file(&path) || self.seen.contains(&world.real(&path)) {
            return None;
        }
        if !world.inside(self.boundary, &path) {
            inline::outside(world, TITLE, &path, &by.path, self.boundary);
        } else if chain.len() >= MAX_LEVELS {
            inline::too_deep(world, TITLE, &path, &by.path, MAX_LEVELS);
        } else if let Some(left) = self.room.checked_sub(world.size(&path) as u64) {
            self.room = left;
            self.seen.insert(world.real(&path));
            return world.read(&path);
        } else {
            let why = "Copilot CLI skips an import once those of one file pass about 520 kB.";
            world.diagnostics.absent(
                Absence::new(&path, Cause::OverBudget, why)
                    .by(&by.path)
                    .fix("Import less."),
            );
        }
        None
    }
}
