//! The findings that a change has brought.

use std::sync::Arc;

use inctx_edit::Draft;
use inctx_files::World;
use inctx_harness::Selected;

use crate::committed::Committed;
use crate::options::Options;
use crate::project::Project;
use crate::{Finding, OptionsError, finding, findings_of, rules, world_of};

#[derive(Debug, thiserror::Error)]
pub enum SinceError {
    #[error(transparent)]
    Options(#[from] OptionsError),
    #[error(transparent)]
    Git(#[from] inctx_guard::git::Error),
}

/// Returns the findings that the repository did not have where the present branch left `revision`.
pub fn check_since(
    world: &World,
    asked: &[Selected],
    revision: &str,
) -> Result<Vec<Finding>, SinceError> {
    let earlier = world_of(&Draft::new(Arc::new(Committed::at_fork_point(
        world.root(),
        revision,
    )?)));
    let mut project = Project::read(world, asked, Options::read(world)?);
    project.earlier = Some(&earlier);
    // Today's settings judge both, so that an old mistake in them stops nothing.
    let mut before = Project::read(&earlier, asked, Options::read(world)?);
    before.is_present = false;
    let mut known = findings_of(&before);

    let mut findings = findings_of(&project);
    findings.retain(|finding| {
        let is_the_same = |old: &Finding| {
            // Other messages have sizes and lines, which any edit changes.
            let says_the_same = !rules::is_stale(&old.rule) || old.message == finding.message;
            let has_moved = !world.exists(&old.path) && !earlier.exists(&finding.path);
            old.rule == finding.rule
                && old.harnesses == finding.harnesses
                && says_the_same
                && (old.path == finding.path || has_moved)
        };
        let old = known.iter().position(is_the_same);
        old.map(|index| known.swap_remove(index)).is_none()
    });
    Ok(finding::merged(world, findings))
}
