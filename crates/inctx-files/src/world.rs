//! The files as one session sees them: the host's, under the changes that its steps imagine.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::{Disk, MAX_FILE_BYTES};
use crate::{Absence, Cause, Diagnostics, Environment, FileKind, Host};
use crate::{Document, paths};

/// What all sessions on one host have in common.
struct Shared {
    disk: Disk,
    imported: RefCell<FxHashSet<PathBuf>>,
    bridges: RefCell<FxHashSet<PathBuf>>,
}

pub struct World {
    shared: Rc<Shared>,
    pub environment: Environment,
    pub diagnostics: Diagnostics,
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// The nearest folder at or above `cwd` that has a `.git`.
    pub git_root: Option<PathBuf>,
    /// Set when the steps name sample files, whose reads are to succeed though they do not exist.
    pub targets_exist: bool,
    /// Set to take the project as trusted by every harness.
    pub is_trusted: bool,
    /// By real path: the new text, or none for a removed file, and how many changes came before.
    changes: BTreeMap<PathBuf, (Option<String>, u64)>,
    generation: u64,
}

/// How [`World::files_under`] searches.
#[derive(Clone, Copy)]
pub struct Walk {
    /// How many folders below the start to enter.
    pub depth: usize,
    pub hidden: bool,
}

impl Walk {
    pub const ALL: Self = Self {
        depth: 64,
        hidden: true,
    };
    pub const VISIBLE: Self = Self {
        depth: 64,
        hidden: false,
    };
    pub const FLAT: Self = Self {
        depth: 0,
        hidden: true,
    };
}

/// Far more than a folder of rules or skills holds; a link to `/` would otherwise be walked for minutes.
const MAX_WALK_ENTRIES: usize = 50_000;

impl World {
    pub fn new(host: Arc<dyn Host>) -> Self {
        let shared = Shared {
            disk: Disk::new(host),
            imported: RefCell::default(),
            bridges: RefCell::default(),
        };
        let cwd = shared.disk.host.working_folder().to_owned();
        Self::at(Rc::new(shared), &cwd)
    }

    fn at(shared: Rc<Shared>, cwd: &Path) -> Self {
        let git_root = cwd
            .ancestors()
            .find(|folder| shared.disk.node(&folder.join(".git")).is_some());
        Self {
            environment: Environment {
                host: Arc::clone(&shared.disk.host),
            },
            home: shared.disk.host.home().to_owned(),
            shared,
            cwd: cwd.to_owned(),
            git_root: git_root.map(Path::to_owned),
            targets_exist: false,
            is_trusted: false,
            changes: BTreeMap::new(),
            generation: 0,
            diagnostics: Diagnostics::default(),
        }
    }

    /// The same host for another session, without this one's changes.
    pub fn fresh(&self) -> Self {
        self.starting_in(&self.cwd)
    }

    /// The same, for a session in another folder. Paths are still shown from the host's working folder.
    pub fn starting_in(&self, folder: &Path) -> Self {
        Self {
            targets_exist: self.targets_exist,
            is_trusted: self.is_trusted,
            diagnostics: self.diagnostics.for_another_session(),
            ..Self::at(Rc::clone(&self.shared), folder)
        }
    }

    pub fn host(&self) -> &dyn Host {
        &*self.shared.disk.host
    }

    /// The repository's root or, outside of one, the working folder.
    pub fn root(&self) -> &Path {
        self.git_root.as_deref().unwrap_or(&self.cwd)
    }

