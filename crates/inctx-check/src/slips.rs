//! The findings of `check` that `explain` and `why` show too, since a survey has no loss for them.

use inctx_files::World;
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::Survey;
use inctx_harness::team::Team;

use crate::project::Project;
use crate::{Finding, finding, rules};

/// Which slips are sought.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    /// Only slips in the imports of the surveyed files are sought, which takes no search of the repository.
    Imports,
    All,
}

pub fn slips(
    world: &World,
    team: &Team,
    inventory: &Inventory,
    surveys: &[Survey],
    sought: Sought,
) -> Vec<Finding> {
    let project = Project::surveyed(world, team, inventory, surveys);
    let mut findings = rules::import_slips(&project);
    if sought == Sought::All {
        findings.extend(rules::file_slips(&project));
    }
    findings.retain(|finding| !project.options.ignores(world, finding));
    finding::merged(world, findings)
}
