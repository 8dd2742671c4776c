//! The server's settings, and its pool of connections to the store.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inctx_memory::{Error, Result, Store};
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 16;

pub struct Server {
    /// A SQLite file or a `postgres://` address.
    pub store: String,
    /// The names that the server is reached by, besides `localhost` and its IP addresses.
    pub hosts: Vec<String>,
    pub log: Box<dyn Fn(&str) + Send + Sync>,
}

pub(crate) struct App {
    pub server: Server,
    idle_stores: Mutex<Vec<Store>>,
    permits: Arc<Semaphore>,
    /// Clients share these by the hash of their name, so that the number of locks is bounded.
    client_locks: [Mutex<()>; 64],
    hasher: RandomState,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl App {
    pub(crate) fn new(server: Server) -> Self {
        Self {
            server,
            idle_stores: Mutex::default(),
            permits: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            client_locks: std::array::from_fn(|_| Mutex::new(())),
            hasher: RandomState::new(),
        }
    }

    /// Makes one client's tool calls take turns. Otherwise each would find the note changed by its sibling.
    pub(crate) fn lock_client(&self, client: &str) -> MutexGuard<'_, ()> {
        let at = self.hasher.hash_one(client) as usize % self.client_locks.len();
        locked(&self.client_locks[at])
    }

    /// Does `work` on a thread that may block, with a connection from the pool.
    pub(crate) async fn with_store<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.permits.clone().acquire_owned().await;
        let app = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            // The work goes on if its client hangs up, so the permit is held here.
            let _permit = permit;
            let idle = locked(&app.idle_stores).pop();
            let store = match idle {
                Some(store) => store,
                None => Store::open(&app.server.store)?,
            };
            let result = work(&store);
            // When a database goes away, all connections to it are dead.
            if matches!(result, Err(Error::Store(_))) {
                locked(&app.idle_stores).clear();
            } else {
                locked(&app.idle_stores).push(store);
            }
            result
        });
        task.await
            .unwrap_or_else(|_| Err(Error::Server("it failed".into())))
    }
}
