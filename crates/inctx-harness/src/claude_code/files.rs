//! One instruction file with its imports, and one folder of rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{Piece, Reason};
use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::globs::{self, Dialect, Globs};
use inctx_files::{Absence, Cause, Document, Walk, World, paths};
use rustc_hash::FxHashSet;

use super::behaviour::{Behaviour, Behaviours};
use super::settings::Setup;
use super::{TITLE, text};
use crate::common::{inline, rule_files};

const MAX_BYTES: u64 = 4 << 20;
const MAX_HOPS: usize = 4;
const IMPORTED_EXTENSIONS: &str = "md txt text json yaml yml toml xml csv html htm css scss sass less js ts tsx jsx mjs \
    cjs mts cts py pyi pyw rb erb rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat \
    cmd env ini cfg conf config properties sql graphql gql proto vue svelte astro php pl lua r dart ex exs erl clj hs \
    elm ml cmake make gradle rst adoc org tex lock log diff patch";

pub(super) const CLAUDE_NAMES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
pub(super) const AGENTS_NAMES: [&str; 2] = ["AGENTS.md", ".claude/AGENTS.md"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Managed,
    User,
    Project,
}

/// A rule file, or a file that one imports: each is judged by its own frontmatter.
pub(super) struct Rule {
    pub piece: Piece,
    pub globs: Option<Globs>,
}

pub(super) struct Loader<'a> {
    world: &'a World,
    setup: &'a Setup,
    /// The real paths of the files that have loaded. A file loads once, at its first position.
    seen: FxHashSet<PathBuf>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(world: &'a World, setup: &'a Setup) -> Self {
        Self {
            world,
            setup,
            seen: FxHashSet::default(),
        }
    }

    /// A file, then depth first what it imports.
    pub(super) fn file(&mut self, path: &Path, owner: Owner) -> Vec<Piece> {
        let mut pieces = Vec::new();
        if let Some(document) = self.open(path, owner) {
            self.add(
                Piece::file(text::prose(&document), Reason::Start),
                owner,
                0,
                &mut pieces,
            );
        }
        pieces
    }

    fn open(&self, path: &Path, owner: Owner) -> Option<Arc<Document>> {
        let document = self
            .world
            .read(path)
            .filter(|document| !self.seen.contains(&document.real))?;
        let excluded = [path, &document.real]
            .into_iter()
            .find_map(|path| self.setup.excluded_by(path));
        let absence = match excluded {
            Some(settings) if owner != Owner::Managed => {
                let why = format!(
                    "`claudeMdExcludes` in {} covers it.",
                    self.world.show(settings)
                );
                Absence::new(path, Cause::Excluded, why)
                    .by(settings)
                    .fix("Narrow that pattern, if it is not meant to.")
            }
            _ if document.size > MAX_BYTES => Absence::new(
                path,
                Cause::OverBudget,
                "Claude Code drops a file over 4 MiB, and its imports, without a word.",
            )
            .fix("Shorten it."),
            _ => return Some(document),
        };
        self.world.diagnostics.absent(absence);
        None
    }

    fn add(&mut self, piece: Piece, owner: Owner, hops: usize, pieces: &mut Vec<Piece>) {
        if piece.excerpt.is_blank() {
            return;
        }
        let Some(document) = piece.document().cloned() else {
            return;
        };
        self.seen.insert(document.real.clone());
        pieces.push(piece.clone());
        if !document.text.contains('@') {
            return;
        }
        let mut named = FxHashSet::default();
        for mention in &document.outline().mentions {
            let Some(name) = import_name(&mention.word, self.setup.behaviours) else {
                continue;
            };
            let path = self.world.expand(paths::parent(&document.real), name);
            if !named.insert(path.clone())
                || !self.may_import(&path, &document.path, owner, hops + 1)
            {
                continue;
            }
            if let Some(imported) = self.open(&path, owner) {
                self.add(
                    piece.importing(mention.offset, text::prose(&imported)),
                    owner,
                    hops + 1,
                    pieces,
                );
            }
        }
    }

    fn may_import(&self, path: &Path, by: &Path, owner: Owner, hops: usize) -> bool {
        let world = self.world;
        if !world.holds_file(path) || self.seen.contains(&world.real(path)) {
            return false;
        }
        let extension = path
            .extension()
            .map(|extension| extension.to_string_lossy().to_lowercase());
        if let Some(extension) =
            extension.filter(|found| !IMPORTED_EXTENSIONS.split(' ').any(|known| known == found))
        {
            let absence = Absence::new(
                path,
                Cause::NotRead,
                format!("Claude Code does not import `.{extension}` files."),
            );
            world
                .diagnostics
                .absent(absence.by(by).fix("Give it a name that ends in `.md`."));
        } else if self.is_out_of_reach(path, owner) {
            let why = "Claude Code imports nothing from outside the folder that it starts in, until the user approves.";
            let fix = if world.inside(world.root(), path) {
                "Make the importer a link to it, start Claude Code at the root, or approve external imports when asked."
            } else {
                "Move it into the repository, or approve external imports when Claude Code asks."
            };
            world
                .diagnostics
                .absent(Absence::new(path, Cause::Outside, why).by(by).fix(fix));
        } else if hops > MAX_HOPS {
            inline::too_deep(world, TITLE, path, by, MAX_HOPS);
        } else {
            return true;
        }
        false
    }

    fn is_out_of_reach(&self, path: &Path, owner: Owner) -> bool {
        owner != Owner::User
            && !self.setup.imports_from_anywhere
            && !self.world.inside(&self.world.cwd, path)
    }

    /// Claude Code takes them in the file system's order, which no one can rely on; here they are sorted.
    pub(super) fn rules(&self, folder: &Path, owner: Owner) -> Vec<Rule> {
        let world = self.world;
        let mut rules = Vec::new();
        for path in rule_files(world, TITLE, folder, ".md", Walk::ALL) {
            let is_linked = path
                .ancestors()
                .take_while(|part| part.starts_with(folder))
                .any(|part| world.is_link(part));
            if is_linked && owner == Owner::Project && self.is_out_of_reach(&path, owner) {
                let why = "Claude Code drops a linked rule whose target is outside the folder that it starts in.";
                world.diagnostics.absent(
                    Absence::new(&path, Cause::Outside, why).fix("Replace the link with a copy."),
                );
                continue;
            }
            for piece in Self::new(world, self.setup).file(&path, owner) {
                let globs = piece.document().and_then(|document| {
                    scope(
                        world,
                        &document.path,
                        &Frontmatter::or_empty(document, Repair::QuoteValuesAndMore),
                    )
                });
                rules.push(Rule { piece, globs });
            }
        }
        rules
    }

    /// The rules without `paths` that have not loaded yet.
    pub(super) fn plain(&mut self, rules: &[Rule]) -> Vec<Piece> {
        let plain = rules
            .iter()
            .filter(|rule| rule.globs.is_none())
            .map(|rule| &rule.piece);
        plain
            .filter(|piece| {
                piece
                    .real_path()
                    .is_some_and(|real| self.seen.insert(real.into()))
            })
            .cloned()
            .collect()
    }
}

