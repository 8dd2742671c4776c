//! The Local agent of GitHub Copilot in VS Code, from its pages (as of October 2026). Nothing here was observed.

use std::path::{Path, PathBuf};

use inctx_context::skill::Skill;
use inctx_context::{Evidence, Piece, Reason};
use inctx_files::frontmatter::{self, Frontmatter, Repair};
use inctx_files::layout::{Activation, Layout, RuleFolder, by_paths};
use inctx_files::{Absence, Cause, Walk, World, paths};

use crate::Harness;
use crate::common::documented::{Offer, Session, undocumented};
use crate::common::settings::{Format, Settings};
use crate::common::{rule_files, skill_files, verbatim};
use crate::conventions::Conventions;
use crate::unread::Role;

const TITLE: &str = "VS Code";

pub(crate) static HARNESS: Harness = Harness {
    name: "vscode",
    title: TITLE,
    versions: &[],
    evidence: Evidence::Documented,
    own: Layout {
        files: &[".github/copilot-instructions.md"],
        local_files: &[],
        rules: &[RuleFolder {
            path: ".github/instructions",
            ending: ".instructions.md",
            scope_keys: &["applyTo"],
            activation,
        }],
        skills: &[".github/skills"],
    },
    // The instruction files are Copilot CLI's too, so they do not tell the two apart.
    signs: &[".github/prompts", ".github/chatmodes"],
    conventions: Conventions {
        tool_folders: &[".vscode"],
        ..Conventions::NONE
    },
    start: |world, _| Box::new(Session::start(world, TITLE, at_start(world), nested)),
    dead_settings: |_| Vec::new(),
    bridges: crate::copilot_cli::bridges::BRIDGES,
    hook: None,
    transcripts: None,
    launcher: None,
    beyond_reach: &[],
    advice: |role| match role {
        Role::Organisation | Role::User | Role::Local => {
            Some("Link ~/.claude/CLAUDE.md to it, or copy its text there.")
        }
        Role::Shared | Role::Own => Some(
            "Open its folder as the workspace, or set `chat.useCustomizationsInParentRepositories`.",
        ),
        Role::Nested | Role::Rule => {
            Some("Copy it to .github/instructions/NAME.instructions.md, with `applyTo`.")
        }
        Role::Skill => Some("Keep it as .agents/skills/NAME/SKILL.md in the workspace."),
        Role::Import => Some("Move its text into AGENTS.md."),
    },
};

fn activation(fields: &Frontmatter) -> Activation {
    // Globs under another harness's key are meant as a scope too.
    match by_paths(fields) {
        Activation::Always if fields.get("applyTo").is_none() => Activation::OnRequest,
        scope => scope,
    }
}

/// Records why a file without `applyTo` is not applied, where its author may not have meant that.
fn without_apply_to(world: &World, path: &Path, fields: &Frontmatter) {
    if activation(fields) != Activation::OnRequest {
        let absence = Absence::new(
            path,
            Cause::NotTriggered,
            "It takes a scope only from `applyTo`.",
        );
        world
            .diagnostics
            .absent(absence.fix("Put the globs under that key."));
    } else if fields.text("description").is_none() {
        let why = "With no `applyTo` and no `description`, VS Code applies it only if the user attaches it by hand.";
        let fix =
            "Add `applyTo: \"**\"` to its frontmatter, or the globs of the files that it is for.";
        world
            .diagnostics
            .absent(Absence::new(path, Cause::Excluded, why).fix(fix));
    }
}

fn settings(world: &World) -> Settings {
    let user = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    let files = [
        world.home.join(user).join("Code/User/settings.json"),
        world.cwd.join(".vscode/settings.json"),
    ];
    Settings::read(world, Format::Jsonc, files)
}

/// Returns those of `files` that exist, unless the setting `key` is off.
fn unless_off(
    world: &World,
    settings: &Settings,
    key: &str,
    mut files: Vec<PathBuf>,
) -> Vec<PathBuf> {
    files.retain(|path| world.holds_file(path));
    if let Some((_, layer)) = settings
        .last(&format!("/{key}"))
        .filter(|(value, _)| **value == false)
    {
        let why = format!("`{key}` is off in {}.", world.show(layer.path()));
        for path in files.drain(..) {
            world
                .diagnostics
                .absent(Absence::new(&path, Cause::Excluded, &why).by(layer.path()));
        }
    }
    files
}

