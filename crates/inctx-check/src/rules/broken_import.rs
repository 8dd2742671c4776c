use inctx_core::internal::paths;

use crate::loss::{self, Kind};

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "broken-import",
    summary: "An `@path` import does not bring its file.",
    about: "The path starts from the wrong folder, has a space or trailing punctuation, leaves the folder that the \
        harness keeps to, or is too deep; or the harness has no imports. A word such as `@param` or `@acme/ui` is no \
        finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let mut findings = loss::findings(project, &RULE, Kind::Import);
    // No harness takes imports from a skill.
    for document in project.documents.iter().filter(|file| file.text.contains('@') && !file.path.ends_with("SKILL.md"))
    {
        let folder = paths::parent(&document.real);
        for mention in document.outline().mentions.iter().filter(|mention| !mention.in_code) {
            let name = mention
                .word
                .split('#')
                .next()
                .unwrap_or_default()
                .trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
            let path = paths::resolve(folder, name);
            // A personal file, or a placeholder.
            if name.starts_with(['~', '/']) || name.contains(['*', '<', '{', '$']) || world.exists(&path) {
                continue;
            }
            let rest = document.text[mention.offset + 1..].lines().next().unwrap_or_default();
            let spaced = rest
                .find(".md")
                .map(|end| &rest[..end + 3])
                .filter(|long| long.contains(' ') && world.is_file(&folder.join(long)));
            let (problem, fix) = match spaced {
                Some(long) => {
                    ("ends at the space", format!("Rename the file, or write `@{}`.", long.replace(' ', "\\ ")))
                }
                None if !name.ends_with(".md") => continue,
                None if !path.starts_with(world.root()) => {
                    ("is outside the repository", "Move the file into it.".into())
                }
                None if world.is_file(&world.root().join(name)) => {
                    let up = "../".repeat(paths::down(world.root(), folder).len().saturating_sub(1));
                    ("starts from this file's folder, not from the root", format!("Write `@{up}{name}`."))
                }
                None => ("names no file", "Correct the path, or remove the import.".into()),
            };
            let message = format!("The import `@{name}` brings nothing: it {problem}.");
            findings.push(Finding::warning(
                &RULE,
                &document.real,
                Some(document.line_at(mention.offset)),
                message,
                &fix,
            ));
        }
    }
    findings
}
