//! Which memory a command uses, and as whom.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use inctx_files::{World, paths, sha256};
use inctx_harness::HARNESSES;
use inctx_memory::access::{Action, Caller, Grant};
use inctx_memory::{Local, Memory, Stamp, Store, Tier, project};
use inctx_server::Remote;

#[derive(Clone)]
pub(crate) struct Place {
    /// A file, a `postgres://` address or a server's.
    pub location: String,
    token: String,
    /// What the project was called before it had a remote.
    folder: Option<String>,
    pub caller: Caller,
}

fn variable(world: &World, name: &str) -> Option<String> {
    world
        .environment
        .variable(name)
        .filter(|value| !value.is_empty())
}

fn usual_file(world: &World) -> PathBuf {
    inctx_hook::data_folder(world).join("memory.db")
}

/// Whether the user has begun to use the memory.
pub(crate) fn is_in_use(world: &World) -> bool {
    variable(world, "INCTX_STORE").is_some() || world.exists(&usual_file(world))
}

impl Place {
    /// By default the user is named after the home folder, since harnesses start MCP servers with few other variables.
    pub(crate) fn new(world: &World, project: Option<&str>) -> Self {
        let named = project
            .map(str::to_owned)
            .or(variable(world, "INCTX_PROJECT"));
        let (project, folder) = named
            .map(|name| (project::named(&name), None))
            .unwrap_or_else(|| {
                let (name, folder) = project::name(world.root());
                (name, Some(folder))
            });
        let mut shells = HARNESSES
            .iter()
            .filter_map(|harness| Some((harness.name, harness.hook?.shell)));
        let agent = shells.rfind(|(_, shell)| variable(world, shell.sign).is_some());
        let (user, session) = (
            variable(world, "INCTX_USER").unwrap_or(paths::name(&world.home).into()),
            agent.and_then(|(_, shell)| variable(world, shell.session?)),
        );
        let stamp = Stamp {
            author: user.clone(),
            agent: agent.map(|(name, _)| name.into()),
            session,
            ..Stamp::default()
        };
        Self {
            location: variable(world, "INCTX_STORE")
                .unwrap_or_else(|| usual_file(world).display().to_string()),
            token: variable(world, "INCTX_TOKEN").unwrap_or_default(),
            folder: folder.filter(|folder| *folder != project),
            caller: Caller {
                grant: Grant::everything(user),
                stamp,
                project: Some(project),
            },
        }
    }

    pub(crate) fn is_server(&self) -> bool {
        self.location.starts_with("http://") || self.location.starts_with("https://")
    }

    /// Whether others may read it.
    pub(crate) fn is_shared(&self) -> bool {
        Store::is_address(&self.location)
    }

    /// It tells this store and project from any other.
    pub(crate) fn identity(&self) -> String {
        format!(
            "{}\n{}",
            self.location,
            self.caller.project.as_deref().unwrap_or_default()
        )
    }

    /// Where the index is kept for the hook, which never opens the store.
    pub(crate) fn index_file(&self, world: &World) -> PathBuf {
        inctx_hook::data_folder(world)
            .join("indexes")
            .join(&sha256((self.identity() + &self.token).as_bytes())[..16])
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&dyn Memory) -> Result<T>) -> Result<T> {
        if self.is_server() {
            return work(&Remote::new(
                &self.location,
                self.token.clone(),
                self.caller.project.clone(),
                self.caller.stamp.clone(),
            )?);
        }
        let memory = Local {
            store: &Store::open(&self.location)?,
            caller: self.caller.clone(),
        };
        self.folder
            .iter()
            .try_for_each(|folder| memory.inherit(folder))?;
        work(&memory)
    }

    /// For what only reads. It makes no store, since the hook takes one as a wish to use the memory.
    pub(crate) fn peek<T>(&self, work: impl FnOnce(&dyn Memory) -> Result<T>) -> Result<T> {
        if self.is_shared() || Path::new(&self.location).exists() {
            return self.with(work);
        }
        let empty = tempfile::tempdir()?;
        Self {
            location: empty.path().join("memory.db").display().to_string(),
            ..self.clone()
        }
        .with(work)
    }

    /// The store itself, for its tokens and policies.
    pub(crate) fn store(&self) -> Result<Store> {
        ensure!(
            !self.is_server(),
            "INCTX_STORE names a server, and this needs the store itself: a file or a postgres:// address"
        );
        self.caller.may(Action::Manage, Tier::Org)?;
        Ok(Store::open(&self.location)?)
    }
}
