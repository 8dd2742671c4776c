//! The files that are appended when a file is touched, and what becomes of them afterwards.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use inctx_context::{Piece, Reason, Step, Via, reads_of};
use inctx_files::globs::Globs;
use inctx_files::{
    Absence, Cause, Document, Excerpt, FolderCache, Remedy, Unit, Walk, World, paths,
};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{DiffOp, TextDiff};

use super::behaviour::{Behaviour, Behaviours};
use super::files::{AGENTS_NAMES, CLAUDE_NAMES, Loader, Owner, Rule};
use super::resident::{self, Resident};
use super::settings::{Mode, Setup};

const MAX_CHARS: usize = 150_000;
const MAX_AGENTS_CHARS: usize = 100_000;
const AGENTS_PREVIEW_CHARS: usize = 2_000;
/// How many of the newest files compaction keeps.
const KEPT_FILES: usize = 5;
const EDIT_CONTEXT_LINES: usize = 8;

#[derive(Default)]
pub(super) struct Lazy {
    rules: FolderCache<Vec<Rule>>,
    /// The files are keyed by the path that each was found at, which is why a nested link repeats its target.
    loaded: FxHashMap<PathBuf, Loaded>,
    /// The real paths of the nested `AGENTS.md` files, and their imports, that this process has sent.
    agents_sent: FxHashSet<PathBuf>,
    /// Every file that was touched or lazily loaded, in that order.
    touched: Vec<PathBuf>,
    checked_generation: u64,
}

struct Loaded {
    piece: Piece,
    /// The version that the model last heard of, which is newer than the piece's after an edit.
    known: Arc<Document>,
}

impl Lazy {
    pub(super) fn touch(&mut self, file: &Path) {
        self.touched.push(file.to_owned());
    }

    fn rules_in(
        &mut self,
        world: &World,
        setup: &Setup,
        folder: PathBuf,
        owner: Owner,
    ) -> Rc<Vec<Rule>> {
        self.rules.get(world, &folder, || {
            Loader::new(world, setup).rules(&folder, owner)
        })
    }

    /// Managed and user rules; each folder below the working one, from the top; then the rules of the ones above.
    pub(super) fn files_for(
        &mut self,
        world: &World,
        setup: &Setup,
        resident: &Resident,
        file: &Path,
    ) -> Vec<Piece> {
        if !file.starts_with(&world.cwd) {
            return Vec::new();
        }
        let matching = |rules: &[Rule], base: &Path| -> Vec<Piece> {
            let covering = rules.iter().filter_map(|rule| {
                Some((rule, rule.globs.as_ref().filter(|g| g.cover(base, file))?))
            });
            let piece = |(rule, globs): (&Rule, &Globs)| {
                rule.piece
                    .clone()
                    .because(Reason::PathMatch)
                    .triggered_by(file)
                    .via(Via::Globs(globs.patterns.clone()))
            };
            covering.map(piece).collect()
        };
        let managed = self.rules_in(
            world,
            setup,
            setup.managed_folder.join(".claude/rules"),
            Owner::Managed,
        );
        let mut due = matching(&managed, &world.cwd);
        due.extend(matching(
            &self.rules_in(world, setup, setup.user_folder.join("rules"), Owner::User),
            &world.cwd,
        ));

        let mut loader = Loader::new(world, setup);
        for folder in paths::down(&world.cwd, paths::parent(file))
            .into_iter()
            .skip(1)
        {
            if setup.behaviours.has(Behaviour::SkipsWorktreeFiles)
                && paths::parent(folder).ends_with(".claude/worktrees")
            {
                skip_worktree(world, folder);
                continue;
            }
            let rules = self.rules_in(world, setup, folder.join(".claude/rules"), Owner::Project);
            let mut pieces: Vec<_> = CLAUDE_NAMES
                .iter()
                .flat_map(|name| loader.file(&folder.join(name), Owner::Project))
                .collect();
            pieces.extend(loader.plain(&rules));
            due.extend(pieces.into_iter().map(|piece| nested(piece, file)));
            due.extend(matching(&rules, folder));
        }
        let above = world
            .cwd
            .ancestors()
            .filter(|folder| !resident::is_main_checkout(world, setup, folder));
        for folder in above.collect::<Vec<_>>().into_iter().rev() {
            due.extend(matching(
                &self.rules_in(world, setup, folder.join(".claude/rules"), Owner::Project),
                folder,
            ));
        }

        due.retain(|piece| !resident.has(piece.path()) && self.record(piece));
        // The agent has just seen, or written, the touched file itself.
        due.retain(|piece| piece.path() != Some(file));
        due.into_iter()
            .map(|piece| capped(piece, setup.behaviours))
            .collect()
    }

