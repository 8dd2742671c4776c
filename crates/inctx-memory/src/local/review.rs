//! The queue of proposals.

use inctx_store::{ProposalRow, Space};
use jiff::Timestamp;
use serde_json::json;

use super::{Local, Target};
use crate::proposal::{Decision, Draft, Proposal, Status};
use crate::{Error, Result, Stamp, content, tokens};

/// So that one agent in a loop cannot bury the rest.
const MAX_PENDING: usize = 1000;

fn word(status: Status) -> String {
    json!(status).as_str().unwrap_or_default().into()
}

impl Local<'_> {
    pub(super) fn proposals_in(&self, space: &Space) -> Result<Vec<Proposal>> {
        let whole = |row: ProposalRow| {
            Ok(Proposal {
                id: row.id,
                ..tokens::parsed(&row.content)?
            })
        };
        self.store
            .proposals(space.id)?
            .into_iter()
            .map(whole)
            .collect()
    }

    pub(super) fn save(&self, proposal: &Proposal) -> Result<()> {
        let (id, created, decided) = (
            proposal.id,
            proposal.created.as_microsecond(),
            proposal.decided.map(Timestamp::as_microsecond),
        );
        let (status, decided_by, content) = (
            word(proposal.status),
            proposal.decided_by.clone(),
            json!(proposal).to_string(),
        );
        Ok(self.store.set_proposal(&ProposalRow {
            id,
            status,
            created,
            decided,
            decided_by,
            content,
        })?)
    }

    pub(super) fn queue(&self, space: &Space, draft: Draft) -> Result<Proposal> {
        let all = self.proposals_in(space)?;
        if let Some(old) = draft.twin(&all) {
            return Ok(old.clone());
        }
        if all
            .iter()
            .filter(|one| one.status == Status::Pending)
            .count()
            >= MAX_PENDING
        {
            return Err(Error::Invalid(format!(
                "{MAX_PENDING} proposals already wait for review there"
            )));
        }
        let new = Proposal::new(draft, self.caller.stamp.clone());
        Ok(Proposal {
            id: self
                .store
                .add_proposal(space.id, &word(new.status), &json!(new).to_string())?,
            ..new
        })
    }

    pub(super) fn submit(&self, space: &Space, draft: Draft) -> Result<Proposal> {
        draft.check()?;
        let proposal = self.queue(space, draft)?;
        let (tier, draft) = (proposal.draft.tier()?, &proposal.draft);
        let sessions = draft
            .grounds
            .as_ref()
            .filter(|grounds| !grounds.is_untrusted)
            .map_or(0, |grounds| grounds.sessions.len());
        let is_own = proposal.status == Status::Pending
            && proposal.author == self.caller.stamp.author
            && proposal.agent.is_none();
        if !is_own
            || draft.note()?.is_none()
            || !self
                .caller
                .is_accepted(tier, tokens::policy(self.store, tier)?, sessions)
        {
            return Ok(proposal);
        }
        match self.settle(
            space,
            proposal.clone(),
            &Decision {
                accept: true,
                ..Decision::default()
            },
            "policy",
        ) {
            Err(Error::Stale { .. } | Error::Taken { .. }) => Ok(proposal),
            settled => settled,
        }
    }

    /// A rule file is written by the reviewer's own command; here it is only marked.
    pub(super) fn settle(
        &self,
        space: &Space,
        mut proposal: Proposal,
        decision: &Decision,
        by: &str,
    ) -> Result<Proposal> {
        if proposal.status != Status::Pending {
            return Err(Error::Invalid(format!(
                "proposal {} is already {}",
                proposal.id,
                word(proposal.status)
            )));
        }
        let draft = &mut proposal.draft;
        // A removal that is edited to nothing is still a removal.
        let edited = decision
            .text
            .clone()
            .filter(|text| draft.text.is_some() || !text.trim().is_empty());
        draft.text = edited.filter(|_| decision.accept).or(draft.text.take());
        if let Some(path) = draft.note()?.filter(|_| decision.accept) {
            let current = self.store.note(space.id, path.as_str())?;
            if let Some(note) = current.as_ref().filter(|note| {
                decision.text.is_some() && decision.content_sha256.as_ref() == Some(&note.sha256)
            }) {
                draft.base = Some(note.text.clone());
            }
            let stale = || Error::Stale {
                path: path.to_string(),
                current: current.clone().map(Box::new),
            };
            let text = draft
                .applied(current.as_ref().map(|note| &*note.text))
                .ok_or_else(stale)?;
            text.iter()
                .try_for_each(|text| content::check(path.as_str(), text))?;
            let reason = Some(format!("{} (accepted by {by})", draft.why).trim().into());
            let stamp = Stamp {
                author: proposal.author.clone(),
                agent: proposal.agent.clone(),
                session: proposal.session.clone(),
                turn: proposal.turn,
                reason,
            };
            let to = draft
                .move_to
                .as_ref()
                .map_or(Ok(path.clone()), |to| to.parse())?;
            self.apply(
                space,
                current.as_ref().map_or(0, |note| note.id),
                Target {
                    path: to.as_str(),
                    text: text.as_deref(),
                },
                stamp,
                Some(proposal.id),
            )?;
        }
        decision
            .text
            .iter()
            .try_for_each(|text| content::check("the proposal", text))?;
        (proposal.status, proposal.decided, proposal.decided_by) = (
            if decision.accept {
                Status::Accepted
            } else {
                Status::Rejected
            },
            Some(Timestamp::now()),
            Some(by.into()),
        );
        self.save(&proposal).map(|()| proposal)
    }
}