/// The working folder is taken as the workspace.
fn at_start(world: &World) -> Offer {
    let settings = settings(world);
    let parents = settings.flag("/chat.useCustomizationsInParentRepositories") == Some(true);
    let folders = paths::down(if parents { world.root() } else { &world.cwd }, &world.cwd);
    let in_each = |names: &[&str]| -> Vec<PathBuf> {
        folders
            .iter()
            .flat_map(|f| names.iter().map(|name| f.join(name)))
            .collect()
    };
    let mut claude = in_each(&["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]);
    claude.push(world.home.join(".claude/CLAUDE.md"));

    let mut offer = Offer::default();
    let mut main_files = Vec::new();
    for (key, files) in [
        (
            "github.copilot.chat.codeGeneration.useInstructionFiles",
            in_each(&[".github/copilot-instructions.md"]),
        ),
        ("chat.useAgentsMdFile", in_each(&["AGENTS.md"])),
        ("chat.useClaudeMdFile", claude),
    ] {
        main_files.extend(unless_off(world, &settings, key, files));
    }
    // Its source (`listAgentInstructions`) takes the plain files first, and then each link whose target is not among them.
    let mut loaded: Vec<_> = main_files
        .iter()
        .filter(|path| !world.is_link(path))
        .cloned()
        .collect();
    for path in &main_files {
        if world.is_link(path) {
            if let Some(first) = loaded
                .iter()
                .find(|other| world.real(other) == world.real(path))
            {
                let why = format!("It is a link to the same file as {}.", world.show(first));
                world
                    .diagnostics
                    .absent(Absence::new(path, Cause::Duplicate, why).by(first));
                continue;
            }
            loaded.push(path.clone());
        }
        offer.always(verbatim(world, path, Reason::Start));
    }

    let rules = |name, suffix| -> Vec<_> {
        in_each(&[name])
            .iter()
            .flat_map(|f| rule_files(world, TITLE, f, suffix, Walk::ALL))
            .collect()
    };
    let own = unless_off(
        world,
        &settings,
        "chat.includeApplyingInstructions",
        rules(".github/instructions", ".instructions.md"),
    );
    for (key, path) in own.iter().map(|path| ("applyTo", path)).chain(
        rules(".claude/rules", ".md")
            .iter()
            .map(|path| ("paths", path)),
    ) {
        let Some(document) = world.read(path) else {
            continue;
        };
        let fields = Frontmatter::or_empty(&document, Repair::Everything);
        let piece = Piece::file(frontmatter::body(&document), Reason::Start);
        match fields.list(key) {
            globs if globs.is_empty() && key == "applyTo" => {
                offer.on_request(world, path, Some(&fields));
                without_apply_to(world, path, &fields);
            }
            _ if key == "applyTo" && fields.get(key).is_some_and(|globs| globs.is_array()) => {
                let fix = "Write the globs as one string, with commas between them.";
                undocumented(
                    world,
                    TITLE,
                    path,
                    "whether `applyTo` may be a YAML list",
                    fix,
                );
            }
            globs if globs.is_empty() || globs == ["**"] => offer.always(Some(piece)),
            globs => offer.scoped(world, &world.cwd, &globs, piece),
        }
    }

    let mut skill_folders = in_each(&[".github/skills", ".claude/skills", ".agents/skills"]);
    skill_folders.extend(
        [".copilot/skills", ".claude/skills", ".agents/skills"].map(|name| world.home.join(name)),
    );
    let files = skill_folders.iter().flat_map(|folder| {
        skill_files(
            world,
            folder,
            Walk {
                depth: 1,
                hidden: false,
            },
        )
    });
    for skill in files.filter_map(|path| skill(world, &path)) {
        offer.skill(world, &world.cwd, skill, &[]);
    }
    offer
}

fn skill(world: &World, path: &Path) -> Option<Skill> {
    let skill = Skill::strict(world, path, Repair::Everything, &["name", "description"])?;
    let is_plain = skill
        .name
        .chars()
        .all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-');
    if is_plain && skill.name.len() <= 64 && skill.name == paths::name(skill.folder()) {
        return Some(skill);
    }
    let why = "VS Code drops a skill unless `name` is its folder's, in up to 64 small letters, digits and hyphens.";
    world
        .diagnostics
        .absent(Absence::new(path, Cause::Invalid, why).fix("Change the name, or the folder's."));
    None
}

/// With the experimental setting on, only the places of nested files are listed.
fn nested(world: &World, folder: &Path) -> Offer {
    let path = folder.join("AGENTS.md");
    if world.is_file(&path) && settings(world).flag("/chat.useNestedAgentsMdFiles") == Some(true) {
        world.diagnostics.absent(Absence::new(
            &path,
            Cause::Unknown,
            "VS Code lists its place; the model chooses whether to read it.",
        ));
    }
    Offer::default()
}
