//! The memory in a store that this process has open.

mod past;
mod review;
mod spaces;

use inctx_files::sha256;
use inctx_store::{Space, now};

use crate::access::{Action, Caller};
use crate::proposal::{Decision, Draft, Proposal};
use crate::{
    Base, Edit, Error, Hit, Listing, Memory, Note, NotePath, Operation, Outcome, Report, Result,
    Rollback, Stamp, Store, Tier, Version, VersionFilter,
};
use crate::{content, merge, terms, tokens};

/// A note in `/agent` goes, with its history, a week after its last change.
const SCRATCH_LASTS: i64 = 7 * 86_400_000_000;
const MAX_HITS: usize = 100;

pub struct Local<'a> {
    pub store: &'a Store,
    pub caller: Caller,
}

/// What a note is to become.
struct Target<'a> {
    path: &'a str,
    text: Option<&'a str>,
}

impl Local<'_> {
    /// None while nothing has been written there. Not for use in a transaction.
    fn space(&self, action: Action, tier: Tier) -> Result<Option<Space>> {
        let space = self
            .store
            .space(tier.name(), self.caller.may(action, tier)?)?;
        // Everyone's, since the owner of some may never come back.
        let before = now() - SCRATCH_LASTS;
        for old in if tier == Tier::Agent {
            self.store.spaces_with_older(tier.name(), before)?
        } else {
            Vec::new()
        } {
            self.store.write(|| self.store.purge(old.id, before))?;
        }
        Ok(space)
    }

    /// One transaction in a space, which is made if need be.
    fn write<T>(
        &self,
        action: Action,
        tier: Tier,
        work: impl FnOnce(&Space) -> Result<T>,
    ) -> Result<T> {
        let (
            Stamp {
                agent,
                session,
                reason,
                ..
            },
            owner,
        ) = (&self.caller.stamp, self.caller.may(action, tier)?);
        [agent, session, reason]
            .into_iter()
            .flatten()
            .try_for_each(|text| content::check("the change's reason or session", text))?;
        (tier == Tier::Agent)
            .then(|| self.space(action, tier))
            .transpose()?;
        self.store.write(|| {
            work(
                &self
                    .store
                    .space(tier.name(), owner)?
                    .map_or_else(|| self.store.add_space(tier.name(), owner), Ok)?,
            )
        })
    }

    /// A folder of synced files could not hold both `a` and `a/b`.
    fn check_free(&self, space: &Space, path: &str, own: i64) -> Result<()> {
        let above = path
            .match_indices('/')
            .skip(2)
            .map(|(at, _)| &path[..at])
            .chain([path]);
        let mut others = self.store.notes(
            space.id,
            &Listing {
                prefix: format!("{path}/"),
                limit: Some(2),
                ..Listing::default()
            },
        )?;
        for path in above {
            others.extend(self.store.note(space.id, path)?);
        }
        others
            .into_iter()
            .find(|other| other.id != own)
            .map_or(Ok(()), |other| {
                Err(Error::Taken {
                    path: other.path,
                    id: other.id,
                })
            })
    }

    fn keep(&self, version: &Version) -> Result<i64> {
        let note = self.store.add_version(
            version,
            &content::summary(version.text.as_deref().unwrap_or_default()),
        )?;
        self.reindex(&Version {
            note,
            ..version.clone()
        })
        .map(|()| note)
    }

    /// A note is found by the words of its name too.
    fn reindex(&self, latest: &Version) -> Result<()> {
        let name = latest
            .path
            .as_deref()
            .and_then(|path| path.splitn(3, '/').nth(2))
            .unwrap_or_default()
            .trim_end_matches(".md");
        let terms = latest
            .text
            .as_ref()
            .map(|text| terms::of_text(&format!("{name}\n{text}")));
        Ok(self
            .store
            .index(latest.space, latest.note, &terms.unwrap_or_default())?)
    }

    /// Gives `note`, or with 0 the one that was last at the target's path, a new version if anything differs.
    fn apply(
        &self,
        space: &Space,
        note: i64,
        target: Target,
        stamp: Stamp,
        proposal: Option<i64>,
    ) -> Result<Option<Note>> {
        let current = self.store.note_by_id(note)?;
        let is_same = current.as_ref().map(|note| (&*note.path, &*note.text))
            == target.text.map(|text| (target.path, text));
        if is_same {
            return Ok(current);
        }
        if target.text.is_some() && space.archived.is_some() {
            return Err(Error::Invalid("this project's store is archived".into()));
        }
        if target.text.is_some() && current.as_ref().is_none_or(|note| note.path != target.path) {
            self.check_free(space, target.path, note)?;
        }
        let id = self.keep(&Version {
            id: 0,
            note: if note == 0 {
                self.store.note_id(space.id, target.path)?.unwrap_or(0)
            } else {
                note
            },
            space: space.id,
            version: 0,
            operation: match (target.text, &current) {
                (None, _) => Operation::Deleted,
                (_, None) => Operation::Created,
                _ => Operation::Modified,
            },
            path: Some(target.path.into()),
            sha256: target.text.map(|text| sha256(text.as_bytes())),
            size: target.text.map(|text| text.len() as i64),
            stamp,
            proposal,
            time: now(),
            redacted: None,
            redacted_by: None,
            text: target.text.map(str::to_owned),
        })?;
        Ok(self.store.note_by_id(id)?)
    }

    /// The text to write in place of `text`, or none if the change is stale.
    fn rebased(
        &self,
        current: Option<&Note>,
        base: &Base,
        text: Option<&String>,
    ) -> Result<Option<Option<String>>> {
        Ok(match (base, current) {
            (Base::Any, _) | (Base::Absent, None) => Some(text.cloned()),
            (Base::Hash(hash) | Base::Merge(hash), Some(note))
                if hash.eq_ignore_ascii_case(&note.sha256) =>
            {
                Some(text.cloned())
            }
            (Base::Merge(hash), Some(note)) => {
                let filter = VersionFilter {
                    note: Some(note.id),
                    sha256: Some(hash.to_lowercase()),
                    limit: Some(1),
                    with_text: true,
                    ..VersionFilter::default()
                };
                let old = self
                    .store
                    .versions(note.space, &filter)?
                    .pop()
                    .and_then(|version| version.text);
                old.zip(text)
                    .and_then(|(old, text)| merge::merged(&old, &note.text, text))
                    .map(Some)
            }
            _ => None,
        })
    }

    /// For the store API, which names notes by their ids.
    pub fn get_by_id(&self, tier: Tier, id: i64) -> Result<Option<Note>> {
        let space = self.space(Action::Read, tier)?.map(|space| space.id);
        Ok(self
            .store
            .note_by_id(id)?
            .filter(|note| Some(note.space) == space))
    }
}

