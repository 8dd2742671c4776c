//! The store's connections, and who a request is from.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inctx_memory::access::Caller;
use inctx_memory::tool::Reads;
use inctx_memory::{Error, Local, Result, Store, Tier};
use tokio::sync::Semaphore;

use crate::Server;
use crate::wire;

const MAX_CONNECTIONS: usize = 16;

pub(crate) struct App {
    pub server: Server,
    idle: Mutex<Vec<Store>>,
    turns: Arc<Semaphore>,
    /// One client's tool calls take turns, or each would find the note changed by its sibling.
    clients: [Mutex<()>; 64],
    hasher: RandomState,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl App {
    pub(crate) fn new(server: Server) -> Self {
        let clients = std::array::from_fn(|_| Mutex::new(()));
        Self {
            server,
            idle: Mutex::default(),
            turns: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            clients,
            hasher: RandomState::new(),
        }
    }

    pub(crate) async fn with_store<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await;
        let app = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            // The work goes on if its client hangs up, so the turn is held here.
            let _turn = turn;
            let idle = locked(&app.idle).pop();
            let store = idle.map_or_else(|| Store::open(&app.server.store), Ok)?;
            let done = work(&store);
            // When a database goes away, all connections to it are dead.
            if matches!(done, Err(Error::Store(_))) {
                locked(&app.idle).clear()
            } else {
                locked(&app.idle).push(store)
            }
            done
        });
        done.await
            .unwrap_or_else(|_| Err(Error::Server("it failed".into())))
    }
}

/// A request's caller, once its token is known to be good.
#[derive(Clone)]
pub(crate) struct Asker {
    pub app: Arc<App>,
    pub caller: Caller,
}

struct StoredReads<'a> {
    store: &'a Store,
    client: String,
}

impl Reads for StoredReads<'_> {
    fn last(&self, path: &str) -> Result<Option<String>> {
        Ok(self.store.last_read(&self.client, path)?)
    }

    fn set(&self, path: &str, sha256: &str) -> Result<()> {
        Ok(self
            .store
            .write(|| self.store.set_last_read(&self.client, path, sha256))?)
    }
}

impl Asker {
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(Local) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.app
            .with_store(|store| {
                work(Local {
                    store,
                    caller: self.caller,
                })
            })
            .await
    }

    /// `id` is a store's, or the name of one of the caller's tiers.
    pub(crate) async fn in_store<T: Send + 'static>(
        self,
        id: String,
        work: impl FnOnce(&Local, Tier) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(move |mut memory| match id.parse() {
            Ok(tier) => work(&memory, tier),
            Err(_) => memory
                .enter(wire::number(wire::STORE, &id))
                .and_then(|()| work(&memory, Tier::Project)),
        })
        .await
    }

    /// A tool is called by a model, whoever's token it has.
    pub(crate) async fn run_tool<T: Send + 'static>(
        mut self,
        agent: String,
        work: impl FnOnce(&Local, &dyn Reads) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.caller.stamp.agent.get_or_insert(agent);
        let client = serde_json::json!([
            self.caller.stamp.author,
            self.caller.stamp.session,
            self.caller.project
        ])
        .to_string();
        let app = self.app.clone();
        self.run(move |memory| {
            let _turn =
                locked(&app.clients[app.hasher.hash_one(&client) as usize % app.clients.len()]);
            work(
                &memory,
                &StoredReads {
                    store: memory.store,
                    client,
                },
            )
        })
        .await
    }
}
