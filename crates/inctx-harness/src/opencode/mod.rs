//! OpenCode, as observed with `opencode run`. Kilo is a fork, and shares this model through [`Flavour`].

mod bridges;
mod config;
mod dead_settings;
mod files;
pub(crate) mod hook;
pub(crate) mod launch;
mod skills;
pub(crate) mod transcript;

use std::path::{Path, PathBuf};

use inctx_context::skill::{self, Skill};
use inctx_context::{Evidence, Model, Piece, Pieces, Reason, Step, reads_of, refreshed};
use inctx_files::frontmatter::Repair;
use inctx_files::layout::Layout;
use inctx_files::{Remedy, World};

use crate::Harness;
use crate::bridge::Bridges;
use crate::common::history::{CALL_SIZE, History, read_size};
use crate::common::{shared, slash_command};
use crate::conventions::{Conventions, LoadingKeys};
use crate::unread::Role;
use config::Config;

pub(crate) static HARNESS: Harness = Harness {
    name: "opencode",
    title: "OpenCode",
    versions: &["1.19.5"],
    evidence: Evidence::Predicted,
    own: Layout {
        files: &[".opencode/AGENTS.md"],
        skills: &[".opencode/skills", ".opencode/skill"],
        ..Layout::NONE
    },
    signs: &[".opencode", "opencode.json", "opencode.jsonc"],
    conventions: Conventions {
        variables: &[
            "XDG_CONFIG_HOME",
            "OPENCODE_CONFIG",
            "OPENCODE_CONFIG_DIR",
            "OPENCODE_DISABLE_PROJECT_CONFIG",
            "OPENCODE_DISABLE_EXTERNAL_SKILLS",
            "OPENCODE_DISABLE_CLAUDE_CODE",
            "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT",
            "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
        ],
        settings: &[
            LoadingKeys {
                file: "opencode.json",
                format: crate::config::Format::Jsonc,
                table: "",
                keys: &["instructions"],
            },
            LoadingKeys {
                file: "opencode.jsonc",
                format: crate::config::Format::Jsonc,
                table: "",
                keys: &["instructions"],
            },
        ],
        ..Conventions::NONE
    },
    start: |world, _| Box::new(Session::start(world, &OPENCODE)),
    dead_settings: |world| OPENCODE.dead_settings(world),
    bridges: Bridges {
        home: |world| OPENCODE.home(world),
        alternatives: |world, source| OPENCODE.alternatives(world, source),
        ..Bridges::NONE
    },
    hook: Some(&hook::DIALECT),
    transcripts: Some(&transcript::FORMAT),
    launcher: Some(&launch::LAUNCHER),
    beyond_reach: &[Role::Rule],
    advice: |role| match role {
        Role::Organisation | Role::User => {
            Some("List it under `instructions` in ~/.config/opencode/opencode.json.")
        }
        Role::Skill => Some("Keep it as .agents/skills/NAME/SKILL.md at the root."),
        _ => Some("List it under `instructions` in opencode.json; it then loads at the start."),
    },
};

/// What a fork changes.
pub(crate) struct Flavour {
    pub title: &'static str,
    /// The folder in `~/.config`; in capitals, the start of its environment variables.
    pub name: &'static str,
    /// The names of configuration files, less `.json` or `.jsonc`, in the order that they are read.
    pub config_stems: &'static [&'static str],
    /// The harness's folders in a project and in the home folder.
    pub folders: &'static [&'static str],
    pub skill_repair: Repair,
    /// Further files, which come after the start files and before `instructions`.
    pub rules: fn(&World) -> Vec<PathBuf>,
    /// What arrives of a file. The flag says whether the project, and not the user, put it there.
    pub send: fn(&World, Piece, bool) -> Vec<Piece>,
    /// Whether a project's skills must lie inside it.
    pub confines_skills: bool,
}

static OPENCODE: Flavour = Flavour {
    title: "OpenCode",
    name: "opencode",
    config_stems: &["opencode"],
    folders: &[".opencode"],
    skill_repair: Repair::BlockColons,
    rules: |_| Vec::new(),
    send: |_, piece, _| vec![piece],
    confines_skills: false,
};

/// A tool's result is cut at either limit. Nested files are added after the cut.
const MAX_RESULT_BYTES: usize = 50 << 10;
const MAX_RESULT_LINES: usize = 2_000;
/// Compaction keeps the newest messages up to 15,000 tokens, unless that is all of them.
const KEPT_CHARS: usize = 60_000;

