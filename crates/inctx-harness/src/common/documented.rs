//! A session of a harness that is known only from its vendor's pages.
//!
//! The pages say which files load and when. They say nothing of edits, compaction, resuming or subagents, so those
//! steps change nothing here and are marked as unknown.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::skill::{self, Skill};
use inctx_context::{Evidence, Model, Piece, Pieces, Reason, Source, Step, Via, reads_of};
use inctx_files::frontmatter::Frontmatter;
use inctx_files::globs::{Dialect, Globs};
use inctx_files::{Absence, Cause, Document, World, paths};
use rustc_hash::FxHashSet;
use serde_json::Value;

/// What one folder gives.
#[derive(Default)]
pub(crate) struct Offer {
    always: Vec<Piece>,
    scoped: Vec<(PathBuf, Globs, Piece)>,
    skills: Vec<Skill>,
}

impl Offer {
    pub(crate) fn always(&mut self, piece: Option<Piece>) {
        self.always
            .extend(piece.filter(|piece| !piece.excerpt.is_blank()));
    }

    /// A piece for files that match globs from `base`.
    pub(crate) fn scoped(&mut self, world: &World, base: &Path, patterns: &[String], piece: Piece) {
        let globs = Globs::of(world, piece.path().unwrap_or(base), patterns, Dialect::Path);
        self.scoped.push((
            base.to_owned(),
            globs,
            piece.via(Via::Globs(patterns.to_vec())),
        ));
    }

    /// A rule that the model may fetch by its description, or without one, that the user must name.
    pub(crate) fn on_request(&mut self, world: &World, path: &Path, fields: Option<&Frontmatter>) {
        let description = fields.and_then(|fields| fields.excerpt("description"));
        let entry = description.map(|text| Piece::new(Source::RuleEntry, text, Reason::Start));
        world.diagnostics.absent(match entry {
            Some(_) => Absence::new(
                path,
                Cause::NotTriggered,
                "Its text arrives only if the model asks for it.",
            ),
            None => Absence::new(
                path,
                Cause::Excluded,
                "Its text arrives only if the user attaches it by hand.",
            ),
        });
        self.always(entry);
    }

    pub(crate) fn skill(&mut self, world: &World, base: &Path, skill: Skill, patterns: &[String]) {
        if self
            .skills
            .iter()
            .any(|other| other.document.real == skill.document.real)
        {
            return;
        }
        match patterns {
            _ if skill.is_manual() => skill.left_to_the_user(world),
            [] => self.always(Some(skill.entry())),
            _ => self.scoped(world, base, patterns, skill.entry()),
        }
        self.skills.push(skill);
    }
}

/// Records that the vendor's pages do not say whether `path` arrives.
pub(crate) fn unknown(world: &World, title: &str, path: &Path, what: &str) {
    if world.is_file(path) {
        world.diagnostics.absent(Absence::new(
            path,
            Cause::Unknown,
            format!("{title}'s pages do not say {what}."),
        ));
    }
}

/// Records that the vendor's pages do not cover the way in which a rule is written, and the way that they do cover.
pub(crate) fn undocumented(world: &World, title: &str, path: &Path, what: &str, fix: &str) {
    world.diagnostics.absent(
        Absence::new(
            path,
            Cause::Unknown,
            format!("{title}'s pages do not say {what}."),
        )
        .fix(fix),
    );
}

/// Whether a rule's `globs` are written as the pages of Cursor and Windsurf show them: on one line, without quotes,
/// braces or negation. If not, that is recorded.
pub(crate) fn has_documented_globs(
    world: &World,
    title: &str,
    rule: &Document,
    fields: &Frontmatter,
) -> bool {
    let written = &rule.text[fields.range_of("globs")];
    let lines = written
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let field = lines.collect::<Vec<_>>().join("\n");
    let value = field.split_once(':').map_or("", |(_, value)| value.trim());
    let form = if fields.get("globs").is_some_and(Value::is_array) {
        "globs in a YAML list"
    } else if value.starts_with(['"', '\'']) {
        "quoted globs"
    } else if value.contains('\n') {
        "globs over several lines"
    } else if value.contains('{') {
        "globs with braces"
    } else if fields
        .list("globs")
        .iter()
        .any(|glob| glob.starts_with('!'))
    {
        "globs with a `!`"
    } else {
        return true;
    };
    let fix =
        "Write them on one line with no quotes, braces or `!`, as in `globs: src/**/*.ts,docs/**`.";
    undocumented(
        world,
        title,
        &rule.path,
        &format!("whether {form} match"),
        fix,
    );
    false
}

