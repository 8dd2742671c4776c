//! `inctx rules enforce`: gathers suggested guards, verifies each, and tries it on the team's past.

mod file;
mod question;
mod trial;

use std::collections::BTreeSet;
use std::path::PathBuf;

use inctx_files::World;
use inctx_guard::{GUARDS_FOLDER, Guards};
use serde_json::Value;

pub use self::file::{check_edited, text_of};
pub use self::question::{Answers, GUARD_REFERENCE, facts, questions};
pub use self::trial::{Sample, Trial};
use crate::Rulebook;
use crate::derive::derive;
use crate::measures::Measures;
use crate::replay::History;
use crate::suggestion::Suggestion;

/// A suggestion that has passed verification.
pub struct Proposal {
    pub suggestion: Suggestion,
    /// No file has this name yet.
    pub path: PathBuf,
    /// This is exactly what would be written there.
    pub text: String,
    pub trial: Trial,
}

/// A suggestion that has failed it.
pub struct Rejected {
    pub suggestion: Suggestion,
    pub why: String,
}

#[derive(Default)]
pub struct Plan {
    /// Those that would have spoken most come first.
    pub proposals: Vec<Proposal>,
    pub rejected: Vec<Rejected>,
}

/// Returns why guards cannot be trusted: they do not parse, or their own examples come out wrong.
fn fault_of(world: &World, guards: Guards) -> Option<String> {
    if let Some(fault) = guards.faults().into_iter().next() {
        return Some(fault.message);
    }
    for guard in guards.iter() {
        if guard.written["examples"]["block"]
            .as_array()
            .is_none_or(Vec::is_empty)
        {
            return Some(format!(
                "The guard `{}` has no example of what it blocks.",
                guard.id
            ));
        }
    }
    guards
        .failed_examples(world)
        .into_iter()
        .next()
        .map(|fault| fault.message)
}

/// Verifies guards for the repository's root whose rules are not written yet, and tries the sound ones on the past.
pub fn try_unwritten(
    world: &World,
    guards: &[Value],
    history: &History,
) -> Result<Vec<Result<Trial, String>>, inctx_ledger::Error> {
    let mut sound = Guards::default();
    let mut faults = Vec::new();
    for (number, guard) in guards.iter().enumerate() {
        let alone = |guard: &Value| Guards::unwritten(world.root(), std::slice::from_ref(guard));
        let fault = fault_of(world, alone(guard));
        if fault.is_none() {
            // Two that say the same would run as one.
            let mut distinct = guard.clone();
            distinct["id"] = format!("guard-{number}").into();
            for guard in alone(&distinct).into_vec() {
                sound.push(guard);
            }
        }
        faults.push(fault);
    }
    let mut trials = trial::run(
        world,
        &Measures::accepted(sound, &Rulebook::default()),
        history,
    )?
    .into_iter();
    Ok(faults
        .into_iter()
        .map(|fault| fault.map_or_else(|| Ok(trials.next().unwrap_or_default()), Err))
        .collect())
}

impl Plan {
    /// `measures` has the accepted guards. For a rule, the analyst's sound guards take the place of derived ones.
    pub fn of(
        world: &World,
        book: &Rulebook,
        mut measures: Measures,
        from_analyst: Vec<Suggestion>,
        history: &History,
    ) -> Result<Self, inctx_ledger::Error> {
        let mut plan = Self::default();
        let mut sound = plan.verified(world, book, &measures, from_analyst);
        let answered: BTreeSet<_> = sound.iter().map(|suggestion| suggestion.rule).collect();
        let mut derived = derive(world, book);
        derived.retain(|suggestion| !answered.contains(&suggestion.rule));
        sound.extend(plan.verified(world, book, &measures, derived));

        let accepted_count = measures.guards.count();
        let mut new = Vec::new();
        for mut suggestion in sound {
            let folder = book.rules[suggestion.rule].base.join(GUARDS_FOLDER);
            let path_of = |id: &str| folder.join(format!("{id}.yaml"));
            suggestion.rename_while(|id| {
                world.exists(&path_of(id))
                    || world.is_link(&path_of(id))
                    || measures.guards.iter().any(|guard| guard.id == id)
            });
            if measures.add(book, &mut suggestion) {
                new.push((path_of(suggestion.id()), suggestion));
            }
        }
        if new.is_empty() {
            return Ok(plan);
        }
        let trials = trial::run(world, &measures, history)?.split_off(accepted_count);
        for ((path, suggestion), trial) in new.into_iter().zip(trials) {
            plan.proposals.push(Proposal {
                text: file::text_of(&suggestion.fields),
                suggestion,
                path,
                trial,
            });
        }
        plan.proposals
            .sort_by_key(|proposal| std::cmp::Reverse(proposal.trial.sessions.broken));
        Ok(plan)
    }

    fn verified(
        &mut self,
        world: &World,
        book: &Rulebook,
        measures: &Measures,
        suggestions: Vec<Suggestion>,
    ) -> Vec<Suggestion> {
        let mut sound = Vec::new();
        for suggestion in suggestions {
            if measures.has_accepted_guard(suggestion.rule) {
                continue;
            }
            match fault_of(world, suggestion.guards(&book.rules[suggestion.rule])) {
                Some(why) => self.rejected.push(Rejected { suggestion, why }),
                None => sound.push(suggestion),
            }
        }
        sound
    }
}
