//! What all harnesses' skills have in common, however they are found and listed.

use std::path::Path;
use std::sync::Arc;

use crate::{Piece, Reason, Source};
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::{Absence, Cause, Document, Excerpt, Remedy, World, paths};

pub struct Skill {
    pub document: Arc<Document>,
    pub fields: Frontmatter,
    /// `name`, or else the folder's.
    pub name: String,
}

impl Skill {
    /// Reads a skill for a harness that takes it whatever its frontmatter is.
    pub fn lenient(document: Arc<Document>, repair: Repair) -> Self {
        let fields = Frontmatter::or_empty(&document, repair);
        Self::new(document, fields)
    }

    /// The skill at `path`, if it has readable frontmatter with these keys. Otherwise it is recorded as absent.
    pub fn strict(world: &World, path: &Path, repair: Repair, required: &[&str]) -> Option<Self> {
        let document = world.read(path)?;
        let remedy = match Frontmatter::parse(&document, repair) {
            Ok(fields) => match required.iter().find(|key| fields.text(key).is_none()) {
                None => return Some(Self::new(document, fields)),
                Some(key) => Remedy::new(
                    format!("Its frontmatter has no `{key}`."),
                    format!("Add `{key}:` to it."),
                ),
            },
            Err(error @ frontmatter::Error::Missing) => Remedy::new(
                format!("{error}."),
                "Start the file with `---`, `name:`, `description:` and `---`.",
            ),
            Err(error) => Remedy::new(
                format!("{error}."),
                "Correct the YAML; most often a value needs quotes.",
            ),
        };
        world
            .diagnostics
            .absent(Absence::with_remedy(path, Cause::Invalid, remedy));
        None
    }

    fn new(document: Arc<Document>, fields: Frontmatter) -> Self {
        let name = fields
            .text("name")
            .unwrap_or_else(|| paths::name(paths::parent(&document.path)))
            .to_owned();
        Self {
            document,
            fields,
            name,
        }
    }

    pub fn path(&self) -> &Path {
        &self.document.path
    }

    pub fn folder(&self) -> &Path {
        paths::parent(self.path())
    }

    pub fn is_manual(&self) -> bool {
        self.fields.is_true("disable-model-invocation")
    }

    /// Empty where there is none.
    pub fn description(&self) -> Excerpt {
        self.fields
            .excerpt("description")
            .unwrap_or_else(|| Excerpt::of(&self.document, []))
    }

    /// The usual line in a list of skills.
    pub fn entry(&self) -> Piece {
        self.entry_with(self.description())
    }

    pub fn entry_with(&self, description: Excerpt) -> Piece {
        Piece::new(
            Source::SkillEntry,
            description.after(format!("{}: ", self.name)),
            Reason::Start,
        )
    }

    /// Returns the line in a list for a custom subagent, whose file has the form of a skill's.
    pub fn agent_entry(&self) -> Piece {
        Piece {
            source: Source::AgentEntry,
            ..self.entry()
        }
    }

    /// The instructions, without frontmatter.
    pub fn body(&self) -> Piece {
        Piece::new(
            Source::SkillBody,
            frontmatter::body(&self.document),
            Reason::Skill,
        )
    }

    /// Records that the model is not told of this skill because its author asked for that.
    pub fn left_to_the_user(&self, world: &World) {
        let why = "`disable-model-invocation` keeps it from the model; only the user can call it.";
        world
            .diagnostics
            .absent(Absence::new(self.path(), Cause::Excluded, why));
    }

    /// Records that `winner` has the same name and takes this skill's place.
    pub fn lost_to(&self, world: &World, winner: &Self) {
        let other = world.show(winner.path());
        let absence = if self.document.text == winner.document.text {
            Absence::new(
                self.path(),
                Cause::Duplicate,
                format!("The same skill is listed from {other}."),
            )
        } else {
            Absence::new(
                self.path(),
                Cause::Shadowed,
                format!("{other} has the same name, and wins."),
            )
            .fix("Rename or remove one of the two.")
        };
        world.diagnostics.absent(absence.by(winner.path()));
    }
}

/// Keeps the first skill of each name, and of each real file.
pub fn first_of_each_name(world: &World, skills: impl IntoIterator<Item = Skill>) -> Vec<Skill> {
    let mut kept: Vec<Skill> = Vec::new();
    for skill in skills {
        let same_file =
            |other: &Skill| other.document.real.as_os_str() == skill.document.real.as_os_str();
        match kept
            .iter()
            .find(|other| other.name == skill.name || same_file(other))
        {
            Some(winner) => skill.lost_to(world, winner),
            None => kept.push(skill),
        }
    }
    kept
}

/// Tells the user that a step named a skill that `harness` cannot load at that point.
pub fn unknown(world: &World, harness: &str, name: &str) {
    world.diagnostics.remark(format!(
        "{harness} has no skill `{name}` to load at that step."
    ));
}