    /// Notes a piece as loaded, unless it already is.
    fn record(&mut self, piece: &Piece) -> bool {
        let Some(document) = piece
            .document()
            .filter(|document| !self.loaded.contains_key(&document.path))
        else {
            return false;
        };
        self.touched.push(document.path.clone());
        self.loaded.insert(
            document.path.clone(),
            Loaded {
                piece: piece.clone(),
                known: Arc::clone(document),
            },
        );
        true
    }

    /// The nested `AGENTS.md` files above `file`, from the top, except in a folder that has a CLAUDE file.
    pub(super) fn agents_for(
        &mut self,
        world: &World,
        setup: &Setup,
        resident: &Resident,
        file: &Path,
    ) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut loader = Loader::new(world, setup);
        let folders: Vec<_> = paths::down(&world.cwd, paths::parent(file))
            .into_iter()
            .skip(1)
            .collect();
        // Loading the CLAUDE files first also keeps out an AGENTS.md that one of them imports or links to.
        let mut claude_files: Vec<_> = folders
            .iter()
            .map(|folder| CLAUDE_NAMES.map(|name| folder.join(name)).to_vec())
            .collect();
        for files in &mut claude_files {
            files.retain(|path| !loader.file(path, Owner::Project).is_empty());
        }
        for (folder, claude_files) in folders.iter().zip(&claude_files) {
            let beside = if setup.mode == Mode::Both {
                None
            } else {
                claude_files.first()
            };
            for path in AGENTS_NAMES.map(|name| folder.join(name)) {
                match resident.agents_off.as_ref().or(beside) {
                    Some(by) => resident::hide_agents_file(world, &path, by),
                    None => pieces.extend(loader.file(&path, Owner::Project)),
                }
            }
        }
        pieces.retain(|piece| {
            let Some(real) = piece.real_path() else {
                return false;
            };
            let is_resident = resident
                .pieces
                .iter()
                .any(|other| other.real_path() == Some(real));
            !is_resident && self.agents_sent.insert(real.to_owned()) && piece.path() != Some(file)
        });
        pieces
            .into_iter()
            .map(|piece| previewed(nested(piece, file)))
            .collect()
    }

    /// The changed lines of each loaded file that someone else has edited. The old copy stays.
    pub(super) fn edits(&mut self, world: &World, own_write: Option<&Path>) -> Vec<Piece> {
        if std::mem::replace(&mut self.checked_generation, world.generation()) == world.generation()
        {
            return Vec::new();
        }
        let mut notices = Vec::new();
        for path in &self.touched {
            let Some((loaded, now)) = self
                .loaded
                .get_mut(path)
                .and_then(|loaded| Some((loaded, world.read(path)?)))
            else {
                continue;
            };
            let before = std::mem::replace(&mut loaded.known, Arc::clone(&now));
            if before.text != now.text && own_write != Some(path) {
                notices.push(Piece::file(changed_lines(&before, &now), Reason::Changed));
            }
        }
        notices
    }

    /// A new process knows at most of those files in the history that are unchanged.
    pub(super) fn resume(&mut self, behaviours: Behaviours) {
        if behaviours.has(Behaviour::RemembersLazyFilesOnResume) {
            self.loaded.retain(|_, loaded| loaded.is_unedited());
        } else {
            self.loaded.clear();
        }
        self.agents_sent.clear();
    }

    /// What returns after compaction: the lazy files among the five touched files that are newest on disk.
    pub(super) fn compact(&mut self, world: &World, behaviours: Behaviours) -> Vec<Piece> {
        let mut files = std::mem::take(&mut self.touched);
        let mut distinct = FxHashSet::default();
        files.retain(|path| world.is_file(path) && distinct.insert(path.clone()));
        files.sort_by_cached_key(|path| std::cmp::Reverse(world.modified(path)));
        files.truncate(KEPT_FILES);

        let mut loaded = std::mem::take(&mut self.loaded);
        self.agents_sent.clear();
        let mut pieces = Vec::new();
        for path in files {
            let was_loaded = loaded.remove(&path);
            let piece = if behaviours.has(Behaviour::RestoresLazyFilesFirst) {
                // One that brought itself came as the agent's own read, and is only named.
                let was_attached = |loaded: &Loaded| loaded.piece.trigger.as_ref() != Some(&path);
                was_loaded
                    .filter(Loaded::is_unedited)
                    .filter(was_attached)
                    .map(|loaded| loaded.piece)
            } else {
                // All five are read again as plain files.
                reads_of(world, &Step::Read(path.clone())).pop()
            };
            let Some(piece) = piece.map(|piece| piece.because(Reason::Compact)) else {
                continue;
            };
            self.record(&piece);
            pieces.push(capped(piece, behaviours));
        }
        pieces
    }
}

