//! `probe` passes on only the variables that a harness's description lists, so its model must read no other.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use inctx_files::{FileKind, Host, Metadata, OsHost, World};
use inctx_harness::Selected;
use inctx_harness::inventory::Inventory;
use inctx_harness::survey::Survey;

use crate::tree::{Tree, names_in_cases};

struct Watched {
    host: OsHost,
    asked: Mutex<BTreeSet<String>>,
}

impl Host for Watched {
    fn working_folder(&self) -> &Path {
        self.host.working_folder()
    }

    fn home(&self) -> &Path {
        self.host.home()
    }

    fn system_root(&self) -> &Path {
        self.host.system_root()
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.asked.lock().unwrap().insert(name.to_owned());
        self.host.variable(name)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.host.metadata(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.host.resolve(path)
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.host.read(path, limit)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        self.host.list(folder)
    }
}

#[test]
fn a_model_reads_only_the_variables_that_its_harness_lists() {
    for case in names_in_cases(".toml")
        .iter()
        .filter(|name| name.starts_with("mixed-"))
    {
        let tree = Tree::of_case(case);
        for label in &tree.case.harnesses {
            let selected: Selected = label.parse().unwrap();
            let watched = Arc::new(Watched {
                host: tree.host(),
                asked: Mutex::default(),
            });
            Survey::of(
                &World::new(watched.clone()),
                &selected,
                &Inventory::default(),
            );

            let conventions = &selected.harness.conventions;
            let asked = watched.asked.lock().unwrap();
            assert!(!asked.is_empty(), "{label} read no variable");
            for name in asked.iter().map(String::as_str) {
                let is_listed = conventions.variables.contains(&name)
                    || conventions.trust_variable == Some(name);
                assert!(is_listed, "{label} reads {name}");
            }
        }
    }
}
