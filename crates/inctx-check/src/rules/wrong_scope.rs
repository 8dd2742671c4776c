use crate::loss::{self, Kind};

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "wrong-scope",
    summary: "A rule's scope is not what was meant.",
    about: "Each harness reads frontmatter and globs in its own way, so a rule can miss its files, or load in every \
        session. An unquoted glob that the harness accepts is no finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = loss::findings(project, &RULE, Kind::Scope);
    for checked in project.harnesses.iter().filter(|checked| !checked.is_guessed) {
        let harness = checked.root.selected.harness;
        // A rule that a setting lists is always on by the team's own choice.
        let is_own = |path: &std::path::Path| {
            harness.own.rules.iter().any(|rules| path.ancestors().any(|above| above.ends_with(rules.path)))
        };
        let widened = checked.root.outcomes.values().filter(|outcome| outcome.has_lost_its_scope());
        for outcome in widened.filter(|outcome| outcome.pieces.iter().filter_map(|piece| piece.path()).any(is_own)) {
            let message =
                format!("{} loads it in every session, though it is meant for some files only.", harness.title);
            let fix = "Start the file with valid YAML frontmatter that has this harness's key, and quote each glob.";
            let finding = Finding::warning(&RULE, &project.world.real(&outcome.path), Some(1), message, fix);
            findings.push(Finding { harnesses: vec![harness.name], ..finding });
        }
    }
    findings
}
