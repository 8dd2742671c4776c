//! Intended minus predicted, over a whole repository.
//!
//! This crate is internal to inctx and may change in any release. The stable library is `inctx-core`.

mod confined;
mod finding;
mod loss;
mod options;
mod project;
mod rules;

pub mod index;

pub use confined::Confined;
pub use finding::{Finding, Severity};
pub use options::OptionsError;
pub use rules::{RULES, Rule};

use inctx_core::internal::World;
use inctx_harness::Selected;

/// The findings for the repository whose root is `world`'s working folder, the worst first.
pub fn check(world: &World, asked: &[Selected]) -> Result<Vec<Finding>, OptionsError> {
    let project = project::Project::read(world, asked)?;
    let mut findings: Vec<_> = RULES.iter().flat_map(|rule| (rule.find)(&project)).collect();
    findings.retain(|finding| !project.options.ignores(world, finding));
    Ok(finding::merged(world, findings))
}
