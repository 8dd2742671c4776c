//! A shared source that a harness lacks, and the bridges that several harnesses have in common.

use std::path::{Path, PathBuf};

use inctx_context::{Model, Piece, Reason, Reference, Source, Via};
use inctx_files::layout::{Layout, STANDARD};
use inctx_files::{Cause, Excerpt, World, globs, paths};

use super::{Bridge, BridgeSet, MARK, RuleForm, relinked};
use crate::survey::FileFate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    File,
    Rule,
    /// A file that one of the others imports. It has that one's scope.
    Import,
    Skill,
}

#[derive(Clone, Debug)]
pub struct MissingSource {
    pub kind: Kind,
    pub path: PathBuf,
    /// The folder that it is for, or the home folder.
    pub holder: PathBuf,
    /// The globs start at the holder. With none, the source is for all the holder's files.
    pub globs: Vec<String>,
    pub is_personal: bool,
    /// Whether the harness reads it, but has too little room.
    pub is_cut: bool,
    text: Excerpt,
}

impl MissingSource {
    /// Returns `None` unless the file is a shared source. One person's `AGENTS.local.md` has no place in a repository's bridges.
    pub fn of(world: &World, outcome: &FileFate) -> Option<Self> {
        let source = match &outcome.meant {
            Some(meant) => Self::of_piece(world, meant)?,
            // A skill that only the user calls is in no request, but the harness must still find it.
            None if !outcome.is_skill() => return None,
            None => {
                let file = world.read(&outcome.path)?;
                Self::of_piece(
                    world,
                    &Piece::new(Source::SkillEntry, Excerpt::whole(&file), Reason::Start),
                )?
            }
        };
        Some(Self {
            is_cut: !outcome.lost.is_empty() || outcome.cause() == Some(Cause::OverBudget),
            ..source
        })
    }

    fn of_piece(world: &World, piece: &Piece) -> Option<Self> {
        let path = piece.path()?;
        let importer = piece.via.iter().find_map(|via| {
            if let Via::Import { by, .. } = via {
                Some(&**by)
            } else {
                None
            }
        });
        let origin = importer.unwrap_or(path);
        let above = |folder: &str| {
            origin
                .ancestors()
                .find(|above| above.ends_with(folder))?
                .parent()?
                .parent()
        };
        let (kind, holder) = match above(STANDARD.rules[0].path) {
            _ if piece.source == Source::SkillEntry => (Kind::Skill, above(STANDARD.skills[0])?),
            Some(holder) => (Kind::Rule, holder),
            None if origin == world.home.join(".agents/AGENTS.md") => (Kind::File, &*world.home),
            None if origin.ends_with("AGENTS.md") => (Kind::File, origin.parent()?),
            None => return None,
        };
        let is_personal = holder == world.home && !holder.starts_with(world.root());
        let is_a_harnesses = kind == Kind::File
            && crate::HARNESSES
                .iter()
                .any(|harness| harness.own.holds(origin));
        let globs = piece.via.iter().find_map(|via| {
            if let Via::Globs(globs) = via {
                Some(globs)
            } else {
                None
            }
        });
        if is_a_harnesses || !(is_personal || holder.starts_with(world.root())) {
            return None;
        }
        Some(Self {
            kind: if importer.is_some() {
                Kind::Import
            } else {
                kind
            },
            path: path.to_owned(),
            holder: holder.to_owned(),
            globs: globs
                .filter(|globs| !globs::cover_all(globs))
                .cloned()
                .unwrap_or_default(),
            is_personal,
            is_cut: false,
            text: piece.excerpt.clone(),
        })
    }

    /// Whether it is due at the start of a session in its holder.
    pub fn is_resident(&self) -> bool {
        self.kind != Kind::Skill && self.globs.is_empty()
    }

    /// The sources that are due at the start in its holder, from that folder and those above it.
    pub(crate) fn chain(&self, world: &World) -> Vec<Self> {
        let there = if self.is_personal {
            world.fresh()
        } else {
            world.starting_in(&self.holder)
        };
        let pieces = Reference::start(&there, Layout::NONE).context();
        let sources = pieces
            .iter()
            .filter_map(|piece| Self::of_piece(world, piece));
        sources
            .filter(|source| source.is_resident() && source.is_personal == self.is_personal)
            .collect()
    }

    /// Returns the source's words. An import's `@` goes: from a copy's place the path leads elsewhere, and imports get their own bridge.
    fn words(&self, world: &World, place: &Path) -> String {
        let Some(file) = self.text.document() else {
            return String::new();
        };
        let imports = file
            .outline()
            .mentions
            .iter()
            .filter(|mention| mention.target(world, &file.real).is_some());
        let signs: Vec<_> = imports
            .map(|mention| mention.offset..mention.offset + 1)
            .collect();
        let text = self.text.without(&signs).text().replace("\r\n", "\n");
        relinked(
            world,
            file,
            text.trim_start_matches(['\u{feff}', '\n']).trim_end(),
            place,
        )
    }

    /// Returns the source's path as a file in the repository, or in the home folder, would give it.
    pub(crate) fn name(&self, world: &World) -> String {
        if self.is_personal
            && let Some(rest) = paths::relative(&world.home, &self.path)
        {
            return format!("~/{rest}");
        }
        paths::relative(world.root(), &self.path).unwrap_or_else(|| paths::slashed(&self.path))
    }

