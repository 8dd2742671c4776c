use inctx_edit::with_line_ends_of;
use inctx_files::paths;

use super::Rule;
use crate::project::Project;
use crate::{Finding, index};

pub(super) static RULE: Rule = Rule {
    name: "stale-index",
    summary: "An index of documents is out of date.",
    about: "Pages were added, removed or retitled since `inctx index` wrote it, or its end marker is gone.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let Some(file) = world.read(&world.root().join("AGENTS.md")) else {
        return Vec::new();
    };
    let blocks = match index::blocks(&file) {
        Ok(blocks) => blocks,
        Err(error) => {
            return vec![Finding::warning(
                &RULE,
                &file.real,
                None,
                format!("In this file {error}."),
                "Add it.",
            )];
        }
    };
    let finding = |block: index::Block| {
        let now = index::build(
            world,
            paths::parent(&file.path),
            &block.folder,
            block.budget,
        )
        .ok();
        let is_current = now
            .as_ref()
            .is_some_and(|now| now.text.lines().eq(file.text[block.range.clone()].lines()));
        let has_own_text = file.text[block.range.clone()]
            .lines()
            .any(index::is_a_persons);
        let edit = match now {
            Some(now) if !has_own_text => Some((
                block.range.clone(),
                with_line_ends_of(&file.text, &now.text),
            )),
            _ => None,
        };
        let message = format!(
            "The index of {} no longer matches that folder.",
            block.folder
        );
        let first = if has_own_text {
            "Move your own text out of it, then run"
        } else {
            "Run"
        };
        let fix = format!(
            "{first} `inctx index {}` at the root, or remove the index.",
            block.folder
        );
        (!is_current).then(|| {
            Finding::warning(
                &RULE,
                &file.real,
                Some(file.line_at(block.range.start)),
                message,
                &fix,
            )
            .editing(edit)
        })
    };
    blocks.into_iter().filter_map(finding).collect()
}
