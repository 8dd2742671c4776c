//! Imports that are written into their importer, which they split into two pieces.

use std::iter::once;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::Piece;
use inctx_files::{Absence, Cause, Document, Excerpt, World};

/// Imports that repeat can multiply at each level. No real file comes near these limits.
const MAX_IMPORTS: usize = 2_000;
const MAX_BYTES: usize = 32 << 20;

/// A place in a file that names another.
pub(crate) struct Site {
    pub range: Range<usize>,
    pub name: String,
}

pub(crate) trait Importer {
    fn sites(&self, document: &Document) -> Vec<Site>;
    /// The file to inline at a site of `by`, which was reached through the imported files in `chain`.
    fn open(
        &mut self,
        world: &World,
        by: &Document,
        name: &str,
        chain: &[PathBuf],
    ) -> Option<Arc<Document>>;
    /// What the harness sends in place of a site that brought no file. Most leave the words as they are.
    fn stand_in(
        &self,
        _world: &World,
        _by: &Document,
        _name: &str,
        _chain: &[PathBuf],
    ) -> Option<String> {
        None
    }
}

/// `piece`, which is a whole file, with its imports in their places.
pub(crate) fn inline(world: &World, piece: &Piece, importer: &mut impl Importer) -> Vec<Piece> {
    let mut expansion = Expansion {
        world,
        pieces: Vec::new(),
        chain: Vec::new(),
        imports: 0,
        bytes: 0,
    };
    expansion.add(piece, importer);
    if expansion.is_full()
        && let Some(path) = piece.path()
    {
        world.diagnostics.note(
            path,
            "Its imports multiply beyond what inctx follows, so only the first ones are shown.",
        );
    }
    expansion.pieces
}

struct Expansion<'a> {
    world: &'a World,
    pieces: Vec<Piece>,
    chain: Vec<PathBuf>,
    imports: usize,
    bytes: usize,
}

impl Expansion<'_> {
    fn is_full(&self) -> bool {
        self.imports > MAX_IMPORTS || self.bytes > MAX_BYTES
    }

    fn add(&mut self, piece: &Piece, importer: &mut impl Importer) {
        let Some(document) = piece.document() else {
            return;
        };
        self.bytes += document.text.len();
        let mut start = 0;
        // This is the file's text since the last import, up to `start`.
        let mut text = Excerpt::of(document, []);
        for site in importer.sites(document) {
            if self.is_full() {
                break;
            }
            let Some(imported) = importer.open(self.world, document, &site.name, &self.chain)
            else {
                if let Some(stand_in) =
                    importer.stand_in(self.world, document, &site.name, &self.chain)
                {
                    text = text.join(Excerpt::of(document, once(start..site.range.start)));
                    start = site.range.end;
                    text = text.then_in_place_of(site.range, stand_in);
                }
                continue;
            };
            self.imports += 1;
            self.keep(
                piece,
                text.join(Excerpt::of(document, once(start..site.range.end))),
            );
            text = Excerpt::of(document, []);
            start = site.range.end;
            self.chain.push(imported.path.clone());
            self.add(
                &piece.importing(site.range.start, Excerpt::whole(&imported)),
                importer,
            );
            self.chain.pop();
        }
        self.keep(piece, text.join(Excerpt::starting_at(document, start)));
    }

    fn keep(&mut self, piece: &Piece, text: Excerpt) {
        let mut part = piece.clone();
        part.excerpt = text.trim();
        if !part.excerpt.is_blank() {
            self.pieces.push(part);
        }
    }
}

/// Records that `by` imports `path` from beyond the harness's limit on levels.
pub(crate) fn too_deep(world: &World, title: &str, path: &Path, by: &Path, limit: usize) {
    let absence = Absence::new(
        path,
        Cause::TooDeep,
        format!("{title} follows imports to {limit} levels, and it is deeper."),
    );
    world
        .diagnostics
        .absent(absence.by(by).fix("Import it from a file nearer the top."));
}

/// Records that `by` imports `path` from outside of `boundary`.
pub(crate) fn outside(world: &World, title: &str, path: &Path, by: &Path, boundary: &Path) {
    let place = if boundary == world.root() {
        "the repository".into()
    } else {
        world.show(boundary)
    };
    let absence = Absence::new(
        path,
        Cause::Outside,
        format!("{title} imports nothing from outside {place}."),
    );
    world
        .diagnostics
        .absent(absence.by(by).fix(format!("Move it into {place}.")));
}