/// The globs in `paths`. Without any, or with only `**`, a rule applies always.
pub(super) fn scope(world: &World, file: &Path, fields: &Frontmatter) -> Option<Globs> {
    let written = fields.list("paths");
    let expanded = globs::expand_braces(&written).unwrap_or_else(|_| written.clone());
    // Cutting the final `/**` leaves `src/**` without a slash, so that it matches a `src` at any depth.
    let cut = expanded
        .iter()
        .map(|pattern| pattern.strip_suffix("/**").unwrap_or(pattern).to_owned());
    let patterns: Vec<_> = cut.filter(|pattern| !pattern.is_empty()).collect();
    if patterns.iter().all(|pattern| pattern == "**") {
        return None;
    }
    let mut globs = Globs::of(world, file, &patterns, Dialect::Gitignore);
    globs.patterns = written;
    Some(globs)
}

/// The path in the word after an `@`.
fn import_name(word: &str, behaviours: Behaviours) -> Option<&str> {
    let name = word.split('#').next()?;
    let bare = name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '}']);
    let name = if behaviours.has(Behaviour::TrimsImportPunctuation) && bare.ends_with(".md") {
        bare
    } else {
        name
    };
    let starts_well =
        name.starts_with(|first: char| first.is_ascii_alphanumeric() || "._-/".contains(first));
    (starts_well || name.starts_with("~/")).then_some(name)
}