    /// The path that an environment variable holds.
    pub fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.environment
            .variable(name)
            .map(|value| self.expand(&self.cwd, &value))
    }

    /// A path as people write it: absolute, from `~`, or from `base`.
    pub fn expand(&self, base: &Path, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => paths::resolve(&self.home, rest),
            None if path == "~" => self.home.clone(),
            None => paths::resolve(base, path),
        }
    }

    /// A path as it is shown to the user: short where it is in the repository or the home folder.
    pub fn show(&self, path: &Path) -> String {
        let cwd = self.host().working_folder();
        if path.starts_with(self.root()) || path.starts_with(cwd) {
            let shown = paths::route(cwd, path);
            return if shown.is_empty() { ".".into() } else { shown };
        }
        paths::relative(&self.home, path)
            .map_or_else(|| path.display().to_string(), |rest| format!("~/{rest}"))
    }

    /// `path` with links resolved, as far as it exists.
    pub fn real(&self, path: &Path) -> PathBuf {
        let existing = path
            .ancestors()
            .find_map(|start| Some((self.shared.disk.node(start)?, start)));
        match existing.and_then(|(node, start)| Some((node, path.strip_prefix(start).ok()?))) {
            Some((node, rest)) if rest.as_os_str().is_empty() => node.real.clone(),
            Some((node, rest)) => node.real.join(rest),
            None => path.to_owned(),
        }
    }

    /// Whether `path` lies in `folder` once links are resolved.
    pub fn inside(&self, folder: &Path, path: &Path) -> bool {
        self.real(path).starts_with(self.real(folder))
    }

    fn change_at(&self, path: &Path) -> Option<&(Option<String>, u64)> {
        if self.changes.is_empty() {
            None
        } else {
            self.changes.get(&self.real(path))
        }
    }

    fn kind(&self, path: &Path) -> Option<FileKind> {
        if let Some((text, _)) = self.change_at(path) {
            return text.as_ref().map(|_| FileKind::File);
        }
        let on_disk = self.shared.disk.node(path).and_then(|node| node.kind());
        on_disk.or_else(|| self.imagined_in(path).next().map(|_| FileKind::Folder))
    }

    /// The entries of `folder` that exist only through changes.
    fn imagined_in(&self, folder: &Path) -> impl Iterator<Item = OsString> {
        let real = if self.changes.is_empty() {
            PathBuf::new()
        } else {
            self.real(folder)
        };
        let files = self.changes.iter().filter(|(_, (text, _))| text.is_some());
        files.filter_map(move |(path, _)| {
            Some(path.strip_prefix(&real).ok()?.iter().next()?.to_owned())
        })
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.kind(path).is_some()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.kind(path) == Some(FileKind::File)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    pub fn is_link(&self, path: &Path) -> bool {
        self.shared.disk.node(path).is_some_and(|node| node.is_link)
    }

    /// Whether there is anything but a folder at `path`, however broken.
    pub fn holds_file(&self, path: &Path) -> bool {
        self.kind(path)
            .map_or_else(|| self.is_link(path), |kind| kind != FileKind::Folder)
    }

    /// Whether the agent's read of `path` succeeds.
    pub fn can_read(&self, path: &Path) -> bool {
        self.targets_exist || self.is_file(path)
    }

    pub fn size(&self, path: &Path) -> usize {
        match self.change_at(path) {
            Some((text, _)) => text.as_ref().map_or(0, String::len),
            None => self
                .shared
                .disk
                .node(path)
                .and_then(|n| n.target.clone().ok())
                .map_or(0, |m| m.size as usize),
        }
    }

    /// Orders files by when they last changed. Imagined changes come after all real ones.
    pub fn modified(&self, path: &Path) -> (u64, Option<SystemTime>) {
        let on_disk = self
            .shared
            .disk
            .node(path)
            .and_then(|node| node.target.clone().ok());
        (
            self.change_at(path).map_or(0, |change| change.1),
            on_disk.map(|metadata| metadata.modified),
        )
    }

    /// The file at `path`. One that is there but cannot be read is noted and recorded as absent.
    pub fn read(&self, path: &Path) -> Option<Arc<Document>> {
        if let Some((text, _)) = self.change_at(path) {
            let text = text.as_ref()?;
            return Some(Arc::new(Document::new(
                path.into(),
                self.real(path),
                text.clone().into(),
                text.len() as u64,
            )));
        }
        let node = self
            .shared
            .disk
            .node(path)
            .filter(|node| node.kind() != Some(FileKind::Folder))?;
        match self.shared.disk.document(path, &node) {
            Ok(document) => {
                if document.unread_bytes() > 0 {
                    let (size, limit) = (document.size, MAX_FILE_BYTES >> 20);
                    self.diagnostics.fault(
                        path,
                        format!("It has {size} bytes. inctx reads and counts only the first {limit} MiB."),
                    );
                } else if !document.is_utf8() {
                    self.diagnostics.fault(
                        path,
                        "It is not UTF-8, so some or all of it reaches a model garbled. Save it as UTF-8.",
                    );
                } else if document.text.trim_end().contains('\r') && !document.text.contains('\n') {
                    self.diagnostics.fault(
                        path,
                        "Its lines end in a carriage return alone, so it is read as one line. Save it with LF or CRLF.",
                    );
                }
                Some(document)
            }
            Err(problem) => {
                self.diagnostics.absent(
                    Absence::new(path, Cause::Invalid, &problem)
                        .fix("Replace it with a readable file."),
                );
                self.diagnostics.fault(path, problem);
                None
            }
        }
    }

    /// The paths in a folder, sorted by their bytes.
    pub fn list(&self, folder: &Path) -> Vec<PathBuf> {
        if !self.is_folder(folder) {
            return Vec::new();
        }
        let names: BTreeSet<_> = self
            .shared
            .disk
            .list(folder)
            .iter()
            .cloned()
            .chain(self.imagined_in(folder))
            .collect();
        let entries = names.into_iter().map(|name| folder.join(name));
        entries
            .filter(|path| !matches!(self.change_at(path), Some((None, _))))
            .collect()
    }

    /// The files under `folder`, depth first in sorted order, through links but into no folder twice.
    pub fn files_under(&self, folder: &Path, walk: Walk) -> Vec<PathBuf> {
        if !self.is_folder(folder) {
            return Vec::new();
        }
        let (mut files, mut entered) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(folder.to_owned(), 0)];
        while let Some((path, depth)) = pending.pop() {
            if files.len() + entered.len() > MAX_WALK_ENTRIES {
                self.diagnostics.note(
                    folder,
                    format!("It has over {MAX_WALK_ENTRIES} entries. inctx looked no further."),
                );
                break;
            }
            if !self.is_folder(&path) {
                files.push(path);
            } else if depth <= walk.depth && entered.insert(self.real(&path)) {
                let entries = self.list(&path).into_iter().rev().filter(|entry| {
                    let name = paths::name(entry);
                    !matches!(name, ".git" | "node_modules")
                        && (walk.hidden || !name.starts_with('.'))
                });
                pending.extend(entries.map(|entry| (entry, depth + 1)));
            }
        }
        files
    }

    /// Imagines new text at `path`, or with none its removal.
    pub fn change(&mut self, path: &Path, text: Option<String>) {
        self.generation += 1;
        self.changes
            .insert(self.real(path), (text, self.generation));
    }

    /// Goes up with every change, so that what was read need not be read again until it does.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Remembers that an import names this file, which makes it an instruction file whatever it is called.
    pub fn mark_imported(&self, document: &Document) {
        self.shared
            .imported
            .borrow_mut()
            .insert(document.real.clone());
    }

    /// Remembers that these paths hold only what `inctx sync` wrote, which is no one's intent and no sign of use.
    pub fn mark_bridges(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.shared.bridges.borrow_mut().extend(paths);
    }

    /// Whether `path` is a bridge, lies behind one, or is a folder of nothing else.
    pub fn is_bridge(&self, path: &Path) -> bool {
        let bridges = self.shared.bridges.borrow();
        let holds_only_bridges = || {
            let has_one =
                self.is_folder(path) && bridges.iter().any(|bridge| bridge.starts_with(path));
            has_one && self.list(path).iter().all(|entry| self.is_bridge(entry))
        };
        !bridges.is_empty()
            && (path.ancestors().any(|part| bridges.contains(part)) || holds_only_bridges())
    }

    pub fn is_imported(&self, path: &Path) -> bool {
        let imported = self.shared.imported.borrow();
        !imported.is_empty() && imported.contains(&self.real(path))
    }
}

/// What a session has worked out about each folder, kept until a file changes.
pub struct FolderCache<T> {
    generation: u64,
    folders: FxHashMap<OsString, Rc<T>>,
}

impl<T> Default for FolderCache<T> {
    fn default() -> Self {
        Self {
            generation: 0,
            folders: FxHashMap::default(),
        }
    }
}

impl<T> FolderCache<T> {
    pub fn get(&mut self, world: &World, folder: &Path, load: impl FnOnce() -> T) -> Rc<T> {
        if std::mem::replace(&mut self.generation, world.generation) != world.generation {
            self.folders.clear();
        }
        if let Some(known) = self.folders.get(folder.as_os_str()) {
            return Rc::clone(known);
        }
        Rc::clone(self.folders.entry(folder.into()).or_insert(Rc::new(load())))
    }
}
