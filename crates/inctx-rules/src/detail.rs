//! One rule with each of its breaches, and whether the model had the rule then.

use inctx_audit::{Auditor, Standing};
use inctx_guard::Guard;
use inctx_ledger::Listed;

use crate::Rule;
use crate::replay::{Breach, History};
use crate::scorecard::{Row, Scorecard};

pub struct Incident<'a> {
    pub session: &'a Listed,
    pub guard: &'a Guard,
    pub breach: &'a Breach,
    pub is_before_rule: bool,
    pub standing: Standing,
}

pub struct Detail<'a> {
    /// There is none for a guard that enforces no written rule.
    pub rule: Option<&'a Rule>,
    /// There is none for a rule that nothing measures.
    pub row: Option<&'a Row<'a>>,
    /// The latest session comes first.
    pub incidents: Vec<Incident<'a>>,
}

impl<'a> Detail<'a> {
    /// `id` is a rule's or a guard's.
    pub fn find(card: &'a Scorecard, id: &str) -> Option<Self> {
        let has_guard = |row: &&Row| {
            row.guards
                .iter()
                .any(|index| card.guards[*index].guard.id == id)
        };
        let (rule, row) = match card.book.find(id) {
            Some(rule) => (Some(rule), card.row_of(rule)),
            None => card
                .rows
                .iter()
                .find(has_guard)
                .map(|row| (row.rule, Some(row)))?,
        };
        let mut incidents = Vec::new();
        if let Some(row) = row {
            for occasion in row.tally.occasions.iter().rev() {
                for (guard, breach) in &occasion.breaches {
                    incidents.push(Incident {
                        session: &occasion.judged.session,
                        guard,
                        breach,
                        is_before_rule: row.tally.is_before_rule(breach.time),
                        standing: Standing::Unknown,
                    });
                }
            }
        }
        Some(Self {
            rule: rule.map(|index| &card.book.rules[index]),
            row,
            incidents,
        })
    }

    /// Audits each session that has a breach. A rule that has since been reworded is looked for in today's words.
    pub fn add_standings(
        &mut self,
        auditor: &Auditor,
        history: &History,
    ) -> Result<(), inctx_ledger::Error> {
        let Some(piece) = self.rule.map(Rule::piece) else {
            return Ok(());
        };
        for incidents in self
            .incidents
            .chunk_by_mut(|one, other| one.session.id == other.session.id)
        {
            let session = incidents[0].session;
            let mut threads = history.ledger.threads(session, None)?;
            threads.retain(|thread| {
                thread.name == inctx_harness::transcript::MAIN
                    || incidents.iter().any(|one| one.breach.thread == thread.name)
            });
            let audited = auditor.loads(session, threads);
            for incident in incidents {
                if let Some(thread) = audited
                    .threads
                    .iter()
                    .find(|one| one.thread.name == incident.breach.thread)
                {
                    incident.standing = thread.standing_of(&piece, incident.breach.turn);
                }
            }
            (history.on_each)();
        }
        Ok(())
    }
}
