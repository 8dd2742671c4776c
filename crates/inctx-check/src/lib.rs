//! Intended minus predicted, over a whole repository.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod bridgeable;
mod committed;
mod confined;
mod finding;
mod fix;
mod guarded;
mod loss;
mod options;
mod project;
mod rescope;
mod rules;
mod since;
mod slips;
mod tasks;

pub mod index;
pub mod stale;
pub mod sync;

pub use confined::Confined;
pub use finding::{Finding, Severity};
pub use fix::{Fixed, fix};
pub use guarded::guard_findings;
pub use options::OptionsError;
pub use rules::{RULES, Rule, STALE_RULES};
pub use since::{SinceError, check_since};
pub use slips::{Sought, slips};
pub use tasks::Tasks;

use inctx_edit::{Draft, Lock};
use inctx_files::World;
use inctx_harness::Selected;

/// The findings for the repository whose root is `world`'s working folder, the worst first.
pub fn check(world: &World, asked: &[Selected]) -> Result<Vec<Finding>, OptionsError> {
    let project = project::Project::read(world, asked, options::Options::read(world)?);
    Ok(finding::merged(world, findings_of(&project)))
}

fn findings_of(project: &project::Project) -> Vec<Finding> {
    let mut findings: Vec<_> = RULES.iter().flat_map(|rule| (rule.find)(project)).collect();
    findings.retain(|finding| !project.options.ignores(project.world, finding));
    findings.retain(|finding| !project.inventory.fixtures.hold(&finding.path));
    for finding in &mut findings {
        if finding.severity == Severity::Note
            && project
                .options
                .raise
                .iter()
                .any(|rule| *rule == finding.rule)
        {
            finding.severity = Severity::Warning;
        }
    }
    findings
}

/// The draft's files as a trusted project, with the bridges of `inctx sync` known as such.
pub fn world_of(draft: &Draft) -> World {
    let mut world = draft.world();
    mark_bridges(draft, &mut world);
    world
}

/// Tells `world`, which shows the draft, what `inctx sync` wrote in the repository and in the home folder.
pub fn mark_bridges(draft: &Draft, world: &mut World) {
    for top in [world.root().to_owned(), world.home.clone()] {
        match Lock::of_sync(draft, &top, top == world.home) {
            Ok(lock) => lock.mark(draft, world),
            Err(error) => world.diagnostics.remark(format!("inctx {error}.")),
        }
    }
}