impl Loaded {
    fn is_unedited(&self) -> bool {
        self.piece
            .document()
            .is_some_and(|document| document.text == self.known.text)
    }
}

/// Records the files at the top of a folder in `.claude/worktrees` as skipped, whether or not it is a worktree.
fn skip_worktree(world: &World, folder: &Path) {
    let why =
        "Claude Code skips the CLAUDE files and rules at the top of a folder in .claude/worktrees.";
    let mut files = CLAUDE_NAMES.map(|name| folder.join(name)).to_vec();
    files.extend(world.files_under(&folder.join(".claude/rules"), Walk::ALL));
    for path in files.iter().filter(|path| world.is_file(path)) {
        world.diagnostics.absent(
            Absence::new(path, Cause::NotRead, why).fix("Start Claude Code in that folder."),
        );
    }
}

fn nested(piece: Piece, file: &Path) -> Piece {
    if piece.reason == Reason::Import {
        piece
    } else {
        piece.because(Reason::Nested).triggered_by(file)
    }
}

fn capped(piece: Piece, behaviours: Behaviours) -> Piece {
    if !behaviours.has(Behaviour::CapsLazyFiles) {
        return piece;
    }
    let kept = piece.excerpt.head(MAX_CHARS, Unit::Utf16);
    piece.cut_to(kept, || {
        Remedy::new(
            "Claude Code cuts a file that loads on demand at 150,000 characters.",
            "Split it.",
        )
    })
}

fn previewed(piece: Piece) -> Piece {
    if piece.excerpt.count(Unit::Utf16) <= MAX_AGENTS_CHARS {
        return piece;
    }
    let kept = piece.excerpt.head_lines(usize::MAX, AGENTS_PREVIEW_CHARS);
    let why =
        "Of a nested AGENTS.md over 100,000 characters, Claude Code sends only the first 2 KB.";
    piece.cut_to(kept, || Remedy::new(why, "Shorten it."))
}

fn changed_lines(before: &Document, now: &Arc<Document>) -> Excerpt {
    let ends = now.text.match_indices('\n').map(|(at, _)| at + 1);
    let starts: Vec<_> = [0]
        .into_iter()
        .chain(ends)
        .chain([now.text.len()])
        .collect();
    let diff = TextDiff::from_lines(&before.text, &now.text);
    let lines = |group: Vec<DiffOp>| {
        Some(starts[group.first()?.new_range().start]..starts[group.last()?.new_range().end])
    };
    Excerpt::of(
        now,
        diff.grouped_ops(EDIT_CONTEXT_LINES)
            .into_iter()
            .filter_map(lines),
    )
}
