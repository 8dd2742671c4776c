//! A scratch store, a server in front of it, and the callers who use them.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use inctx_client::Remote;
use inctx_memory::access::{Caller, Grant, Role};
use inctx_memory::{
    Base, ChangeOutcome, Edit, Local, Memory, Note, NotePath, Report, ReportAction, Stamp, Store,
    tokens,
};
use inctx_server::Server;
use tempfile::TempDir;

const PROJECT: &str = "shop";

/// Makes a test of each function for each store, and for a server in front of each.
macro_rules! on_each_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::support::Team;
            #[test]
            fn sqlite() { super::$test(&Team::sqlite()) }
            #[test]
            fn sqlite_server() { super::$test(&Team::sqlite().served()) }
            #[test]
            #[ignore = "needs PostgreSQL; .ci/postgres runs it"]
            fn postgres() { super::$test(&Team::postgres("INCTX_TEST_POSTGRES")) }
            #[test]
            #[ignore = "needs PostgreSQL; .ci/postgres runs it"]
            fn postgres_server() { super::$test(&Team::postgres("INCTX_TEST_POSTGRES").served()) }
            #[test]
            #[ignore = "needs PgBouncer; .ci/postgres runs it"]
            fn postgres_pooled() { super::$test(&Team::postgres("INCTX_TEST_POOLER")) }
            #[test]
            #[ignore = "needs PgBouncer; .ci/postgres runs it"]
            fn postgres_pooled_server() { super::$test(&Team::postgres("INCTX_TEST_POOLER").served()) }
        }
    )*};
}
pub(crate) use on_each_store;

struct RunningServer {
    url: String,
    should_stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        self.should_stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.join().unwrap();
        }
    }
}

pub(crate) struct Team {
    server: Option<RunningServer>,
    store: Store,
    location: String,
    pub folder: TempDir,
}

impl Team {
    fn at(location: String, folder: TempDir) -> Self {
        Self {
            server: None,
            store: Store::open(&location).unwrap(),
            location,
            folder,
        }
    }

    pub(crate) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::at(
            folder.path().join("memory.db").display().to_string(),
            folder,
        )
    }

    /// Creates a database on the server whose address is in the environment variable.
    pub(crate) fn postgres(variable: &str) -> Self {
        let address = std::env::var(variable).unwrap();
        let name = format!("contract_{:.16}", tokens::random().unwrap());
        let without_options = address.split('?').next().unwrap();
        let mut client = postgres::Client::connect(without_options, postgres::NoTls).unwrap();
        client
            .batch_execute(&format!("CREATE DATABASE {name}"))
            .unwrap();
        Self::at(
            address.replace("/postgres?", &format!("/{name}?")),
            tempfile::tempdir().unwrap(),
        )
    }

    pub(crate) fn served(mut self) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server {
            store: self.location.clone(),
            hosts: Vec::new(),
            log: Box::new(|_| {}),
        };
        let should_stop = Arc::new(AtomicBool::new(false));
        let flag = should_stop.clone();
        let thread = std::thread::spawn(move || {
            server
                .run(listener, || flag.load(Ordering::Relaxed))
                .unwrap()
        });
        self.server = Some(RunningServer {
            url,
            should_stop,
            thread: Some(thread),
        });
        self
    }

    /// Returns the memory as the person `ann` sees it. On a server it ends the token of her previous memory.
    pub(crate) fn ann(&self, role: Role, stamp: Stamp) -> Box<dyn Memory + '_> {
        let grant = Grant {
            role,
            ..Grant::everything("ann".into())
        };
        let stamp = Stamp {
            author: "ann".into(),
            ..stamp
        };
        let project = Some(PROJECT.to_owned());
        let Some(server) = &self.server else {
            return Box::new(Local {
                store: &self.store,
                caller: Caller {
                    grant,
                    stamp,
                    project,
                },
            });
        };
        tokens::revoke(&self.store, "ann").ok();
        let token = tokens::add(&self.store, "ann", &grant).unwrap();
        Box::new(Remote::new(&server.url, token, project, stamp).unwrap())
    }

    pub(crate) fn admin(&self) -> Box<dyn Memory + '_> {
        self.ann(Role::Admin, Stamp::default())
    }
}

pub(crate) fn path(text: &str) -> NotePath {
    text.parse().unwrap()
}

/// Writes over whatever is at `name`.
pub(crate) fn write(memory: &dyn Memory, name: &str, text: &str) -> Note {
    match memory
        .change(&path(name), Edit::Write(text.into()), Base::Any)
        .unwrap()
    {
        ChangeOutcome::Written(note) => note,
        other => panic!("{name}: {other:?}"),
    }
}

pub(crate) fn remove(memory: &dyn Memory, name: &str) {
    let outcome = memory.change(&path(name), Edit::Remove, Base::Any).unwrap();
    assert_eq!(outcome, ChangeOutcome::Removed);
}

pub(crate) fn move_to(name: &str) -> Edit {
    Edit::Move {
        to: path(name),
        text: None,
    }
}

pub(crate) fn text(memory: &dyn Memory, name: &str) -> String {
    memory.read(&path(name)).unwrap().text
}

pub(crate) fn actions(reports: Vec<Report>) -> Vec<ReportAction> {
    reports.into_iter().map(|report| report.action).collect()
}
