//! Who may do what. Every interface comes here, and nothing else decides it.

use serde::{Deserialize, Serialize};

use crate::proposal::Proposal;
use crate::{Error, NotePath, Result, Stamp, Tier};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Agent,
    Member,
    Admin,
}

/// What a token allows, or a local user has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub role: Role,
    /// Whose `/user` it is.
    pub user: String,
    pub tiers: Vec<Tier>,
    /// None for all.
    pub projects: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub grant: Grant,
    /// Its author's `/agent` is the caller's.
    pub stamp: Stamp,
    /// Whose `/project` it is.
    pub project: Option<String>,
}

/// For one tier, in the whole store.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Whether all writes but an admin's become proposals, which their authors may not accept.
    pub review: bool,
    /// A dream's proposal is accepted at once if it was seen in this many sessions.
    pub accept_from: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Notes, their history, search and proposals.
    Read,
    /// Directly, or by a proposal.
    Write,
    Restore,
    Review,
    Redact,
    /// Importing others' history, and making or removing a project's store.
    Manage,
}

impl Grant {
    pub fn everything(user: String) -> Self {
        Self {
            role: Role::Admin,
            user,
            tiers: Tier::ALL.into(),
            projects: None,
        }
    }
}

impl Caller {
    /// An agent that acts with a person's token has an agent's rights.
    fn role(&self) -> Role {
        self.grant.role.min(if self.stamp.agent.is_some() {
            Role::Agent
        } else {
            Role::Admin
        })
    }

    /// The owner of the caller's part of a tier, if the caller may do that there.
    pub fn may(&self, action: Action, tier: Tier) -> Result<&str> {
        let is_own = tier.is_private();
        let needed = match action {
            Action::Read => Role::Reader,
            Action::Write => Role::Agent,
            Action::Restore | Action::Review if tier != Tier::Org => Role::Member,
            Action::Redact | Action::Manage if is_own => Role::Member,
            _ => Role::Admin,
        };
        let (verb, name) = (format!("{action:?}").to_lowercase(), tier.name());
        let owner = match tier {
            Tier::Org => "org",
            Tier::Project => self.project.as_deref().ok_or_else(|| {
                Error::Invalid(
                    "/project needs a project: run this in a repository, or name one".into(),
                )
            })?,
            Tier::User => &self.grant.user,
            Tier::Agent => &self.stamp.author,
        };
        match &self.grant.projects {
            _ if !self.grant.tiers.contains(&tier) => {
                Err(Error::Denied(format!("this token is not for /{name}")))
            }
            Some(projects) if tier == Tier::Project && !projects.iter().any(|one| one == owner) => {
                Err(Error::Denied("this token is not for this project".into()))
            }
            _ if self.role() < needed => Err(Error::Denied(
                format!("the role {:?} may not {verb} in /{name}", self.role()).to_lowercase(),
            )),
            _ => Ok(owner),
        }
    }

    /// Whether a write that is allowed becomes a proposal. The guide tells agents what to save, so it is not theirs to change.
    pub(crate) fn needs_review(&self, path: &NotePath, policy: Policy) -> bool {
        let is_guide = self.role() == Role::Agent && crate::index::GUIDES.contains(&path.as_str());
        self.role() < Role::Admin && (path.tier == Tier::Org || policy.review || is_guide)
    }

    /// Whether a reviewer may accept this proposal. `proposer` is the grant of the token that made it.
    pub(crate) fn may_accept(
        &self,
        proposal: &Proposal,
        proposer: Option<&Grant>,
        policy: Policy,
    ) -> Result<()> {
        if !policy.review || self.role() == Role::Admin {
            return Ok(());
        }
        // Nobody else can see a private tier, so there people review their own agents. In a shared tier the name of an
        // agent counts for nothing, since whoever holds a token can claim one.
        if proposal.draft.tier()?.is_private() && proposal.agent.is_some() {
            return Ok(());
        }
        let is_same_person = proposer
            .is_some_and(|grant| grant.role >= Role::Member && grant.user == self.grant.user);
        if proposal.author == self.stamp.author || is_same_person {
            return Err(Error::Denied(
                "you may not accept your own proposal; someone else must review it".into(),
            ));
        }
        Ok(())
    }

    /// Whether the caller's redaction may make everyone else wait while the store is rewritten.
    pub(crate) fn may_block_store(&self) -> bool {
        self.role() == Role::Admin
    }

    /// Whether policy accepts a proposal with no person. An agent could have made its evidence up, and so could a
    /// member who wants to get around review.
    pub(crate) fn is_accepted(&self, tier: Tier, policy: Policy, sessions: usize) -> bool {
        let trusted = if policy.review {
            Role::Admin
        } else {
            Role::Member
        };
        tier != Tier::Org
            && self.role() >= trusted
            && policy
                .accept_from
                .is_some_and(|least| sessions >= least.max(1))
    }
}
