use inctx_harness::conventions::main_files;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "drifted-copy",
    summary: "Two copies of one text have drifted apart.",
    about: "A harness's own file shares at least three quarters of its lines with the `AGENTS.md` beside it, and \
        each has lines that the other lacks. Harnesses then follow different rules.",
    find,
};

/// The comparison's time can grow with the square of this.
const MAX_LINES: usize = 5_000;

/// The lines that are neither blank nor the title, which names the tool, with their numbers.
fn lines(text: &str) -> (Vec<usize>, Vec<&str>) {
    let numbered = (1..).zip(text.lines().map(str::trim));
    numbered
        .filter(|(_, line)| !line.is_empty() && !line.starts_with("# "))
        .take(MAX_LINES)
        .unzip()
}

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for shared in project
        .documents
        .iter()
        .filter(|file| file.real.ends_with("AGENTS.md"))
    {
        let copies =
            main_files().filter_map(|name| project.world.read(&shared.real.with_file_name(name)));
        for copy in copies.filter(|copy| !project.world.is_bridge(&copy.path)) {
            let (_, theirs) = lines(&shared.text);
            let (numbers, ours) = lines(&copy.text);
            let changes = capture_diff_slices(Algorithm::Myers, &theirs, &ours);
            let same: usize = changes
                .iter()
                .filter(|change| change.tag() == DiffTag::Equal)
                .map(|change| change.new_range().len())
                .sum();
            if same < theirs.len()
                && same < ours.len()
                && same * 4 >= theirs.len().max(ours.len()) * 3
            {
                let first = changes
                    .iter()
                    .find(|change| change.tag() != DiffTag::Equal)
                    .and_then(|change| numbers.get(change.new_range().start));
                let more = ours.len() - same;
                let fewer = theirs.len() - same;
                let message = format!(
                    "It is a near copy of AGENTS.md, with {more} lines of its own and {fewer} missing."
                );
                findings.push(Finding::warning(
                    &RULE,
                    &copy.real,
                    first.copied(),
                    message,
                    "Keep the text in AGENTS.md, and link to or import that.",
                ));
            }
        }
    }
    findings
}
