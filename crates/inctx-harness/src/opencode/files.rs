//! Instruction files. They are sent as written, and only equal paths are merged.

use std::path::{Path, PathBuf};

use inctx_context::{Piece, Reason, Via};
use inctx_files::globs::{Dialect, Globs};
use inctx_files::{Absence, Cause, Walk, World, paths};

use super::Flavour;
use super::config::Config;
use crate::common::{first_file, hidden, upward, verbatim};

fn names(world: &World, flavour: &Flavour) -> &'static [&'static str] {
    if flavour.reads_claude(world, "PROMPT") {
        &["AGENTS.md", "CLAUDE.md", "CONTEXT.md"]
    } else {
        &["AGENTS.md", "CONTEXT.md"]
    }
}

/// A file for the system message, whether the project put it there, and the setting that lists it.
type Listed = (PathBuf, bool, Option<Via>);

/// The global file; the project's, nearest first; then `instructions`.
pub(super) fn at_start(
    world: &World,
    flavour: &Flavour,
    config: &Config,
) -> (Vec<PathBuf>, Vec<Piece>) {
    let own = global_file(world, flavour, config);
    let claude = flavour
        .reads_claude(world, "PROMPT")
        .then(|| world.home.join(".claude/CLAUDE.md"));
    let global = first_file(world, flavour.title, [own].into_iter().chain(claude));

    let mut files: Vec<Listed> = global.into_iter().map(|path| (path, false, None)).collect();
    if !flavour.disables(world, "PROJECT_CONFIG") {
        files.extend(
            project_files(world, flavour)
                .into_iter()
                .map(|path| (path, true, None)),
        );
    }
    files.extend(
        (flavour.rules)(world)
            .into_iter()
            .map(|path| (path.clone(), path.starts_with(&world.cwd), None)),
    );
    for (entry, layer) in config.settings.merged("/instructions") {
        let is_projects =
            layer.path().starts_with(world.root()) && !layer.path().starts_with(&config.global);
        let matches = listed_files(world, flavour, layer.path(), entry).into_iter();
        files.extend(matches.map(|path| (path, is_projects, Some(layer.via("instructions")))));
    }

    let mut paths = Vec::new();
    let mut pieces = Vec::new();
    for (path, is_projects, via) in files {
        if paths.contains(&path) {
            continue;
        }
        if let Some(mut piece) = verbatim(world, &path, Reason::Start) {
            piece.via.extend(via);
            pieces.extend((flavour.send)(world, piece, is_projects));
        }
        paths.push(path);
    }
    (paths, pieces)
}

/// The variable that adds a folder of configuration moves the user's `AGENTS.md` there, even if that has none.
fn global_file(world: &World, flavour: &Flavour, config: &Config) -> PathBuf {
    let usual = config.global.join("AGENTS.md");
    let Some(folder) = flavour.extra_folder(world) else {
        return usual;
    };
    let moved = folder.join("AGENTS.md");
    if world.is_file(&usual) && world.real(&usual) != world.real(&moved) {
        let variable = flavour.variable("CONFIG_DIR");
        let why = format!(
            "With {variable} set, {} looks for the user's AGENTS.md only there.",
            flavour.title
        );
        let fix = format!("Link {} to it, or unset {variable}.", world.show(&moved));
        world
            .diagnostics
            .absent(Absence::new(&usual, Cause::Outside, why).fix(fix));
    }
    moved
}

/// The first name that is found anywhere on the upward path wins for the whole path.
fn project_files(world: &World, flavour: &Flavour) -> Vec<PathBuf> {
    let folders = upward(world);
    let named = |name| {
        folders
            .iter()
            .map(|f| f.join(name))
            .filter(|path| world.read(path).is_some())
            .collect::<Vec<_>>()
    };
    let mut groups = names(world, flavour)
        .iter()
        .map(named)
        .filter(|group| !group.is_empty());
    let winners = groups.next().unwrap_or_default();
    for loser in groups.flatten() {
        hidden(world, flavour.title, &loser, &winners[0]);
    }
    winners
}

/// A relative entry matches at every level of the upward path. One glob's matches have no fixed order, and are sorted here.
pub(super) fn listed_files(
    world: &World,
    flavour: &Flavour,
    settings: &Path,
    entry: &str,
) -> Vec<PathBuf> {
    if entry.starts_with("https://") || entry.starts_with("http://") {
        world.diagnostics.note(
            settings,
            format!(
                "{} also fetches {entry}, which inctx does not.",
                flavour.title
            ),
        );
        return Vec::new();
    }
    if entry.starts_with("~/") || Path::new(entry).is_absolute() {
        let path = world.expand(&world.cwd, entry);
        return matching(world, settings, paths::parent(&path), paths::name(&path));
    }
    upward(world)
        .into_iter()
        .flat_map(|folder| matching(world, settings, folder, entry))
        .collect()
}

pub(super) fn matching(
    world: &World,
    settings: &Path,
    folder: &Path,
    pattern: &str,
) -> Vec<PathBuf> {
    let Some(first_wild) = pattern.find(['*', '?', '[', '{']) else {
        let path = paths::resolve(folder, pattern);
        return if world.holds_file(&path) {
            vec![path]
        } else {
            Vec::new()
        };
    };
    let (fixed, rest) = pattern.split_at(
        pattern[..first_wild]
            .rfind('/')
            .map_or(0, |slash| slash + 1),
    );
    let base = paths::resolve(folder, fixed);
    let walk = if rest.contains("**") {
        Walk::ALL
    } else {
        Walk {
            depth: rest.matches('/').count(),
            hidden: true,
        }
    };
    let globs = Globs::of(world, settings, &[rest.to_owned()], Dialect::Path);
    world
        .files_under(&base, walk)
        .into_iter()
        .filter(|path| globs.cover(&base, path))
        .collect()
}

/// The first name in each folder from the file's up to, but without, the working folder.
pub(super) fn above(world: &World, flavour: &Flavour, file: &Path) -> Vec<PathBuf> {
    // The test is on the paths' text, so `app-old` passes for a folder inside `app`.
    let cwd = world.cwd.as_os_str().as_encoded_bytes();
    let in_reach = |folder: &&Path| {
        folder.as_os_str().as_encoded_bytes().starts_with(cwd) && *folder != world.cwd
    };
    let names = names(world, flavour);
    let first = |folder: &Path| {
        first_file(
            world,
            flavour.title,
            names.iter().map(|name| folder.join(name)),
        )
    };
    file.ancestors()
        .skip(1)
        .take_while(in_reach)
        .filter_map(first)
        .collect()
}
