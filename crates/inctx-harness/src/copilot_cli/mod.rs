//! GitHub Copilot CLI, as observed with `-p` and no login. Instructions held on GitHub's side are not modelled.

pub(crate) mod bridges;
mod files;
mod hook;
mod launch;
mod rules;
mod skills;
mod subagents;
mod transcript;

use std::path::{Path, PathBuf};

use inctx_context::skill::{self, Skill};
use inctx_context::{Evidence, Model, Piece, Pieces, Step, reads_of};
use inctx_files::layout::{Layout, RuleFolder, by_paths};
use inctx_files::{World, paths};
use rustc_hash::FxHashSet;

use crate::Harness;
use crate::common::{restarted, shared, slash_command};
use crate::conventions::Conventions;
use crate::unread::Role;
use rules::Rule;

const TITLE: &str = "Copilot CLI";

pub(crate) static HARNESS: Harness = Harness {
    name: "copilot-cli",
    title: TITLE,
    versions: &["1.0.102"],
    evidence: Evidence::Predicted,
    own: Layout {
        files: &[".github/copilot-instructions.md"],
        local_files: &[],
        rules: &[RuleFolder {
            path: ".github/instructions",
            ending: ".instructions.md",
            scope_keys: &["applyTo"],
            activation: by_paths,
        }],
        skills: &[".github/skills"],
    },
    signs: &[
        ".github/copilot-instructions.md",
        ".github/instructions",
        ".github/skills",
    ],
    conventions: Conventions {
        main_files: &[".github/copilot-instructions.md"],
        tool_folders: &[".copilot", ".github"],
        variables: &["COPILOT_HOME"],
        ..Conventions::NONE
    },
    start: |world, _| Box::new(Session::start(world)),
    dead_settings: |_| Vec::new(),
    bridges: bridges::BRIDGES,
    hook: Some(&hook::DIALECT),
    transcripts: Some(&transcript::FORMAT),
    launcher: Some(&launch::LAUNCHER),
    beyond_reach: &[],
    advice: |role| match role {
        Role::Organisation | Role::User | Role::Local => {
            Some("Link it as ~/.copilot/instructions/NAME.instructions.md.")
        }
        Role::Rule => Some("Link it as .github/instructions/NAME.instructions.md at the root."),
        Role::Skill => Some("Keep it as .agents/skills/NAME/SKILL.md at the root."),
        Role::Import => Some(
            "Import it by a relative path from AGENTS.md; rule files and GEMINI.md import nothing.",
        ),
        Role::Shared | Role::Nested | Role::Own => {
            Some("Move it to the same place under the repository's root.")
        }
    },
};

struct Session {
    /// The system message, which keeps its old text for the whole process.
    start: Pieces,
    history: Pieces,
    skills: Vec<Skill>,
    agents: Vec<Skill>,
    /// The scoped rules that no read has matched yet.
    waiting: Vec<Rule>,
    /// The folders whose files have loaded. Compaction does not clear this, so they never load again.
    visited: FxHashSet<PathBuf>,
    attached: FxHashSet<PathBuf>,
}

fn home(world: &World) -> PathBuf {
    world
        .path_variable("COPILOT_HOME")
        .unwrap_or_else(|| world.home.join(".copilot"))
}

impl Session {
    /// Skills; the start files; the unscoped rules of home, root and working folder; then a table of the scoped ones.
    fn start(world: &World) -> Self {
        let skills = skills::discover(world);
        let agents = skills::agents(world);
        let mut rules = rules::in_folder(world, &home(world).join("instructions"));
        rules.extend(rules::of_project_folder(world, world.root()));
        if world.cwd != world.root() {
            rules.extend(rules::of_project_folder(world, &world.cwd));
        }
        let (waiting, always): (Vec<_>, Vec<_>) = rules.into_iter().partition(Rule::is_scoped);
        let parts = [
            agents
                .iter()
                .filter(|agent| !agent.is_manual())
                .map(Skill::agent_entry)
                .collect(),
            skills::listing(world, &skills),
            files::at_start(world),
            always.into_iter().map(|rule| rule.piece).collect(),
            waiting.iter().map(|rule| rule.entry(world)).collect(),
        ];
        let visited = paths::down(world.root(), &world.cwd)
            .into_iter()
            .map(Path::to_owned)
            .collect();
        Self {
            start: shared(parts.into_iter().flatten()),
            history: Pieces::new(),
            skills,
            agents,
            waiting,
            visited,
            attached: FxHashSet::default(),
        }
    }

    /// Only a read attaches: the scoped rules that match, then each new folder above the file, nearest first.
    fn attach(&mut self, world: &World, file: &Path) -> Vec<Piece> {
        let matched = self.waiting.extract_if(.., |rule| rule.covers(world, file));
        let mut pieces: Vec<_> = matched.map(|rule| rule.attached(file)).collect();
        let mut sent = Vec::new();
        for folder in paths::down(world.root(), paths::parent(file))
            .into_iter()
            .rev()
        {
            if !self.visited.insert(folder.to_owned()) {
                continue;
            }
            // A folder's `.claude/CLAUDE.md` is also the `CLAUDE.md` of the folder `.claude`.
            let is_new = |path: &Path| self.attached.insert(path.to_owned());
            pieces.extend(files::nested(world, folder, file, is_new, &mut sent));
            for rule in rules::of_project_folder(world, folder) {
                if rule.is_scoped() && !rule.covers(world, file) {
                    self.waiting.push(rule);
                } else {
                    pieces.push(rule.attached(file));
                }
            }
        }
        pieces
    }

    fn body(&self, name: &str, for_model: bool) -> Option<Piece> {
        self.skills
            .iter()
            .find(|skill| skill.name == name && !(for_model && skill.is_manual()))
            .map(Skill::body)
    }
}

impl Model for Session {
    fn context(&self) -> Pieces {
        [self.start.as_slice(), &self.history].concat()
    }

    fn step(&mut self, world: &World, step: &Step) {
        let mut pieces = reads_of(world, step);
        match step {
            Step::Read(file) if world.can_read(file) => pieces.extend(self.attach(world, file)),
            Step::Skill(name) => match self.body(name, true) {
                Some(body) => pieces.push(body),
                None => skill::unknown(world, TITLE, name),
            },
            Step::Prompt(text) => {
                pieces.extend(slash_command(text).and_then(|name| self.body(name, false)))
            }
            // This is the automatic kind. `/compact` keeps the latest skill's body.
            Step::Compact => self.history.clear(),
            Step::Resume => {
                let fresh = Self::start(world);
                *self = Self {
                    start: restarted(&self.start, &fresh.start),
                    history: self.history.clone(),
                    ..fresh
                };
            }
            _ => {}
        }
        self.history.extend(shared(pieces));
    }

    fn subagent(&mut self, world: &World, kind: &str) -> Pieces {
        subagents::first_request(world, &self.start, &self.agents, kind)
    }
}
