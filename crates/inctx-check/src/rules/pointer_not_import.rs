use inctx_files::paths;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "pointer-not-import",
    summary: "A line asks the model to read a file that an import would deliver.",
    about: "A `CLAUDE.md` or `GEMINI.md` says to see `AGENTS.md`, which that harness then lacks unless the model \
        chooses to read it.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for checked in &project.harnesses {
        let harness = checked.root.selected.harness;
        let importers = project.documents.iter().filter(|file| {
            harness
                .conventions
                .main_files
                .contains(&paths::name(&file.real))
        });
        for file in importers {
            let shared = project.world.real(&file.real.with_file_name("AGENTS.md"));
            let is_lost = checked
                .root
                .outcomes
                .get(shared.as_os_str())
                .is_some_and(|outcome| outcome.absence.is_some() && outcome.is_loss());
            let asks = |line: &str| {
                let lower = line.to_lowercase();
                let mut words = lower.split(|letter: char| !letter.is_alphabetic());
                line.contains("AGENTS.md")
                    && !line.contains("@AGENTS.md")
                    && words
                        .any(|word| ["read", "see", "follow", "refer", "consult"].contains(&word))
            };
            if is_lost && let Some(at) = file.text.lines().position(asks) {
                let message = format!(
                    "{} gets AGENTS.md only if the model chooses to read it.",
                    harness.title
                );
                let finding = Finding::warning(
                    &RULE,
                    &file.real,
                    Some(at + 1),
                    message,
                    &format!("Run `{}`, which links or imports it.", project.sync_command),
                );
                findings.push(Finding {
                    harnesses: vec![harness.name],
                    ..finding
                });
            }
        }
    }
    findings
}