    pub(crate) fn link(&self, at: PathBuf) -> BridgeSet {
        vec![Bridge::Link {
            at,
            to: self.path.clone(),
        }]
    }

    pub(crate) fn skill_link(&self, skills: PathBuf) -> Vec<BridgeSet> {
        let folder = paths::parent(&self.path);
        vec![vec![Bridge::Link {
            at: skills.join(paths::name(folder)),
            to: folder.to_owned(),
        }]]
    }

    pub(crate) fn copy(&self, world: &World, at: &Path) -> Bridge {
        let text = format!("From `{}`:\n\n{}", self.name(world), self.words(world, at));
        Bridge::Copy {
            at: at.to_owned(),
            from: self.path.clone(),
            text,
        }
    }

    /// Returns the bridges for a harness that reads one file and no imports: a link if one source is all there is, or else copies.
    pub(crate) fn chain_in(&self, world: &World, at: PathBuf) -> Vec<BridgeSet> {
        let chain = if self.is_resident() {
            self.chain(world)
        } else {
            return Vec::new();
        };
        let copies = chain.iter().map(|source| source.copy(world, &at)).collect();
        if chain.len() == 1 && self.kind == Kind::File {
            vec![self.link(at), copies]
        } else {
            vec![copies]
        }
    }

    /// An `AGENTS.override.md` with all that is due in its holder, unless a person keeps one there.
    pub(crate) fn overriding(&self, world: &World) -> Option<BridgeSet> {
        let at = self.holder.join("AGENTS.override.md");
        let is_free = !world.holds_file(&at) || world.is_bridge(&at);
        if !is_free || !self.is_resident() || self.kind == Kind::File {
            return None;
        }
        let chain = self.chain(world);
        let own = chain.iter().filter(|source| source.holder == self.holder);
        Some(own.map(|source| source.copy(world, &at)).collect())
    }

    /// A generated rule in `folder`, whose globs start at `base`. The second way is for when its name is taken.
    pub(crate) fn rule(
        &self,
        world: &World,
        base: &Path,
        folder: &Path,
        form: &RuleForm,
    ) -> Vec<BridgeSet> {
        let prefix = paths::relative(base, &self.holder).unwrap_or_default();
        let mut globs = plain_globs(world, &self.holder, &self.globs, &prefix);
        let mut exception = String::new();
        if !form.can_negate {
            let negated: Vec<_> = globs.extract_if(.., |glob| glob.starts_with('!')).collect();
            exception.extend(
                negated
                    .iter()
                    .map(|glob| format!("This rule is not for `{}`.\n\n", &glob[1..])),
            );
        }
        let fields = (form.fields)(&globs);
        let head = if fields.is_empty() {
            fields
        } else {
            format!("---\n{fields}---\n")
        };
        let source = self.name(world);
        let words = self.words(world, &folder.join("rule"));
        let text =
            format!("{head}{MARK} from {source}. Edit that file. -->\n\n{exception}{words}\n");

        let in_rules = self
            .path
            .strip_prefix(self.holder.join(STANDARD.rules[0].path))
            .ok();
        let own_name = in_rules
            .or(self.path.strip_prefix(&self.holder).ok())
            .or(self.path.file_name().map(Path::new));
        let full_name = paths::slashed(&Path::new(&prefix).join(own_name.unwrap_or(&self.path)));
        let parts: Vec<_> = full_name
            .trim_end_matches(".md")
            .split('/')
            .map(|part| part.trim_start_matches('.'))
            .collect();
        let rule = |infix| {
            let at = folder.join(format!("{}{infix}{}", parts.join("-"), form.ending));
            vec![Bridge::Rule {
                at,
                from: self.path.clone(),
                text: text.clone(),
            }]
        };
        vec![rule(""), rule(".shared")]
    }
}

/// Globs that every dialect reads as `written` are evidently meant, for a base that is `prefix` above `holder`.
pub fn plain_globs(world: &World, holder: &Path, written: &[String], prefix: &str) -> Vec<String> {
    let escaped = |mark: char| {
        if "*?[{".contains(mark) {
            format!("[{mark}]")
        } else {
            mark.into()
        }
    };
    let mut prefix: String = prefix.chars().map(escaped).collect();
    if !prefix.is_empty() {
        prefix.push('/');
    }
    let mut plain = Vec::new();
    for pattern in globs::expand_braces(written).unwrap_or_else(|_| written.to_vec()) {
        let (sign, pattern) = pattern
            .strip_prefix('!')
            .map_or(("", &*pattern), |rest| ("!", rest));
        let mut forms = globs::spelled_out(pattern);
        // A plain name may be a folder's or a file's.
        if let [_, name] = forms.as_slice() {
            if pattern.ends_with('/') || world.is_folder(&holder.join(name)) {
                forms.pop();
            } else if Path::new(name).extension().is_some() {
                forms.remove(0);
            }
        }
        // Claude Code reads `src/**` as any folder called `src`.
        let closed = |form: &str| if form.ends_with("**") { "/*" } else { "" };
        plain.extend(
            forms
                .iter()
                .map(|form| format!("{sign}{prefix}{form}{}", closed(form))),
        );
    }
    if written.is_empty() && !prefix.is_empty() {
        vec![format!("{prefix}**/*")]
    } else {
        plain
    }
}
