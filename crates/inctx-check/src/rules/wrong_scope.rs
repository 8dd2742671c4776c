use std::collections::{BTreeMap, BTreeSet};

use inctx_files::frontmatter::{self, Repair};
use inctx_files::layout::{Activation, Found, FoundKind, STANDARD};
use inctx_files::paths;
use inctx_harness::HARNESSES;
use inctx_harness::bridge::plain_globs;
use inctx_harness::inventory::{Inventory, is_ignored};
use inctx_harness::survey::Survey;

use super::Rule;
use super::dead_glob::any_file;
use crate::loss::{self, Kind};
use crate::project::Project;
use crate::rescope::Parts;
use crate::{Finding, Severity};

pub(super) static RULE: Rule = Rule {
    name: "wrong-scope",
    summary: "A rule's scope is not what was meant.",
    about: "Each harness reads frontmatter and globs in its own way, so a rule can miss its files, load in every \
        session, or load for other folders of the same name; that last may be meant, so it is a note. So is an \
        import in a scoped rule that Claude Code loads in every session. An \
        unquoted glob that the harness accepts is no finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = loss::findings(project, &RULE, Kind::Scope);
    for checked in project
        .harnesses
        .iter()
        .filter(|checked| !checked.is_guessed)
    {
        let harness = checked.root.selected.harness;
        // A rule that a setting lists is always on by the team's own choice.
        let is_own = |path: &std::path::Path| {
            harness
                .own
                .rules
                .iter()
                .any(|rules| path.ancestors().any(|above| above.ends_with(rules.path)))
        };
        let widened = checked
            .root
            .outcomes
            .values()
            .filter(|outcome| outcome.has_lost_its_scope());
        for outcome in widened.filter(|outcome| {
            outcome
                .pieces
                .iter()
                .filter_map(|piece| piece.path())
                .any(is_own)
        }) {
            let message = format!(
                "{} loads it in every session, though it is meant for some files only.",
                harness.title
            );
            let file = project.world.read(&outcome.path);
            let fix = if file.is_some_and(|file| {
                frontmatter::early_end(&file.text, Repair::QuoteValuesAndMore).is_some()
            }) {
                "Take the `---` out of the values in its frontmatter: Claude Code ends the frontmatter there."
            } else {
                "Start the file with valid YAML frontmatter that has this harness's key, and quote each glob."
            };
            let finding = Finding::warning(
                &RULE,
                &project.world.real(&outcome.path),
                Some(1),
                message,
                fix,
            );
            findings.push(Finding {
                harnesses: vec![harness.name],
                ..finding
            });
        }
    }
    findings.extend(too_wide(project));
    findings.extend(unscoped_imports(project));
    findings
        .into_iter()
        .map(|finding| with_edit(project, finding))
        .collect()
}

/// Imports that load in every session, though the rule that has them loads only for its own files.
pub(super) fn unscoped_imports(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let mut findings = Vec::new();
    for checked in &project.harnesses {
        let harness = checked.root.selected.harness;
        for outcome in checked.root.outcomes.values() {
            let Some((importer, line)) = outcome.imported_out_of_scope() else {
                continue;
            };
            let importer = world.real(importer);
            if checked
                .root
                .outcomes
                .get(importer.as_os_str())
                .is_some_and(|importer| importer.at_start)
            {
                continue;
            }
            let imported = world.show(&outcome.path);
            let message = format!(
                "{} loads {imported} in every session: an import does not take its rule's scope.",
                harness.title
            );
            let fix = format!(
                "Give {imported} the same `paths` in its own frontmatter, or move its text into the rule."
            );
            let finding = Finding::warning(&RULE, &importer, Some(line), message, &fix);
            findings.push(Finding {
                severity: Severity::Note,
                harnesses: vec![harness.name],
                ..finding
            });
        }
    }
    findings
}

/// Rules whose glob starts with a folder's name, and that load for a folder of that name further down.
fn too_wide(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let scoped = |found: &'_ Found| match &found.activation {
        Activation::Paths(globs)
            if found.kind == FoundKind::Rule && !STANDARD.holds(&found.path) =>
        {
            globs.clone()
        }
        _ => Vec::new(),
    };
    let folders = |found: &Found| -> Vec<String> {
        let names = scoped(found)
            .into_iter()
            .filter_map(|glob| Some(glob.strip_suffix("/**")?.to_owned()));
        names
            .filter(|name| !name.contains(['/', '*', '{', '!']))
            .collect()
    };
    let mut wanted: BTreeSet<_> = project.inventory.found.iter().flat_map(folders).collect();
    let mut namesakes = BTreeMap::new();
    if !wanted.is_empty() {
        any_file(world, world.root(), |file| {
            let below_top = file
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.parent() != Some(world.root()));
            let mut names = below_top
                .take_while(|folder| *folder != world.root())
                .map(paths::name);
            if let Some(name) = names.find(|name| wanted.contains(*name))
                && !is_ignored(world, file)
            {
                wanted.remove(name);
                namesakes.insert(name.to_owned(), file.to_owned());
            }
            wanted.is_empty()
        });
    }

    let mut findings = Vec::new();
    for found in &project.inventory.found {
        let Some(file) = folders(found).iter().find_map(|name| namesakes.get(name)) else {
            continue;
        };
        for checked in project
            .harnesses
            .iter()
            .filter(|checked| checked.root.selected.harness.own.holds(&found.path))
        {
            let survey = Survey::of(
                world,
                &checked.root.selected,
                &Inventory::above(world, file),
            );
            let outcome = survey.outcomes.get(world.real(&found.path).as_os_str());
            if outcome.is_some_and(|outcome| {
                outcome.meant.is_none() && !outcome.pieces.is_empty() && !outcome.at_start
            }) {
                let harness = checked.root.selected.harness;
                let message = format!(
                    "{} also loads it for {}, which its globs are not for.",
                    harness.title,
                    world.show(file)
                );
                let fix = "End the glob in `/**/*` to keep it to the top folder, or start it with `**/` if all are meant.";
                let finding =
                    Finding::warning(&RULE, &world.real(&found.path), Some(1), message, fix);
                findings.push(Finding {
                    harnesses: vec![harness.name],
                    severity: Severity::Note,
                    ..finding
                });
            }
        }
    }
    findings
}

/// The scope that is evidently meant, in the dialect of the harness whose rule it is.
fn with_edit(project: &Project, finding: Finding) -> Finding {
    let world = project.world;
    let edit = || {
        let found = project
            .inventory
            .found
            .iter()
            .find(|found| world.real(&found.path) == finding.path)?;
        let harness = HARNESSES.iter().find(|harness| {
            finding.harnesses.contains(&harness.name) && harness.own.holds(&found.path)
        })?;
        let Activation::Paths(globs) = &found.activation else {
            return None;
        };
        let holder = paths::parent(
            found
                .path
                .ancestors()
                .skip(1)
                .find(|folder| paths::name(folder).starts_with('.'))?,
        );
        let scope = (harness.bridges.rule_form?.fields)(&plain_globs(world, holder, globs, ""));
        let file = world
            .read(&found.path)
            .filter(|file| file.path == file.real)?;
        Some((
            0..file.text.len(),
            Parts::of(&file)?.with_scope(&file.text, &scope),
        ))
    };
    let edit = if finding.severity == Severity::Note {
        None
    } else {
        edit()
    };
    finding.editing(edit)
}
