//! Skills and commands: where they are found, how they are listed, and when a body arrives.

use std::path::{Path, PathBuf};

use inctx_context::skill::{self, Skill};
use inctx_context::{Piece, Reason, Source, Via};
use inctx_files::frontmatter::Repair;
use inctx_files::globs::Globs;
use inctx_files::{Absence, Cause, Excerpt, Remedy, Unit, Walk, World, paths};
use rustc_hash::FxHashSet;

use super::behaviour::Behaviour;
use super::settings::Setup;
use super::{TITLE, files, text};
use crate::common::git::Ignores;

const MAX_ENTRY_CHARS: usize = 1_536;
const FALLBACK_CHARS: usize = 100;
/// The window in characters, of which `skillListingBudgetFraction` is the listing's share.
const WINDOW_CHARS: f64 = 3_000_000.0;
const MAX_RESTORED_CHARS: usize = 20_000;
const MAX_RESTORED_TOTAL: usize = 100_000;

struct Known {
    /// Named for its folder; the frontmatter's `name` is only an alias.
    skill: Skill,
    /// The globs that it still waits for, before it is listed or can be called.
    waits_for: Option<Globs>,
    is_listed: bool,
    /// Whether it joined the list during the session. Those come last, by name.
    is_late: bool,
}

pub(super) struct Skills {
    known: Vec<Known>,
    visited: FxHashSet<PathBuf>,
    ignores: Ignores,
    /// The bodies that have arrived, in the order of their last call.
    called: Vec<Piece>,
    /// The skills that this process will not send a second time.
    sent: FxHashSet<PathBuf>,
}

fn named(world: &World, path: &Path, name: String) -> Option<Skill> {
    Some(Skill {
        name,
        ..Skill::lenient(world.read(path)?, Repair::QuoteValuesAndMore)
    })
}

fn by_name(mut skills: Vec<Skill>) -> Vec<Skill> {
    skills.sort_by_cached_key(|skill| skill.name.to_lowercase());
    skills
}

fn skills_in(world: &World, folder: &Path, prefix: &str) -> Vec<Skill> {
    let skill = |path: PathBuf| {
        named(
            world,
            &path.join("SKILL.md"),
            format!("{prefix}{}", paths::name(&path)),
        )
    };
    by_name(world.list(folder).into_iter().filter_map(skill).collect())
}

fn commands_in(world: &World, folder: &Path, prefix: &str) -> Vec<Skill> {
    let command = |path: PathBuf| {
        let name = paths::relative(folder, &path)?
            .strip_suffix(".md")?
            .replace('/', ":");
        named(world, &path, format!("{prefix}{name}"))
    };
    world
        .files_under(folder, Walk::ALL)
        .into_iter()
        .filter_map(command)
        .collect()
}

impl Skills {
    /// Managed, the user's, the project's from the working folder up, then commands, then plugins.
    pub(super) fn discover(world: &World, setup: &Setup) -> Self {
        let folders = |kind| setup.listed_folders(world, kind).into_iter();
        let mut found: Vec<_> = folders("skills")
            .flat_map(|folder| skills_in(world, &folder, ""))
            .collect();
        found.extend(by_name(
            folders("commands")
                .flat_map(|folder| commands_in(world, &folder, ""))
                .collect(),
        ));
        for (plugin, folder) in setup.plugins(world) {
            found.extend(commands_in(
                world,
                &folder.join("commands"),
                &format!("{plugin}:"),
            ));
            found.extend(skills_in(
                world,
                &folder.join("skills"),
                &format!("{plugin}:"),
            ));
        }
        let mut skills = Self {
            known: Default::default(),
            visited: Default::default(),
            ignores: Ignores::named(&[".gitignore"]),
            called: Default::default(),
            sent: Default::default(),
        };
        for skill in found {
            let waits_for = files::scope(world, skill.path(), &skill.fields);
            skills.add(world, setup, skill, waits_for);
        }
        skills
    }

    fn add(
        &mut self,
        world: &World,
        setup: &Setup,
        skill: Skill,
        waits_for: Option<Globs>,
    ) -> bool {
        let same_file =
            |known: &&Known| known.skill.document.real.as_os_str() == skill.document.real;
        if let Some(first) = self.known.iter().find(same_file) {
            skill.lost_to(world, &first.skill);
            return false;
        }
        let state = override_for(setup, &skill);
        if let Some((value @ ("off" | "user-invocable-only"), settings)) = state {
            let why = format!(
                "`skillOverrides` in {} sets it to `{value}`.",
                world.show(settings)
            );
            world
                .diagnostics
                .absent(Absence::new(skill.path(), Cause::Excluded, why).by(settings));
        } else if skill.is_manual() {
            skill.left_to_the_user(world);
        }
        let winner = self
            .known
            .iter()
            .find(|known| known.is_available() && known.skill.name == skill.name);
        if let Some(winner) = winner {
            skill.lost_to(world, &winner.skill);
        }
        let is_listed = winner.is_none()
            && !skill.is_manual()
            && matches!(state, None | Some(("name-only" | "on", _)));
        if !matches!(state, Some(("off", _))) {
            self.known.push(Known {
                skill,
                waits_for,
                is_listed,
                is_late: false,
            });
        }
        is_listed
    }

