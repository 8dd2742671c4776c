use std::ops::Range;
use std::path::Path;

use inctx_files::World;
use inctx_files::frontmatter::{Frontmatter, Repair};

use super::Rule;
use crate::Finding;
use crate::loss::{self, Kind};
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "lost-skill",
    summary: "A skill is dropped, clashes, or loses its description.",
    about: "A model calls only a skill that is listed, and knows when to do so only from its description. A skill \
        that is turned off on purpose is no finding.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let with_edit = |finding: Finding| {
        let edit = quoted_description(project.world, &finding.path);
        finding.editing(edit)
    };
    loss::findings(project, &RULE, Kind::Skill)
        .into_iter()
        .map(with_edit)
        .collect()
}

/// The usual reason why a skill's frontmatter is no YAML is a colon in a description that has no quotes.
fn quoted_description(world: &World, path: &Path) -> Option<(Range<usize>, String)> {
    let file = world
        .read(path)
        .filter(|file| Frontmatter::parse(file, Repair::None).is_err())?;
    let range = Frontmatter::parse(&file, Repair::Everything)
        .ok()?
        .range_of("description");
    let line = file.text[range.clone()].trim_end();
    let value = line.strip_prefix("description:")?.trim();
    let is_plain =
        !value.contains('\n') && !value.starts_with(['"', '\'', '|', '>']) && !value.is_empty();
    is_plain.then(|| {
        (
            range.start..range.start + line.len(),
            format!("description: {}", serde_json::Value::from(value)),
        )
    })
}