pub(crate) struct Session {
    flavour: &'static Flavour,
    config: Config,
    skills: Vec<Skill>,
    /// The system message, whose files are found and read again for every request.
    start: Pieces,
    start_paths: Vec<PathBuf>,
    /// The nested files in the history.
    attached: rustc_hash::FxHashSet<PathBuf>,
    history: History,
    generation: u64,
}

impl Session {
    pub(crate) fn start(world: &World, flavour: &'static Flavour) -> Self {
        let config = Config::read(world, flavour);
        let skills = skills::discover(world, flavour, &config);
        let mut session = Self {
            flavour,
            config,
            skills,
            start: Default::default(),
            start_paths: Default::default(),
            attached: Default::default(),
            history: Default::default(),
            generation: 0,
        };
        session.read_start(world, None);
        session
    }

    fn read_start(&mut self, world: &World, reason: Option<Reason>) {
        self.generation = world.generation();
        let (paths, mut pieces) = files::at_start(world, self.flavour, &self.config);
        pieces.extend(
            self.skills
                .iter()
                .filter(|skill| skill.fields.text("description").is_some())
                .map(Skill::entry),
        );
        self.start = match reason {
            Some(reason) => refreshed(&self.start, pieces, reason),
            None => shared(pieces),
        };
        self.start_paths = paths;
    }

    /// Reading an instruction file does not count as attaching it.
    fn attach(&mut self, world: &World, file: &Path) -> Vec<Piece> {
        let mut nested = files::above(world, self.flavour, file);
        nested.retain(|path| {
            path != file && !self.start_paths.contains(path) && self.attached.insert(path.clone())
        });
        let pieces = nested
            .iter()
            .filter_map(|path| crate::common::verbatim(world, path, Reason::Nested));
        pieces
            .flat_map(|piece| (self.flavour.send)(world, piece.triggered_by(file), true))
            .collect()
    }

    fn capped(&self, piece: Piece) -> Piece {
        let kept = piece.excerpt.head_lines(MAX_RESULT_LINES, MAX_RESULT_BYTES);
        let why = format!(
            "{} cuts a tool's result at 50 KiB or 2,000 lines.",
            self.flavour.title
        );
        piece.cut_to(kept, || Remedy::new(why, "Split it into several files."))
    }

    fn body(&self, name: &str) -> Option<Piece> {
        self.skills
            .iter()
            .find(|skill| skill.name == name)
            .map(Skill::body)
    }

    fn compact(&mut self) {
        let newest = self.history.newest_within(KEPT_CHARS);
        self.history
            .keep_newest(if newest == self.history.entries.len() {
                0
            } else {
                newest
            });
        // The next read attaches a dropped file again.
        let kept = self.history.after(&Pieces::new());
        self.attached.retain(|path| {
            kept.iter()
                .any(|piece| piece.reason == Reason::Nested && piece.path() == Some(path))
        });
    }
}

impl Model for Session {
    fn context(&self) -> Pieces {
        self.history.after(&self.start)
    }

    fn step(&mut self, world: &World, step: &Step) {
        if *step == Step::Resume {
            self.config = Config::read(world, self.flavour);
            self.skills = skills::discover(world, self.flavour, &self.config);
            self.read_start(world, Some(Reason::Resume));
        } else if self.generation != world.generation() {
            self.read_start(world, Some(Reason::Changed));
        }
        let mut pieces: Vec<_> = reads_of(world, step)
            .into_iter()
            .map(|piece| self.capped(piece))
            .collect();
        match step {
            Step::Read(file) if world.can_read(file) => pieces.extend(self.attach(world, file)),
            Step::Skill(name) => match self.body(name) {
                Some(body) => pieces.push(self.capped(body)),
                None => skill::unknown(world, self.flavour.title, name),
            },
            Step::Prompt(text) => {
                pieces.extend(slash_command(text).and_then(|name| self.body(name)))
            }
            Step::Compact => self.compact(),
            _ => {}
        }
        // A read's lines are numbered and escaped, which adds about a tenth.
        self.history.push(
            pieces,
            3 * CALL_SIZE + read_size(world, step).min(MAX_RESULT_BYTES) * 11 / 10,
        );
    }

    fn subagent(&mut self, _world: &World, _kind: &str) -> Pieces {
        self.start.clone()
    }
}
