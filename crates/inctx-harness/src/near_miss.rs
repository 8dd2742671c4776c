//! Files in nearly the right place, or with nearly the right name, for some harness.

use std::path::{Path, PathBuf};

use inctx_files::frontmatter::{Frontmatter, Repair};
use inctx_files::layout::{Layout, STANDARD};
use inctx_files::{Walk, World, paths};

use crate::HARNESSES;

/// These slips are sought in every folder. In small letters, such a name is more often a page of documentation.
pub(crate) const NESTED_NAMES: [&str; 7] = [
    "AGENT.md",
    "Agents.md",
    "AGENTS.MD",
    "Claude.md",
    "CLAUDE.MD",
    "Gemini.md",
    "GEMINI.MD",
];

/// Each name as [`stem`] gives it, with the path that is meant.
const NAMES: [(&str, &str); 11] = [
    ("agent", "AGENTS.md"),
    ("agentslocal", "AGENTS.local.md"),
    ("agentsoverride", "AGENTS.override.md"),
    ("claude", "CLAUDE.md"),
    ("claudelocal", "CLAUDE.local.md"),
    ("gemini", "GEMINI.md"),
    ("hermes", ".hermes.md"),
    ("copilotinstruction", ".github/copilot-instructions.md"),
    ("cursorrule", ".cursorrules"),
    ("windsurfrule", ".windsurfrules"),
    ("kilocoderule", ".kilocoderules"),
];

const TEXT_ENDINGS: [&str; 5] = [".md", ".mdc", ".mdx", ".markdown", ".txt"];

/// People put a file in these folders that belongs beside them, or in another of them.
const TOOL_FOLDERS: [&str; 8] = [
    ".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini", ".github", ".vscode",
];

pub struct NearMiss {
    pub path: PathBuf,
    /// The path at which it would be read.
    pub right: PathBuf,
    /// Whether its place and its frontmatter leave no doubt that it is meant to load.
    pub is_evident: bool,
}

fn layouts() -> impl Iterator<Item = &'static Layout> {
    [&STANDARD]
        .into_iter()
        .chain(HARNESSES.iter().map(|harness| &harness.own))
}

fn has_text_ending(name: &str) -> bool {
    let name = name.to_lowercase();
    TEXT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Returns a name without what people get wrong in it: its case, punctuation, ending and plural.
fn stem(name: &str) -> String {
    let lower = name.to_lowercase();
    let mut bare = lower.as_str();
    while let Some(shorter) = TEXT_ENDINGS
        .iter()
        .find_map(|ending| bare.strip_suffix(ending))
    {
        bare = shorter;
    }
    bare.replace(['.', '-', '_', ' '], "")
        .trim_end_matches('s')
        .to_owned()
}

fn has_any_field(world: &World, path: &Path, keys: &[&str]) -> bool {
    let Some(document) = world.read(path) else {
        return false;
    };
    let fields = Frontmatter::or_empty(&document, Repair::Everything);
    keys.iter().any(|key| fields.get(key).is_some())
}

/// Returns the near misses among the files of `folder` and of the harnesses' folders in it.
pub fn in_folder(world: &World, folder: &Path) -> Vec<NearMiss> {
    let mut search = Search {
        world,
        folder,
        found: Vec::new(),
    };
    for entry in world.list(folder) {
        search.file_name(&entry);
        if paths::name(&entry).starts_with('.') && paths::name(&entry) != ".git" {
            for inner in world.list(&entry) {
                search.in_hidden_folder(&inner);
            }
        }
    }
    search.found
}

struct Search<'a> {
    world: &'a World,
    folder: &'a Path,
    found: Vec<NearMiss>,
}

