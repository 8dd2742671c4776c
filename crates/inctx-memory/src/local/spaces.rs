//! Projects as a whole, which the store API calls stores.

use inctx_store::{Space, SpaceId, now};

use super::transaction::Local;
use crate::access::{Action, Caller};
use crate::{Error, Result, Tier, content};

/// A project can be made anew under another name. No other tier could.
fn check_disposable(tier: Tier) -> Result<()> {
    match tier {
        Tier::Project => Ok(()),
        _ => Err(Error::Invalid(format!(
            "only a project's store can be archived or deleted, and not /{}",
            tier.name()
        ))),
    }
}

impl Local<'_> {
    /// Returns the projects that the caller may read, the newest first.
    pub fn projects(&self) -> Result<Vec<Space>> {
        let may_read = |space: &Space| {
            Caller {
                project: Some(space.owner.clone()),
                ..self.caller.clone()
            }
            .may(Action::Read, Tier::Project)
            .is_ok()
        };
        Ok(self
            .store
            .spaces(Tier::Project.name())?
            .into_iter()
            .filter(may_read)
            .collect())
    }

    /// Makes a space the caller's project. A space that the caller may not read is reported as missing.
    pub fn enter(&mut self, id: SpaceId) -> Result<()> {
        let space = self
            .store
            .space_by_id(id)?
            .filter(|space| space.tier == Tier::Project.name());
        self.caller.project = space.map(|space| space.owner);
        self.caller
            .may(Action::Read, Tier::Project)
            .map(drop)
            .map_err(|_| Error::NotFound("such memory store".into()))
    }

    pub fn describe(&self, tier: Tier) -> Result<Space> {
        self.space(Action::Read, tier)?
            .ok_or_else(|| Error::NotFound("such memory store".into()))
    }

    /// Makes the caller's space if need be, and changes its name and the like.
    pub fn manage(
        &self,
        tier: Tier,
        change: impl FnOnce(&mut Space) -> Result<()>,
    ) -> Result<Space> {
        self.write(Action::Manage, tier, |space| {
            let mut space = Space {
                updated: now(),
                ..space.clone()
            };
            change(&mut space)?;
            for text in [&space.name, &space.description, &space.metadata] {
                content::check("the store's description", text)?;
            }
            self.store.set_space(&space)?;
            Ok(space)
        })
    }

    /// Stops all writes to the caller's project, for good.
    pub fn archive(&self, tier: Tier) -> Result<Space> {
        self.manage(tier, |space| {
            space.archived.get_or_insert(now());
            check_disposable(tier)
        })
    }

    /// Removes the caller's project with all its history.
    pub fn remove_all(&self, tier: Tier) -> Result<()> {
        check_disposable(tier)?;
        self.write(Action::Manage, tier, |space| {
            Ok(self.store.remove_space(space.id)?)
        })
    }

    /// A repository is known by its folder until it has a remote. Its notes then go with it to the new name.
    pub fn inherit(&self, folder: &str) -> Result<()> {
        let Ok(owner) = self.caller.may(Action::Write, Tier::Project) else {
            return Ok(());
        };
        let tier = Tier::Project.name();
        if self.store.space(tier, owner)?.is_none()
            && let Some(old) = self.store.space(tier, folder)?
        {
            self.store.set_space(&Space {
                owner: owner.into(),
                name: owner.into(),
                ..old
            })?;
        }
        Ok(())
    }
}
