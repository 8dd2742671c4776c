//! `@path` imports under the reference rules.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::{Piece, Via};
use inctx_files::{Absence, Cause, World, frontmatter, paths};

const MAX_LEVELS: usize = 5;

/// Adds `piece` and then, depth first, the files that it imports and that are not yet in `seen`.
///
/// What a repository's files lead to must lie within it; `boundary` is none for the user's own files.
pub(super) fn add_with_imports(
    world: &World,
    piece: Piece,
    boundary: Option<&Path>,
    seen: &mut FxHashSet<PathBuf>,
    pieces: &mut Vec<Piece>,
) {
    let mut pending = vec![(piece, 0)];
    while let Some((piece, level)) = pending.pop() {
        let Some(document) = piece.document().cloned() else {
            continue;
        };
        let absent = |cause, why: &str| {
            let mut absence = Absence::new(&document.path, cause, why);
            absence.by = piece.trigger.clone();
            absence
        };
        if boundary.is_some_and(|boundary| !world.inside(boundary, &document.path)) {
            let absence = absent(Cause::Outside, "It lies outside the repository.");
            world.diagnostics.absent(
                absence.fix("Move it into the repository, or import it from ~/.agents/AGENTS.md."),
            );
            continue;
        }
        if seen.contains(&document.real) {
            if let Some(by) = &piece.trigger
                && imports_itself(world, &piece)
            {
                let line = importing_line(&piece);
                let first = world.show(&document.path);
                world.diagnostics.note(
                    by,
                    format!("Line {line} imports {first}, which closes a cycle of imports."),
                );
            }
            continue;
        }
        if level > MAX_LEVELS {
            let absence = absent(
                Cause::TooDeep,
                "Imports are followed to five levels, and it is at the sixth.",
            );
            world
                .diagnostics
                .absent(absence.fix("Import it from a file nearer the top."));
            continue;
        }
        seen.insert(document.real.clone());
        let mentions = if document.text.contains('@') {
            document.outline().mentions.as_slice()
        } else {
            &[]
        };
        let mut named = FxHashSet::default();
        let mut imports = Vec::new();
        for mention in mentions.iter().filter(|mention| !mention.in_code) {
            let name = mention.name();
            let path = world.expand(paths::parent(&document.real), name);
            if !named.insert(path.clone()) {
                continue;
            }
            if let Some(imported) = world.read(&path) {
                imports.push((
                    piece.importing(mention.offset, frontmatter::prose(&imported)),
                    level + 1,
                ));
            } else if name.ends_with(".md")
                && !name.contains(['*', '<', '{', '$'])
                && !world.holds_file(&path)
            {
                let line = document.line_at(mention.offset);
                world.diagnostics.note(
                    &document.real,
                    format!("Line {line} imports @{name}, which does not exist."),
                );
            }
        }
        pending.extend(imports.into_iter().rev());
        if !piece.excerpt.is_blank() {
            pieces.push(piece);
        }
    }
}

fn imports_itself(world: &World, piece: &Piece) -> bool {
    piece.via.iter().any(
        |via| matches!(via, Via::Import { by, .. } if Some(&*world.real(by)) == piece.real_path()),
    )
}

fn importing_line(piece: &Piece) -> usize {
    if let Some(Via::Import { line, .. }) = piece.via.last() {
        *line
    } else {
        1
    }
}