pub(crate) struct Session {
    title: &'static str,
    nested: fn(&World, &Path) -> Offer,
    start: Pieces,
    context: Pieces,
    waiting: Offer,
    visited: FxHashSet<PathBuf>,
}

impl Session {
    /// `nested` gives what a folder below the working one adds once a file in it is touched.
    pub(crate) fn start(
        world: &World,
        title: &'static str,
        offer: Offer,
        nested: fn(&World, &Path) -> Offer,
    ) -> Self {
        let mut session = Self {
            title,
            nested,
            start: Default::default(),
            context: Default::default(),
            waiting: Default::default(),
            visited: Default::default(),
        };
        session.accept(world, offer, None);
        session.start = session.context.clone();
        session
    }

    fn accept(&mut self, world: &World, offer: Offer, file: Option<&Path>) {
        for piece in offer.always {
            self.add(
                world,
                if let Some(file) = file {
                    piece.because(Reason::Nested).triggered_by(file)
                } else {
                    piece
                },
            );
        }
        self.waiting.scoped.extend(offer.scoped);
        self.waiting.skills.extend(offer.skills);
    }

    fn add(&mut self, world: &World, mut piece: Piece) {
        piece.evidence = Evidence::Documented;
        let document = piece
            .document()
            .filter(|document| piece.source == Source::File && document.text.contains('@'));
        for (document, mention) in document
            .iter()
            .flat_map(|d| d.outline().mentions.iter().map(move |m| (d, m)))
        {
            let target = world.expand(
                paths::parent(&document.real),
                mention.word.trim_end_matches(['.', ',']),
            );
            unknown(
                world,
                self.title,
                &target,
                "whether an @ import is expanded",
            );
        }
        self.context.push(Arc::new(piece));
    }

    fn touch(&mut self, world: &World, file: &Path) {
        for folder in paths::down(&world.cwd, paths::parent(file))
            .into_iter()
            .skip(1)
        {
            if self.visited.insert(folder.to_owned()) {
                self.accept(world, (self.nested)(world, folder), Some(file));
            }
        }
        let due: Vec<_> = self
            .waiting
            .scoped
            .extract_if(.., |(base, globs, _)| globs.cover(base, file))
            .collect();
        for (.., piece) in due {
            self.add(world, piece.because(Reason::PathMatch).triggered_by(file));
        }
    }

    fn not_documented(&self, world: &World) {
        let title = self.title;
        world.diagnostics.remark(format!(
            "{title}'s pages do not say what edits, compaction, resuming or subagents do to instructions. \
             Those steps are shown as changing nothing."
        ));
    }
}

impl Model for Session {
    fn context(&self) -> Pieces {
        self.context.clone()
    }

    fn step(&mut self, world: &World, step: &Step) {
        for piece in reads_of(world, step) {
            self.add(world, piece);
        }
        match step {
            Step::Read(file) | Step::Write(file) | Step::Edit(file) => self.touch(world, file),
            Step::Skill(name) => match self.waiting.skills.iter().find(|skill| skill.name == *name)
            {
                Some(skill) => self.add(world, skill.body()),
                None => skill::unknown(world, self.title, name),
            },
            Step::Change(..) | Step::Compact | Step::Resume => self.not_documented(world),
            _ => {}
        }
    }

    fn subagent(&mut self, world: &World, _kind: &str) -> Pieces {
        self.not_documented(world);
        self.start.clone()
    }
}
