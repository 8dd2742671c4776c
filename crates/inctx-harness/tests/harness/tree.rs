//! A case, laid out in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::Step;
use inctx_files::{OsHost, World};
use inctx_harness::HARNESSES;
use inctx_harness::case::Case;
use tempfile::TempDir;

pub(crate) struct Tree {
    pub case: Case,
    pub root: PathBuf,
    _folder: TempDir,
}

pub(crate) fn cases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cases")
}

/// Returns the sorted names of the files in `cases` that have this ending, without it.
pub(crate) fn names_in_cases(ending: &str) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(cases_folder()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        names.extend(name.strip_suffix(ending).map(str::to_owned));
    }
    names.sort();
    names
}

impl Tree {
    pub(crate) fn of_case(name: &str) -> Self {
        let text = fs::read_to_string(cases_folder().join(format!("{name}.toml"))).unwrap();
        let case = Case::parse(&text).unwrap();
        // Paths count against some budgets, so the folder's name is as long as it was for the recording.
        let folder = tempfile::Builder::new()
            .prefix("case-")
            .rand_bytes(8)
            .tempdir()
            .unwrap();
        let root = folder.path().canonicalize().unwrap();
        case.lay_out(&root).unwrap();
        Self {
            case,
            root,
            _folder: folder,
        }
    }

    pub(crate) fn host(&self) -> OsHost {
        let mut variables = self.case.variables_in(&self.root);
        for harness in HARNESSES {
            if let Some(name) = harness.conventions.trust_variable {
                variables.push((name.into(), "true".into()));
            }
        }
        OsHost::new(self.root.join(&self.case.cwd), self.root.join("home"))
            .with_system_root(&self.root)
            .with_variables(variables)
    }

    pub(crate) fn world(&self) -> World {
        World::new(Arc::new(self.host()))
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        let steps = self.case.steps_in(&self.root);
        steps
            .iter()
            .map(|step| Step::parse(step, &self.root).unwrap())
            .collect()
    }
}
