//! Moves a harness's own files into the shared sources.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_core::internal::frontmatter::{Frontmatter, Repair};
use inctx_core::internal::layout::{Activation, Found, FoundKind, STANDARD, by_paths};
use inctx_core::internal::{Document, World, paths};
use inctx_core::{FileKind, Host};
use inctx_edit::{Draft, Lock, Node, with_line_ends_of};
use inctx_harness::bridge::{MARK, paths_field};
use inctx_harness::inventory::{Inventory, is_ignored};
use inctx_harness::survey::Survey;
use inctx_harness::{HARNESSES, Harness, Selected};

use super::{Left, Report};
use crate::rescope::Parts;

/// Where a file's words go, and the whole new text there; or why they stay.
type Move = Result<(PathBuf, String), &'static str>;

/// Returns the harnesses whose files moved, since they now need bridges.
pub(super) fn run(draft: &mut Draft, lock: &mut Lock, report: &mut Report) -> Vec<Selected> {
    let bare = lock.without_own(draft);
    let world = bare.world();
    let inventory = Inventory::of_project(&world);
    let owner = |found: &Found| {
        let is_wanted = found.kind == FoundKind::Rule || found.path.ends_with("CLAUDE.md");
        let is_real = bare.metadata(&found.path).is_ok_and(|metadata| metadata.kind == FileKind::File)
            && bare.locate(&found.path) == found.path;
        HARNESSES.into_iter().find(|harness| is_wanted && is_real && harness.own.holds(&found.path))
    };
    let owned: Vec<_> = inventory.found.iter().filter_map(|found| Some((found, owner(found)?))).collect();
    // A session on each finds out which files are imported.
    for harness in HARNESSES.into_iter().filter(|harness| inventory.signs.contains(harness.name)) {
        Survey::of(&world, &harness.into(), &inventory);
    }

    let mut owners = Vec::new();
    for (found, harness) in owned {
        let Some(file) = world.read(&found.path) else { continue };
        let planned = match found.kind {
            _ if !file.is_utf8() || file.unread_bytes() > 0 => Err("It is not UTF-8, or is over 8 MiB."),
            _ if file.text.contains(MARK) => continue,
            _ if is_ignored(&world, &found.path) => Err("Git ignores it, so it may be one person's."),
            _ if world.is_imported(&found.path) => Err("Another file imports it by this path."),
            FoundKind::Rule => rule(draft, harness, found, &file),
            _ => main_file(draft, &file),
        };
        let is_linked = |into: &Path| {
            let mut others = inventory.found.iter().filter(|other| other.path != found.path && other.path != into);
            others.any(|other| world.real(&other.path) == found.path)
        };
        let checked = planned.and_then(|(into, text)| match () {
            () if !lock.may_write(draft, &into) => Err("Its new folder is a link or a file."),
            () if is_ignored(&world, &into) => Err("Git ignores its new place, so your team would lose it."),
            () if is_linked(&into) => Err("Another file is a link to it."),
            () if breaks_imports(&world, &file, &into) => Err("Its imports would lead elsewhere from its new place."),
            () => Ok((into, text)),
        });
        match checked {
            Ok((into, text)) => {
                lock.move_text(draft, &found.path, &into, text);
                report.adopted.push((found.path.clone(), into));
                owners.push(harness.into());
            }
            Err(why) => report.left.push(Left { path: found.path.clone(), why: why.into() }),
        }
    }
    owners
}

fn breaks_imports(world: &World, file: &Document, into: &Path) -> bool {
    file.outline().mentions.iter().any(|mention| {
        let target = mention.target(world, &file.real);
        target.is_some_and(|target| target != into && Some(target) != mention.target(world, into))
    })
}

/// `CLAUDE.md` becomes `AGENTS.md`, or goes at its end.
fn main_file(draft: &Draft, file: &Document) -> Move {
    let folder = paths::parent(&file.path);
    let into = if folder.ends_with(".claude") { paths::parent(folder) } else { folder }.join("AGENTS.md");
    let is_bridge =
        |line: &&str| line.trim().strip_prefix('@').is_some_and(|name| paths::resolve(folder, name) == into);
    let own: String = file.text.split_inclusive('\n').filter(|line| !is_bridge(line)).collect();
    let text = match draft.node(&into) {
        None => own,
        Some(Node::Link(_)) if draft.resolve(&into).is_ok_and(|target| target == file.path) => own,
        Some(node) => {
            let shared = node.text().ok_or("The AGENTS.md beside it is a link, or is not UTF-8.")?;
            let own = with_line_ends_of(shared, own.trim_start_matches(['\u{feff}', '\r', '\n']));
            let lines = |text: &str| text.trim().lines().fold(String::from("\n"), |all, line| all + line + "\n");
            let gap = with_line_ends_of(shared, if shared.ends_with('\n') { "\n" } else { "\n\n" });
            if lines(shared).contains(&lines(&own)) { shared.to_owned() } else { [shared, &gap, &own].concat() }
        }
    };
    Ok((into, text))
}

/// A rule goes to `.agents/rules`, with its scope as `paths`.
fn rule(draft: &Draft, harness: &Harness, found: &Found, file: &Arc<Document>) -> Move {
    let fields = Frontmatter::or_empty(file, Repair::Everything);
    let globs = match &found.activation {
        Activation::OnRequest => return Err("It loads on request, which a shared rule cannot; a skill can."),
        _ if fields.get("excludeAgent").is_some() => return Err("A shared rule has nothing like `excludeAgent`."),
        Activation::Always => &[][..],
        Activation::Paths(globs) => globs,
    };
    let parts = Parts::of(file).ok_or("Its frontmatter does not parse, or has a comment among its globs.")?;
    let is_shared_form = parts.scope.starts_with("paths:") && by_paths(&fields) == found.activation;
    let text = if is_shared_form { file.text.clone() } else { parts.with_scope(&file.text, &paths_field(globs)) };

    let folder = |rules: &str| found.path.ancestors().find(|above| above.ends_with(rules));
    let folder = harness.own.rules.iter().find_map(|rules| folder(rules.path)).ok_or("It is in no folder of rules.")?;
    let name = paths::relative(folder, &found.path).unwrap_or_default();
    let stem = [".instructions.md", ".mdc", ".md"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let shared = paths::parent(paths::parent(folder)).join(STANDARD.rules[0].path);
    let place = |name: String| {
        let into = shared.join(name);
        let Some(there) = draft.node(&into) else { return Some((into, text.clone())) };
        // The same rule, kept for two harnesses, becomes one.
        let other = draft.world().read(&into).filter(|_| there.text().is_some())?;
        let (theirs, scope) = (Parts::of(&other)?, by_paths(&Frontmatter::or_empty(&other, Repair::Everything)));
        let merged = match () {
            () if scope != found.activation || theirs.body.trim() != parts.body.trim() => None,
            () if theirs.others.contains(&parts.others) => Some(other.text.clone()),
            () => parts.others.contains(&theirs.others).then(|| text.clone()),
        };
        Some((into, merged?))
    };
    place(format!("{stem}.md")).or_else(|| place(format!("{stem}.{}.md", harness.name))).ok_or("Its name is taken.")
}