impl Search<'_> {
    fn add(&mut self, path: &Path, right: PathBuf, is_evident: bool) {
        let world = self.world;
        if path == right
            || !world.is_file(path)
            || world.is_bridge(path)
            || stem(paths::name(path)) == "readme"
        {
            return;
        }
        // A link or a copy under another name is for some other tool. So it also seems where names ignore case.
        let text = |path: &Path| world.read(path).map(|document| document.text.clone());
        if !world.is_file(&right) || text(&right) != text(path) {
            self.found.push(NearMiss {
                path: path.to_owned(),
                right,
                is_evident,
            });
        }
    }

    fn is_known(&self, path: &Path) -> bool {
        layouts()
            .flat_map(Layout::paths)
            .any(|known| self.folder.join(known) == path)
    }

    fn file_name(&mut self, path: &Path) {
        let name = paths::name(path);
        let name_stem = stem(name);
        let Some((_, right)) = NAMES.iter().find(|(known, _)| *known == name_stem) else {
            return;
        };
        // A file called `agent` or `claude` is a program.
        let may_be_text =
            has_text_ending(name) || name.contains('.') || name.chars().all(char::is_uppercase);
        let is_page =
            !self.world.cwd.starts_with(self.folder) && name.starts_with(char::is_lowercase);
        // `.github` has files of the project's own, so it may have its own instructions too.
        let is_for_github = path.ends_with(Path::new(".github").join(right));
        if may_be_text && !is_page && !is_for_github && !self.is_known(path) {
            self.add(path, self.folder.join(right), false);
        }
    }

    fn in_hidden_folder(&mut self, path: &Path) {
        let name = paths::name(path);
        let holder = paths::name(paths::parent(path));
        if TOOL_FOLDERS.contains(&holder) {
            self.file_name(path);
        }
        if holder == ".github" && name.ends_with(".instructions.md") {
            let is_evident = has_any_field(self.world, path, &["applyTo"]);
            self.add(
                path,
                self.folder.join(".github/instructions").join(name),
                is_evident,
            );
        } else if holder == ".cursor" && name.ends_with(".mdc") {
            let is_evident = has_any_field(self.world, path, &["alwaysApply", "globs"]);
            self.add(
                path,
                self.folder.join(".cursor/rules").join(name),
                is_evident,
            );
        }

        let (holder_stem, name_stem) = (stem(holder), stem(name));
        let resembles = |known: &&str| {
            known
                .split_once('/')
                .is_some_and(|(top, inner)| stem(top) == holder_stem && stem(inner) == name_stem)
        };
        if let Some(skills) = layouts()
            .flat_map(|layout| layout.skills)
            .copied()
            .find(resembles)
        {
            self.skills(path, skills);
        } else if let Some(rules) = layouts()
            .flat_map(|layout| layout.rules)
            .map(|rules| rules.path)
            .find(resembles)
        {
            self.rules(path, rules);
        }
    }

    /// Searches `path`, which is the folder of skills `known` or has nearly its name.
    fn skills(&mut self, path: &Path, known: &str) {
        let world = self.world;
        let is_right = self.is_known(path);
        let right_folder = if is_right {
            path.to_owned()
        } else {
            self.folder.join(known)
        };
        // Another tool may own a top folder such as `.agent`, but not one inside a harness's own.
        let is_harnesses = paths::parent(path) == paths::parent(&right_folder);
        let is_skill = |file: &Path| is_harnesses && has_any_field(world, file, &["description"]);
        for entry in world.list(path) {
            let name = paths::name(&entry);
            if !world.is_folder(&entry) {
                if let Some(skill) = name.strip_suffix(".md").filter(|_| stem(name) != "skill") {
                    self.add(
                        &entry,
                        right_folder.join(skill).join("SKILL.md"),
                        is_skill(&entry),
                    );
                }
                continue;
            }
            let right = right_folder.join(name).join("SKILL.md");
            if world.is_file(&entry.join("SKILL.md")) {
                self.add(
                    &entry.join("SKILL.md"),
                    right,
                    is_skill(&entry.join("SKILL.md")),
                );
                continue;
            }
            for file in world.list(&entry) {
                let file_stem = stem(paths::name(&file));
                let is_named_for_it =
                    file_stem == stem(name) && has_text_ending(paths::name(&file));
                if file_stem == "skill" || is_named_for_it {
                    self.add(&file, right.clone(), is_skill(&file));
                }
            }
        }
    }

    /// Searches `path`, which is the folder of rules `known`, or a file or folder with nearly its name.
    fn rules(&mut self, path: &Path, known: &str) {
        let right_folder = self.folder.join(known);
        let ending = match known {
            ".cursor/rules" => ".mdc",
            ".github/instructions" => ".instructions.md",
            _ => ".md",
        };
        if !self.world.is_folder(path) {
            return self.add(path, right_folder.join(format!("general{ending}")), false);
        }
        for file in self.world.files_under(path, Walk::VISIBLE) {
            let Some(name) = paths::relative(path, &file).filter(|name| has_text_ending(name))
            else {
                continue;
            };
            let bare = name
                .rsplit_once('.')
                .map_or(name.as_str(), |(bare, _)| bare)
                .trim_end_matches(".instructions");
            let is_evident = paths::parent(path) == paths::parent(&right_folder)
                && has_any_field(
                    self.world,
                    &file,
                    &["paths", "globs", "applyTo", "alwaysApply", "trigger"],
                );
            // In the right folder, each harness's model already knows of the files that end in `.md`.
            if path != right_folder || !name.ends_with(".md") {
                self.add(
                    &file,
                    right_folder.join(format!("{bare}{ending}")),
                    is_evident,
                );
            }
        }
    }
}