    pub(super) fn listing(&self, setup: &Setup) -> Vec<Piece> {
        let mut available: Vec<_> = self
            .known
            .iter()
            .filter(|known| known.is_available())
            .collect();
        available
            .sort_by_cached_key(|known| known.is_late.then(|| known.skill.name.to_lowercase()));
        within_budget(setup, available.iter().map(|known| &known.skill).collect())
    }

    /// The entries that touching `file` adds: skills whose `paths` cover it, and those of the folders above it.
    pub(super) fn listed_for(&mut self, world: &World, setup: &Setup, file: &Path) -> Vec<Piece> {
        let mut added = Vec::new();
        for at in 0..self.known.len() {
            let Some(globs) = self.known[at]
                .waits_for
                .take_if(|globs| globs.cover(&world.cwd, file))
            else {
                continue;
            };
            let name = &self.known[at].skill.name;
            let namesakes = self
                .known
                .iter()
                .filter(|known| known.is_available() && known.skill.name == *name);
            self.known[at].is_listed &= namesakes.count() == 1;
            if self.known[at].is_listed {
                added.push((at, Some(globs.patterns)));
            }
        }
        for folder in paths::down(&world.cwd, paths::parent(file))
            .into_iter()
            .skip(1)
        {
            let skills = folder.join(".claude/skills");
            if !world.is_folder(&skills) || !self.visited.insert(skills.clone()) {
                continue;
            }
            let is_ignored = world
                .git_root
                .as_ref()
                .is_some_and(|root| self.ignores.cover(world, root, folder));
            for mut skill in skills_in(world, &skills, "") {
                if is_ignored {
                    let why = "Claude Code lists no skills from a folder that git ignores.";
                    world
                        .diagnostics
                        .absent(Absence::new(skill.path(), Cause::Excluded, why));
                    continue;
                }
                // Of two nested skills with one name, both are then listed under their folders.
                let clashing = (0..self.known.len())
                    .filter(|at| paths::name(self.known[*at].skill.folder()) == skill.name);
                for at in clashing.collect::<Vec<_>>() {
                    skill.name = qualified(world, &skill);
                    let earlier = &mut self.known[at];
                    if earlier.is_nested(world) && !earlier.skill.name.contains(':') {
                        earlier.skill.name = qualified(world, &earlier.skill);
                        if earlier.is_listed && earlier.is_late {
                            added.push((at, None));
                        }
                    }
                }
                if self.add(world, setup, skill, None) {
                    added.push((self.known.len() - 1, None));
                }
            }
        }
        for (at, _) in &added {
            self.known[*at].is_late = true;
        }
        added.sort_by_cached_key(|(at, _)| self.known[*at].skill.name.to_lowercase());
        added.dedup_by_key(|(at, _)| *at);
        let entries = within_budget(
            setup,
            added.iter().map(|(at, _)| &self.known[*at].skill).collect(),
        );
        let placed = entries
            .into_iter()
            .zip(added)
            .map(|(entry, (_, globs))| match globs {
                Some(patterns) => entry.because(Reason::PathMatch).via(Via::Globs(patterns)),
                None => entry.because(Reason::Nested),
            });
        placed.map(|entry| entry.triggered_by(file)).collect()
    }

    fn find(&self, name: &str, allowed: impl Fn(&Known) -> bool) -> Option<&Skill> {
        let candidates = || {
            self.known
                .iter()
                .filter(|known| known.waits_for.is_none() && allowed(known))
        };
        let by_alias = || {
            let mut aliased =
                candidates().filter(|known| known.skill.fields.text("name") == Some(name));
            let first = aliased.next()?;
            let is_the_only_one = aliased.next().is_none();
            is_the_only_one.then_some(first)
        };
        candidates()
            .find(|known| known.skill.name == name)
            .or_else(by_alias)
            .map(|known| &known.skill)
    }

    pub(super) fn body(&self, name: &str) -> Option<Piece> {
        self.find(name, |_| true).map(text::skill_body)
    }

    /// The model's call. A second one does not repeat the body.
    pub(super) fn call(&mut self, world: &World, name: &str) -> Option<Piece> {
        let Some(body) = self
            .find(name, |known| known.is_listed)
            .map(text::skill_body)
        else {
            skill::unknown(world, TITLE, name);
            return None;
        };
        self.note_call(&body).then_some(body)
    }

    /// The user's `/name`, which always sends the body.
    pub(super) fn run(&mut self, name: &str) -> Option<Piece> {
        let body = self
            .find(name, |known| !known.skill.fields.is_false("user-invocable"))
            .map(text::skill_body)?;
        self.note_call(&body);
        Some(body)
    }

    fn note_call(&mut self, body: &Piece) -> bool {
        self.called.retain(|earlier| earlier.path() != body.path());
        self.called.push(body.clone());
        body.path()
            .is_some_and(|path| self.sent.insert(path.to_owned()))
    }

