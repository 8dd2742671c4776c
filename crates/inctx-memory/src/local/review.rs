//! The queue of proposals.

use inctx_store::ProposalRow;
use jiff::Timestamp;
use serde_json::json;

use super::transaction::{Local, Update};
use crate::proposal::{Decision, Draft, Proposal, Status};
use crate::{Error, NotePath, ProposalId, Result, Space, Stamp, Tier, content, tokens};

/// The limit keeps one agent in a loop from burying the other proposals.
const MAX_PENDING: usize = 1000;

impl Local<'_> {
    pub(super) fn proposals_in(&self, space: &Space) -> Result<Vec<Proposal>> {
        let mut proposals = Vec::new();
        for row in self.store.proposals(space.id)? {
            let mut proposal: Proposal = tokens::parsed(&row.content)?;
            // Release 0.1.0 kept the id only in its own column.
            proposal.id = Some(row.id);
            proposals.push(proposal);
        }
        Ok(proposals)
    }

    pub(super) fn save_proposal(&self, proposal: &Proposal) -> Result<()> {
        let row = ProposalRow {
            id: proposal.queued_id()?,
            status: proposal.status.name().into(),
            decided: proposal.decided.map(Timestamp::as_microsecond),
            decided_by: proposal.decided_by.clone(),
            content: json!(proposal).to_string(),
        };
        Ok(self.store.set_proposal(&row)?)
    }

    /// Queues a draft, or returns the proposal that it would only repeat.
    pub(super) fn queue(&self, space: &Space, draft: Draft) -> Result<Proposal> {
        let all = self.proposals_in(space)?;
        if let Some(old) = draft.twin(&all) {
            return Ok(old.clone());
        }
        let pending = all.iter().filter(|one| one.status == Status::Pending);
        if pending.count() >= MAX_PENDING {
            return Err(Error::Invalid(format!(
                "{MAX_PENDING} proposals already wait for review there"
            )));
        }
        let mut proposal = Proposal::new(draft, self.caller.stamp.clone());
        proposal.id = Some(self.store.reserve_proposal(space.id)?);
        self.save_proposal(&proposal)?;
        Ok(proposal)
    }

    fn is_accepted_by_policy(&self, proposal: &Proposal) -> Result<bool> {
        let is_own = proposal.author == self.caller.stamp.author && proposal.agent.is_none();
        if proposal.status != Status::Pending || !is_own || !proposal.draft.is_for_note() {
            return Ok(false);
        }
        let sessions = match &proposal.draft.grounds {
            Some(grounds) if !grounds.is_untrusted => grounds.sessions.len(),
            _ => 0,
        };
        let tier = proposal.draft.tier()?;
        Ok(self
            .caller
            .is_accepted(tier, tokens::policy(self.store, tier)?, sessions))
    }

    /// Queues a draft, and accepts it at once if the tier's policy says so.
    pub(super) fn submit(&self, space: &Space, draft: Draft) -> Result<Proposal> {
        draft.check()?;
        let proposal = self.queue(space, draft)?;
        if !self.is_accepted_by_policy(&proposal)? {
            return Ok(proposal);
        }
        let decision = Decision {
            accept: true,
            ..Decision::default()
        };
        match self.settle(space, proposal.clone(), &decision, "policy") {
            Err(Error::Stale { .. } | Error::Taken { .. }) => Ok(proposal),
            settled => settled,
        }
    }

    /// Carries out the caller's decision on a proposal.
    pub(super) fn review(
        &self,
        space: &Space,
        tier: Tier,
        id: ProposalId,
        decision: &Decision,
    ) -> Result<Proposal> {
        let Some(proposal) = self
            .proposals_in(space)?
            .into_iter()
            .find(|one| one.id == Some(id))
        else {
            return Err(Error::NotFound(format!("proposal {id}")));
        };
        if decision.accept {
            let tokens = tokens::all(self.store)?;
            let proposer = tokens.iter().find(|token| token.name == proposal.author);
            let policy = tokens::policy(self.store, tier)?;
            self.caller
                .may_accept(&proposal, proposer.map(|token| &token.grant), policy)?;
        }
        self.settle(space, proposal, decision, &self.caller.stamp.author)
    }

    /// Changes the note at `path` as an accepted proposal says, merged with any changes since.
    fn apply_proposal(
        &self,
        space: &Space,
        path: &NotePath,
        proposal: &mut Proposal,
        decision: &Decision,
        reviewer: &str,
    ) -> Result<()> {
        let draft = &mut proposal.draft;
        let current = self.store.note(space.id, path.as_str())?;
        // A reviewer who edited from the current text has already merged the two.
        if let Some(note) = &current
            && decision.text.is_some()
            && decision.content_sha256.as_ref() == Some(&note.sha256)
        {
            draft.base = Some(note.text.clone());
        }
        let Some(text) = draft.applied(current.as_ref().map(|note| note.text.as_str())) else {
            return Err(Error::stale(path, current));
        };
        if let Some(text) = &text {
            content::check(path.as_str(), text)?;
        }
        let stamp = Stamp {
            author: proposal.author.clone(),
            agent: proposal.agent.clone(),
            session: proposal.session.clone(),
            turn: proposal.turn,
            reason: Some(
                format!("{} (accepted by {reviewer})", draft.why)
                    .trim()
                    .into(),
            ),
        };
        let to = match &draft.move_to {
            Some(to) => to.parse()?,
            None => path.clone(),
        };
        let update = Update {
            note: current.map(|note| note.id),
            path: to.as_str(),
            text: text.as_deref(),
            stamp: &stamp,
            proposal: proposal.id,
        };
        self.apply(space, &update)?;
        Ok(())
    }

    /// Records a decision. A rule file is written by the reviewer's own command, so its proposal is only marked here.
    fn settle(
        &self,
        space: &Space,
        mut proposal: Proposal,
        decision: &Decision,
        reviewer: &str,
    ) -> Result<Proposal> {
        if proposal.status != Status::Pending {
            return Err(Error::Invalid(format!(
                "proposal {} is already {}",
                proposal.queued_id()?,
                proposal.status.name()
            )));
        }
        let note = proposal.draft.note()?;
        if decision.accept {
            // A removal that is edited to nothing is still a removal.
            if let Some(edited) = &decision.text
                && (proposal.draft.text.is_some() || !edited.trim().is_empty())
            {
                proposal.draft.text = Some(edited.clone());
            }
            if let Some(path) = note {
                self.apply_proposal(space, &path, &mut proposal, decision, reviewer)?;
            }
        }
        if let Some(edited) = &decision.text {
            content::check("the proposal", edited)?;
        }
        proposal.status = if decision.accept {
            Status::Accepted
        } else {
            Status::Rejected
        };
        proposal.decided = Some(Timestamp::now());
        proposal.decided_by = Some(reviewer.into());
        self.save_proposal(&proposal)?;
        Ok(proposal)
    }
}
