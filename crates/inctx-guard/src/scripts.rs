//! Finds the files that a session's scripts changed, by their times.
//!
//! A script does not say what it writes. So each one's start and end are noted, and the disk is searched only when a
//! guard needs the answer. A file that changed between two calls is the user's work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use inctx_actions::shell::Command;
use inctx_files::globs::{expand_braces, fixed_start};
use inctx_files::paths;

use crate::activity::Activity;
use crate::guard::{Guard, Trigger};

/// These change no file, or only those that their words name.
const EVIDENT_PROGRAMS: &str = "cd pushd popd pwd ls tree cat head tail less more nl wc sort uniq cut tr grep egrep \
    fgrep rg ag jq echo printf true false test [ [[ sleep date which type set export unset exit stat file du df diff \
    basename dirname realpath mkdir tee rm cp mv touch ps kill gh git sh bash zsh";
const PACKAGE_MANAGERS: &str = "pnpm yarn bun";
/// With these git rewrites files that the agent did not change.
const CHECKOUTS: &str = "checkout switch merge rebase pull stash reset restore cherry-pick revert worktree submodule bisect";

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Whether a command may change files that it does not name.
pub(crate) fn may_change_any_file(command: &Command) -> bool {
    let applies_a_patch = command.program() == "git"
        && command
            .arguments()
            .operands()
            .next()
            .is_some_and(|word| &**word == "apply");
    // The `test` of `pnpm test` is a package's script, and not the program of that name.
    let runs_a_package = command
        .layers
        .last()
        .is_some_and(|layer| is_among(PACKAGE_MANAGERS, &layer.runner));
    applies_a_patch
        || runs_a_package
        || !(command.words.is_empty() || is_among(EVIDENT_PROGRAMS, command.program()))
}

pub(crate) fn is_a_checkout(command: &Command) -> bool {
    match command.program() {
        "git" => command
            .arguments()
            .operands()
            .next()
            .is_some_and(|word| is_among(CHECKOUTS, word)),
        "gh" => command.plain_words().take(2).eq(["pr", "checkout"]),
        _ => false,
    }
}

/// Returns the folders that hold every file whose change matters to these guards.
fn watched_folders(root: &Path, guards: &[Guard]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    for guard in guards.iter().filter(|guard| guard.has_steps()) {
        let mut patterns: Vec<String> =
            guard.steps().flat_map(|step| step.change.clone()).collect();
        match (&guard.if_changed, &guard.trigger) {
            (Some(globs), _) => patterns.extend(globs.patterns.clone()),
            (None, Trigger::Command(_)) if guard.first.iter().any(|step| !step.run.is_empty()) => {
                patterns.push("**".into())
            }
            _ => {}
        }
        if let Trigger::Path(globs) = &guard.trigger
            && !guard.then.is_empty()
        {
            patterns.extend(globs.patterns.clone());
        }
        for pattern in expand_braces(&patterns).unwrap_or_default() {
            if !pattern.starts_with('!') {
                folders.insert(guard.base.join(fixed_start(&pattern).unwrap_or_default()));
            }
        }
    }
    let all = folders.clone();
    folders.retain(|folder| {
        folder.starts_with(root)
            && !all
                .iter()
                .any(|other| other != folder && folder.starts_with(other))
    });
    folders
}

/// Adds the changes of the scripts that have run since this was last called.
pub(crate) fn find_changes(root: &Path, guards: &[Guard], activity: &mut Activity) {
    let scripts = std::mem::take(&mut activity.scripts);
    if scripts.is_empty() {
        return;
    }
    for folder in watched_folders(root, guards) {
        for entry in walker(&folder).flatten() {
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            let Ok(modified) = metadata.modified() else {
                continue;
            };
            let script = scripts
                .iter()
                .rfind(|script| (script.started..=script.ended).contains(&modified));
            if let Some(script) = script
                && metadata.is_file()
                && let Some(name) = paths::relative(root, entry.path())
            {
                activity.change(name, script.tick, false);
            }
        }
    }
}

/// Walks the files under `top` that git does not ignore, and stays out of other repositories.
pub(crate) fn walker(top: &Path) -> ignore::Walk {
    let mut walker = ignore::WalkBuilder::new(top);
    walker.hidden(false).ignore(false).require_git(false);
    walker.filter_entry(|entry| {
        let is_a_folder = entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git" && !(is_a_folder && entry.path().join(".git").exists())
    });
    walker.build()
}
