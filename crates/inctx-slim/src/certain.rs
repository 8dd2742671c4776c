//! The moves that a section's own paths make certain.

use inctx_files::World;
use inctx_rules::{named_part, paths_in, scope_of};

use crate::{Destination, Move, Section, Sources};

/// Where only the rules name the folder, it takes this many of them.
const MIN_RULES: usize = 3;

/// Whether all that a glob covers lies in what `scope` covers.
fn is_within(glob: &str, scope: &str) -> bool {
    match scope.strip_suffix("**") {
        Some(folder) => glob.starts_with(folder),
        None => glob.ends_with(scope.trim_start_matches(['*', '/'])),
    }
}

/// Returns the deepest folder that holds all these paths, unless that is the top or all of the source.
fn shared_folder(globs: &[String]) -> Option<String> {
    let mut folder = globs.first()?.as_str();
    loop {
        folder = folder.rsplit_once('/')?.0;
        if !folder.contains('*')
            && globs
                .iter()
                .all(|glob| glob.starts_with(&format!("{folder}/")))
        {
            return (!["src", "docs", "lib", "app", "scripts"].contains(&folder))
                .then(|| format!("{folder}/**"));
        }
    }
}

/// Returns the one glob that the section is about, if it names no file outside that.
fn scope(world: &World, section: &Section) -> Option<String> {
    let by_rule: Vec<_> = section
        .directives
        .iter()
        .map(|directive| paths_in(world, &directive.prose))
        .collect();
    let named = by_rule.concat();
    let mut candidates = paths_in(world, &section.title);
    if !named.is_empty() {
        candidates.extend(named_part(world, &section.title));
    }
    // Words such as "In `web/`" limit a whole section only where they introduce it, or stand in each of its rules.
    let limits: Vec<_> = section
        .directives
        .iter()
        .map(|directive| scope_of(world, &format!("{} {}", directive.lead_in, directive.prose)))
        .collect();
    if let Some([first]) = limits.first().map(Vec::as_slice)
        && limits.iter().all(|limit| limit.contains(first))
    {
        candidates.push(first.clone());
    }
    if by_rule.len() >= MIN_RULES && by_rule.iter().all(|paths| !paths.is_empty()) {
        candidates.extend(shared_folder(&named));
    }
    // A heading that names one file describes it, and seldom says how to change it.
    candidates
        .into_iter()
        .find(|scope| scope.contains('*') && named.iter().all(|glob| is_within(glob, scope)))
}

pub(crate) fn moves(world: &World, sources: &Sources) -> Vec<Move> {
    let mut moves = Vec::new();
    for section in &sources.sections {
        let is_whole_file = section.range.len() + 1 >= section.file.text.trim().len()
            && section.text().starts_with("# ");
        // A numbered step belongs to its procedure, and is not meant for every change to its files.
        let is_a_step = section
            .title
            .trim_start_matches("Step ")
            .starts_with(|mark: char| mark.is_ascii_digit());
        if !is_whole_file
            && !is_a_step
            && let Some(glob) = scope(world, section)
        {
            moves.push(Move::new(
                section,
                Destination::Rule(vec![glob.clone()]),
                &inctx_rules::addition::name_of_scope(&glob),
                "",
            ));
        }
    }
    moves
}