impl Memory for Local<'_> {
    fn caller(&self) -> Result<String> {
        Ok(format!(
            "{} {}",
            self.caller.grant.user, self.caller.stamp.author
        ))
    }

    fn tiers(&self) -> Result<Vec<Tier>> {
        Ok(Tier::ALL
            .into_iter()
            .filter(|tier| self.caller.may(Action::Read, *tier).is_ok())
            .collect())
    }

    fn list(&self, tier: Tier, listing: &Listing) -> Result<Vec<Note>> {
        self.space(Action::Read, tier)?
            .map_or(Ok(Vec::new()), |space| {
                Ok(self.store.notes(space.id, listing)?)
            })
    }

    fn get(&self, path: &NotePath) -> Result<Option<Note>> {
        self.space(Action::Read, path.tier)?
            .map_or(Ok(None), |space| {
                Ok(self.store.note(space.id, path.as_str())?)
            })
    }

    fn change(&self, path: &NotePath, edit: Edit, base: Base) -> Result<Outcome> {
        self.caller.may(Action::Write, path.tier)?;
        let (to, text) = match &edit {
            Edit::Write(text) => (path, Some(text)),
            Edit::Move(to, text) if to.tier == path.tier => (to, text.as_ref()),
            Edit::Move(..) => {
                return Err(Error::other_tier());
            }
            Edit::Remove => (path, None),
        };
        [to.as_str()]
            .into_iter()
            .filter(|_| !matches!(edit, Edit::Remove))
            .try_for_each(|name| content::check("the path", name))?;
        text.iter()
            .try_for_each(|text| content::check(to.as_str(), text))?;
        self.write(Action::Write, path.tier, |space| {
            let current = self.store.note(space.id, path.as_str())?;
            if current.is_none() && !matches!(edit, Edit::Write(_)) {
                return Err(Error::no_note(path));
            }
            let stale = || Error::Stale {
                path: path.to_string(),
                current: current.clone().map(Box::new),
            };
            let (old, new) = (
                current.as_ref().map(|note| note.text.clone()),
                self.rebased(current.as_ref(), &base, text)?
                    .ok_or_else(stale)?,
            );
            let new = if matches!(edit, Edit::Remove) {
                None
            } else {
                new.or(old.clone())
            };
            new.iter()
                .filter(|_| matches!(base, Base::Merge(_)))
                .try_for_each(|merged| content::check(to.as_str(), merged))?;
            let policy = tokens::policy(self.store, path.tier)?;
            if (new != old || to != path)
                && [path, to]
                    .iter()
                    .any(|path| self.caller.needs_review(path, policy))
            {
                let (why, move_to) = (
                    self.caller.stamp.reason.clone().unwrap_or_default(),
                    (to != path).then(|| to.to_string()),
                );
                return Ok(Outcome::Proposed(
                    self.queue(
                        space,
                        Draft {
                            path: path.to_string(),
                            base: old,
                            text: new,
                            move_to,
                            why,
                            grounds: None,
                        },
                    )?
                    .id,
                ));
            }
            let (id, target) = (
                current.as_ref().map_or(0, |note| note.id),
                Target {
                    path: to.as_str(),
                    text: new.as_deref(),
                },
            );
            Ok(self
                .apply(space, id, target, self.caller.stamp.clone(), None)?
                .map_or(Outcome::Removed, Outcome::Written))
        })
    }

    fn versions(
        &self,
        tier: Tier,
        path: Option<&NotePath>,
        filter: &VersionFilter,
    ) -> Result<Vec<Version>> {
        let Some(space) = self.space(Action::Read, tier)? else {
            return Ok(Vec::new());
        };
        let note = path
            .map(|path| self.store.note_id(space.id, path.as_str()))
            .transpose()?
            .map(|id| id.unwrap_or(0));
        Ok(self.store.versions(
            space.id,
            &VersionFilter {
                note: note.or(filter.note),
                ..filter.clone()
            },
        )?)
    }

    fn search(&self, tier: Option<Tier>, query: &str, limit: usize) -> Result<Vec<Hit>> {
        let tiers = tier.map_or_else(|| self.tiers(), |tier| Ok(vec![tier]))?;
        let spaces = tiers
            .into_iter()
            .filter_map(|tier| self.space(Action::Read, tier).transpose());
        let (spaces, terms) = (
            spaces
                .map(|space| Ok(space?.id))
                .collect::<Result<Vec<_>>>()?,
            terms::of_query(query),
        );
        let found = self
            .store
            .search(&spaces, &terms, limit.min(MAX_HITS))?
            .into_iter();
        Ok(found
            .map(|(note, score)| Hit {
                snippet: terms::snippet(&note.text, &terms),
                path: note.path,
                score,
            })
            .collect())
    }

    fn restore(&self, tier: Tier, rollback: &Rollback) -> Result<Vec<Report>> {
        self.write(Action::Restore, tier, |space| {
            self.roll_back(space, rollback)
        })
    }

    fn redact(&self, tier: Tier, secret: &str) -> Result<Vec<Report>> {
        let reports = self.write(Action::Redact, tier, |space| self.strike(space, secret))?;
        // Also when nothing was found, since an earlier try may have failed here.
        self.store.scrub(self.caller.may_block_store())?;
        Ok(reports)
    }

    fn redact_version(&self, tier: Tier, id: i64) -> Result<Version> {
        let version = self.write(Action::Redact, tier, |space| self.empty(space, id))?;
        self.store.scrub(self.caller.may_block_store())?;
        Ok(version)
    }

    fn import(&self, tier: Tier, versions: &[Version]) -> Result<Report> {
        self.write(Action::Manage, tier, |space| {
            self.replay(space, tier, versions)
        })
    }

    fn proposals(&self, tier: Tier) -> Result<Vec<Proposal>> {
        self.space(Action::Read, tier)?
            .map_or(Ok(Vec::new()), |space| self.proposals_in(&space))
    }

    fn propose(&self, draft: Draft) -> Result<Proposal> {
        self.write(Action::Write, draft.tier()?, |space| {
            self.submit(space, draft)
        })
    }

    fn decide(&self, tier: Tier, id: i64, decision: &Decision) -> Result<Proposal> {
        self.write(Action::Review, tier, |space| {
            let proposal = self
                .proposals_in(space)?
                .into_iter()
                .find(|one| one.id == id);
            let proposal = proposal.ok_or_else(|| Error::NotFound(format!("proposal {id}")))?;
            if decision.accept {
                let proposer = tokens::all(self.store)?
                    .into_iter()
                    .find(|token| token.name == proposal.author);
                let proposer = proposer.map(|token| token.grant);
                self.caller.may_accept(
                    &proposal,
                    proposer.as_ref(),
                    tokens::policy(self.store, tier)?,
                )?;
            }
            self.settle(space, proposal, decision, &self.caller.stamp.author)
        })
    }
}
