//! Instruction files. Only one kind loads at the start; there are no imports, and comments stay.

use std::path::{Path, PathBuf};

use inctx_context::{Piece, Reason};
use inctx_files::{Absence, Cause, Excerpt, Remedy, Unit, Walk, World, frontmatter, paths};

use super::{Setup, TITLE, filter};
use crate::common::hidden;

const OWN_NAMES: [&str; 2] = [".hermes.md", "HERMES.md"];
const NAMES: [&str; 4] = ["AGENTS.md", "agents.md", "CLAUDE.md", "claude.md"];
const MAX_NESTED_CHARS: usize = 8_000;

/// A file's trimmed text, with CRLF as LF. None if it is blank or not UTF-8, and then the next name is tried.
fn text(world: &World, path: &Path) -> Option<Excerpt> {
    let document = world.read(path)?;
    if !document.is_utf8() && document.unread_bytes() == 0 {
        world.diagnostics.absent(
            Absence::new(
                path,
                Cause::Invalid,
                "Hermes skips a file that is not UTF-8.",
            )
            .fix("Save it as UTF-8."),
        );
        return None;
    }
    let returns: Vec<_> = document
        .text
        .match_indices("\r\n")
        .map(|(at, _)| at..at + 1)
        .collect();
    let text = Excerpt::whole(&document).without(&returns).trim();
    (!text.is_blank()).then_some(text)
}

/// The first of `candidates` that has text. The later ones are recorded as hidden by it.
fn first_text(
    world: &World,
    candidates: impl IntoIterator<Item = PathBuf>,
) -> Option<(PathBuf, Excerpt)> {
    let mut present = candidates
        .into_iter()
        .filter_map(|path| Some((text(world, &path)?, path)));
    let (text, winner) = present.next()?;
    for (_, loser) in present {
        hidden(world, TITLE, &loser, &winner);
    }
    Some((winner, text))
}

pub(super) fn soul(world: &World, setup: &Setup) -> Vec<Piece> {
    let text = text(world, &setup.folder.join("SOUL.md"));
    capped(
        world,
        setup,
        text.into_iter()
            .filter_map(|text| Some((0, filter::pass(world, text, Reason::Start)?)))
            .collect(),
    )
}

/// Hermes takes the nearest file of its own up to the git root. Failing that, it takes `AGENTS.md`, `CLAUDE.md` or
/// Cursor's rules, from the working folder alone.
pub(super) fn project(world: &World, setup: &Setup) -> Vec<Piece> {
    let upward = paths::down(world.root(), &world.cwd).into_iter().rev();
    let own = upward
        .clone()
        .flat_map(|folder| OWN_NAMES.map(|name| folder.join(name)));
    let mut cursor = vec![world.cwd.join(".cursorrules")];
    cursor.extend(
        world
            .files_under(&world.cwd.join(".cursor/rules"), Walk::FLAT)
            .into_iter()
            .filter(|path| paths::name(path).ends_with(".mdc")),
    );
    for path in upward
        .skip(1)
        .map(|folder| folder.join("AGENTS.md"))
        .filter(|path| world.is_file(path))
    {
        let absence = Absence::new(
            &path,
            Cause::NotRead,
            "Hermes reads AGENTS.md only from the folder that it starts in.",
        );
        world.diagnostics.absent(
            absence.fix("Start Hermes in that file's folder, or link .hermes.md there to it."),
        );
    }

    let files = match first_text(world, own.chain(NAMES.map(|name| world.cwd.join(name)))) {
        Some((winner, text)) => {
            for loser in cursor.iter().filter(|path| world.is_file(path)) {
                hidden(world, TITLE, loser, &winner);
            }
            let body = match text.document() {
                Some(file) if OWN_NAMES.contains(&paths::name(&winner)) => {
                    Some(frontmatter::body_start(&file.text))
                }
                _ => None,
            };
            vec![(
                winner,
                text.without(std::slice::from_ref(&(0..body.unwrap_or(0))))
                    .trim(),
            )]
        }
        // They all load, whatever their globs.
        None => cursor
            .into_iter()
            .filter_map(|path| Some((path.clone(), text(world, &path)?)))
            .collect(),
    };
    let headed = files.into_iter().filter_map(|(path, text)| {
        let name =
            paths::relative(&world.cwd, &path).unwrap_or_else(|| paths::name(&path).to_owned());
        Some((
            format!("## {name}\n\n").chars().count(),
            filter::pass(world, text, Reason::Start)?,
        ))
    });
    capped(world, setup, headed.collect())
}

/// Over the cap, which counts each piece's heading, the first 70% and the last 20% of the cap are kept.
fn capped(world: &World, setup: &Setup, pieces: Vec<(usize, Piece)>) -> Vec<Piece> {
    let by_window = (setup.window_tokens * 24 / 100).clamp(20_000, 500_000);
    let cap = setup
        .settings
        .count("/context_file_max_chars")
        .filter(|cap| *cap > 0)
        .unwrap_or(by_window);
    let gap = if pieces.len() > 1 { 2 } else { 0 };
    let total: usize = pieces
        .iter()
        .map(|(heading, piece)| heading + piece.excerpt.count(Unit::Chars) + gap)
        .sum();
    let (head_end, tail_start) = if total > cap {
        (cap * 7 / 10, total - cap / 5)
    } else {
        (total, total)
    };
    let remedy = || {
        Remedy::new(
            format!("Hermes removes the middle of instructions over {cap} characters."),
            "Shorten the text, or raise `context_file_max_chars` in ~/.hermes/config.yaml.",
        )
    };

    let mut kept_pieces = Vec::new();
    let mut end = 0;
    for (heading, piece) in pieces {
        let start = end + heading;
        let length = piece.excerpt.count(Unit::Chars);
        end = start + length + gap;
        let head = piece
            .excerpt
            .head(head_end.saturating_sub(start), Unit::Chars);
        let tail = piece
            .excerpt
            .tail((start + length).saturating_sub(tail_start), Unit::Chars);
        match (head.is_blank(), tail.is_blank(), piece.path()) {
            (true, true, Some(path)) => {
                world
                    .diagnostics
                    .absent(Absence::with_remedy(path, Cause::OverBudget, remedy()))
            }
            (false, false, _) => {
                kept_pieces.push(piece.cut_to(head.then("\n\n[...]\n\n").join(tail), remedy))
            }
            _ => kept_pieces.push(piece.cut_to(head.join(tail), remedy)),
        }
    }
    kept_pieces
}

/// Returns one file for a folder below the working one. It arrives in the tool's result, so after a write.
pub(super) fn nested(world: &World, folder: &Path, trigger: &Path) -> Option<Piece> {
    let (_, text) = first_text(
        world,
        NAMES
            .iter()
            .chain(&[".cursorrules"])
            .map(|name| folder.join(name)),
    )?;
    let piece = filter::pass(world, text, Reason::Nested)?.triggered_by(trigger);
    let kept = piece.excerpt.head(MAX_NESTED_CHARS, Unit::Chars);
    Some(piece.cut_to(kept, || {
        Remedy::new(
            "Hermes cuts a folder's file at 8,000 characters.",
            "Shorten it.",
        )
    }))
}
