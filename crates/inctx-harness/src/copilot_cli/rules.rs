//! Rule files, which are sent whole, frontmatter included.

use std::path::Path;

use inctx_context::{Piece, Reason, Source, Via};
use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::globs::{Dialect, Globs};
use inctx_files::{Absence, Cause, Excerpt, Walk, World, paths};

use super::TITLE;
use crate::common::{rule_files, verbatim};

pub(super) struct Rule {
    pub piece: Piece,
    globs: Option<Globs>,
    description: Excerpt,
}

pub(super) fn in_folder(world: &World, folder: &Path) -> Vec<Rule> {
    let files = rule_files(world, TITLE, folder, ".instructions.md", Walk::ALL);
    files
        .iter()
        .filter_map(|path| Rule::read(world, path))
        .collect()
}

pub(super) fn of_project_folder(world: &World, folder: &Path) -> Vec<Rule> {
    let mut rules = in_folder(world, &folder.join(".github/instructions"));
    let claude_rules = rule_files(
        world,
        TITLE,
        &folder.join(".claude/rules"),
        ".md",
        Walk::ALL,
    );
    rules.extend(
        claude_rules
            .iter()
            .filter_map(|path| Rule::read(world, path)),
    );
    rules
}

impl Rule {
    /// Either key scopes a rule in either folder.
    fn read(world: &World, path: &Path) -> Option<Self> {
        let piece = verbatim(world, path, Reason::Start)?;
        let document = piece.document()?;
        let fields = Frontmatter::or_empty(document, Repair::Scalars);
        if fields
            .list("excludeAgent")
            .iter()
            .any(|agent| agent == "coding-agent" || agent == "cloud-agent")
        {
            world.diagnostics.absent(Absence::new(
                path,
                Cause::Excluded,
                "Its `excludeAgent` names the coding agent.",
            ));
            return None;
        }
        let patterns = fields.list(if fields.get("applyTo").is_some() {
            "applyTo"
        } else {
            "paths"
        });
        let is_scoped = !matches!(patterns.join(",").as_str(), "" | "*" | "**" | "**/*");
        let globs = if is_scoped {
            Some(Globs::of(world, path, &patterns, Dialect::PathOrName))
        } else {
            None
        };
        let description = fields
            .line("description")
            .unwrap_or_else(|| Excerpt::of(document, []));
        Some(Self {
            piece,
            globs,
            description,
        })
    }

    pub(super) fn is_scoped(&self) -> bool {
        self.globs.is_some()
    }

    /// Patterns start at the repository's root, wherever the rule lies.
    pub(super) fn covers(&self, world: &World, file: &Path) -> bool {
        self.globs
            .as_ref()
            .is_some_and(|globs| globs.cover(world.root(), file))
    }

    /// Returns the rule's row in the table of scoped rules.
    pub(super) fn entry(&self, world: &World) -> Piece {
        let patterns = self
            .globs
            .as_ref()
            .map(|globs| globs.patterns.join(", "))
            .unwrap_or_default();
        let path = self
            .piece
            .path()
            .map(|path| paths::relative(&world.cwd, path).unwrap_or_else(|| paths::slashed(path)));
        let row = self
            .description
            .clone()
            .after(format!("| {patterns} | '{}' | ", path.unwrap_or_default()))
            .then(" |");
        Piece::new(Source::RuleEntry, row, Reason::Start)
    }

    pub(super) fn attached(self, file: &Path) -> Piece {
        match self.globs {
            Some(globs) => self
                .piece
                .because(Reason::PathMatch)
                .via(Via::Globs(globs.patterns)),
            None => self.piece.because(Reason::Nested),
        }
        .triggered_by(file)
    }
}
