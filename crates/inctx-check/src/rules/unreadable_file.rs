use inctx_files::Diagnostic;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "unreadable-file",
    summary: "A file cannot be read as it is meant.",
    about: "It is a broken link or no regular file, is not UTF-8, does not parse, or is past one of inctx's limits.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let finding = |note: Diagnostic| {
        if !note.is_fault {
            return None;
        }
        let path = note.path?;
        Some(Finding {
            fix: None,
            ..Finding::warning(&RULE, &path, None, note.message, "")
        })
    };
    project
        .world
        .diagnostics
        .notes()
        .into_iter()
        .filter_map(finding)
        .collect()
}
