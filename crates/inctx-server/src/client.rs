//! Runs a request's work on the memory, with the rights of its token.

use std::sync::Arc;

use inctx_api::ApiId;
use inctx_memory::access::Caller;
use inctx_memory::reads::{Reads, StoredReads};
use inctx_memory::{Error, Local, Result, SpaceId, Tier};

use crate::app::App;

/// The sender of a request whose token is live.
#[derive(Clone)]
pub(crate) struct Client {
    pub app: Arc<App>,
    pub caller: Caller,
}

impl Client {
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(Local) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.caller;
        self.app
            .with_store(|store| work(Local { store, caller }))
            .await
    }

    /// Does `work` in the store `id`, which is a project's id or the name of one of the caller's tiers.
    pub(crate) async fn in_store<T: Send + 'static>(
        self,
        id: String,
        work: impl FnOnce(&Local, Tier) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(move |mut memory| {
            if let Ok(tier) = id.parse() {
                return work(&memory, tier);
            }
            let space = SpaceId::from_api(&id)
                .ok_or_else(|| Error::NotFound("such memory store".into()))?;
            memory.enter(space)?;
            work(&memory, Tier::Project)
        })
        .await
    }

    /// Runs a tool with an agent's rights, since a model calls it, whoever's token it has.
    pub(crate) async fn run_tool<T: Send + 'static>(
        mut self,
        agent: String,
        work: impl FnOnce(&Local, &dyn Reads) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stamp = &mut self.caller.stamp;
        stamp.agent.get_or_insert(agent);
        let client =
            serde_json::json!([stamp.author, stamp.session, self.caller.project]).to_string();
        let app = self.app.clone();
        self.run(move |memory| {
            let _lock = app.lock_client(&client);
            let reads = StoredReads {
                store: memory.store,
                client,
            };
            work(&memory, &reads)
        })
        .await
    }
}