    /// The bodies that return after compaction: the newest call first, each cut, while they fit.
    pub(super) fn restored(&self, world: &World) -> Vec<Piece> {
        let mut room = MAX_RESTORED_TOTAL;
        let restore = |body: &Piece| {
            let kept = body.excerpt.head(MAX_RESTORED_CHARS, Unit::Utf16);
            let Some(left) = room.checked_sub(kept.count(Unit::Utf16)) else {
                let why = "After compaction Claude Code restores only the newest 100,000 characters of skills.";
                world.diagnostics.absent(
                    Absence::new(body.path()?, Cause::Compacted, why).fix("Call the skill again."),
                );
                return None;
            };
            room = left;
            let why =
                "After compaction Claude Code restores the first 20,000 characters of a skill.";
            Some(
                body.clone()
                    .because(Reason::Compact)
                    .cut_to(kept, || Remedy::new(why, "Put what matters most first.")),
            )
        };
        self.called.iter().rev().filter_map(restore).collect()
    }

    /// A new process finds the skills again, and remembers only which were called.
    pub(super) fn resume(&mut self, world: &World, setup: &Setup) {
        *self = Self {
            called: std::mem::take(&mut self.called),
            ..Self::discover(world, setup)
        };
    }
}

impl Known {
    fn is_available(&self) -> bool {
        self.is_listed && self.waits_for.is_none()
    }

    fn is_nested(&self, world: &World) -> bool {
        holder(&self.skill).starts_with(&world.cwd) && holder(&self.skill) != world.cwd
    }
}

/// The folder whose `.claude/skills` has this skill.
fn holder(skill: &Skill) -> &Path {
    skill.folder().ancestors().nth(3).unwrap_or(skill.folder())
}

fn qualified(world: &World, skill: &Skill) -> String {
    format!(
        "{}:{}",
        paths::relative(&world.cwd, holder(skill)).unwrap_or_default(),
        paths::name(skill.folder())
    )
}

fn override_for<'a>(setup: &'a Setup, skill: &Skill) -> Option<(&'a str, &'a Path)> {
    let mut overrides = setup.all.each("/skillOverrides").rev();
    overrides.find_map(|(all, layer)| Some((all.get(&skill.name)?.as_str()?, layer.path())))
}

/// `description`, or else the body's first line, then `when_to_use`.
fn description(skill: &Skill) -> Excerpt {
    let text = skill.fields.line("description").unwrap_or_else(|| {
        let line = text::body(&skill.document).head_lines(1, usize::MAX);
        let marks = line.text().len() - line.text().trim_start_matches('#').len();
        line.window(marks..usize::MAX)
            .trim()
            .abridged(FALLBACK_CHARS, Unit::Utf16, "...")
    });
    match skill.fields.line("when_to_use") {
        Some(when) => text.then(" - ").join(when),
        None => text,
    }
}

/// Every name is listed. Descriptions are then added in order, each if it still fits.
fn within_budget(setup: &Setup, skills: Vec<&Skill>) -> Vec<Piece> {
    let label = |skill: &Skill| match skill
        .fields
        .text("name")
        .filter(|alias| !skill.name.ends_with(alias))
    {
        Some(alias) => format!("{} ({alias}): ", skill.name),
        None => format!("{}: ", skill.name),
    };
    let fraction = setup
        .all
        .last("/skillListingBudgetFraction")
        .and_then(|(value, _)| value.as_f64())
        .unwrap_or(0.01);
    let bundled = if setup.behaviours.has(Behaviour::HasLongerBundledSkills) {
        6_451
    } else {
        5_497
    };
    let names: usize = skills
        .iter()
        .map(|skill| Unit::Utf16.count(&label(skill)) + 1)
        .sum();
    let mut room = ((WINDOW_CHARS * fraction) as usize).saturating_sub(bundled + names);

    let entry = |skill: &Skill| {
        let whole = description(skill);
        let kept = whole.abridged(MAX_ENTRY_CHARS, Unit::Utf16, "…");
        let entry = Piece::new(Source::SkillEntry, whole.after(label(skill)), Reason::Start);
        let name_only = Excerpt::of(&skill.document, []).after(label(skill));
        if let Some(("name-only", _)) = override_for(setup, skill) {
            return entry.cut_to(name_only, || {
                Remedy::unfixable("`skillOverrides` lists it by name only.")
            });
        }
        let Some(left) = room.checked_sub(kept.count(Unit::Utf16) + 2) else {
            let why = "Claude Code's list of skills is full, so it is listed by name only.";
            return entry.cut_to(name_only, || {
                Remedy::new(
                    why,
                    "Shorten descriptions, or raise `skillListingBudgetFraction`.",
                )
            });
        };
        room = left;
        let why = "Claude Code cuts a skill's description at 1,536 characters.";
        entry.cut_to(kept.after(label(skill)), || Remedy::new(why, "Shorten it."))
    };
    skills
        .into_iter()
        .map(entry)
        .map(text::with_dashes_noted)
        .collect()
}
