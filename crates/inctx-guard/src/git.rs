//! A repository's files as a commit or the index has them. Git itself is not run, since it runs configured programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;
use gix::index::entry::{Flags, Mode};
use inctx_files::{Document, MAX_FILE_BYTES, paths};

use crate::scan::Error;
use crate::set::{Guards, base_of};

pub(crate) struct Git {
    repository: gix::Repository,
    root: PathBuf,
}

/// By absolute path, each file's blob and whether it is a link.
pub(crate) type Files = BTreeMap<PathBuf, (ObjectId, bool)>;

fn failed(cause: impl ToString) -> Error {
    Error::Git(cause.to_string())
}

impl Git {
    pub(crate) fn open(root: &Path) -> Result<Self, Error> {
        let repository = gix::open_opts(root, gix::open::Options::isolated()).map_err(failed)?;
        Ok(Self {
            repository,
            root: root.to_owned(),
        })
    }

    pub(crate) fn commit(&self, name: &str) -> Result<ObjectId, Error> {
        let commit = self
            .repository
            .rev_parse_single(name)
            .ok()
            .and_then(|id| id.object().ok()?.peel_to_commit().ok());
        commit
            .map(|commit| commit.id)
            .ok_or_else(|| Error::Revision(name.to_owned()))
    }

    /// Where the present branch left `commit`'s, or else `commit`.
    pub(crate) fn fork_point(&self, commit: ObjectId) -> ObjectId {
        let base = self
            .commit("HEAD")
            .ok()
            .and_then(|head| self.repository.merge_bases_many(head, &[commit]).ok());
        base.and_then(|bases| Some(bases.first()?.detach()))
            .unwrap_or(commit)
    }

    fn listed(&self, index: &gix::index::File) -> Files {
        let files = index
            .entries()
            .iter()
            .filter(|entry| !matches!(entry.mode, Mode::COMMIT | Mode::DIR));
        files
            .map(|entry| {
                (
                    self.root.join(entry.path(index).to_string()),
                    (entry.id, entry.mode == Mode::SYMLINK),
                )
            })
            .collect()
    }

    pub(crate) fn committed(&self, commit: ObjectId) -> Result<Files, Error> {
        let tree = self
            .repository
            .find_commit(commit)
            .map_err(failed)?
            .tree_id()
            .map_err(failed)?;
        Ok(self.listed(&self.repository.index_from_tree(&tree).map_err(failed)?))
    }

    /// `file` is the index that git gives a hook, as for `git commit -a`.
    pub(crate) fn staged(&self, file: Option<PathBuf>) -> Result<Files, Error> {
        let (file, hash) = (
            file.unwrap_or_else(|| self.repository.index_path()),
            self.repository.object_hash(),
        );
        Ok(self.listed(
            &gix::index::File::at_or_default(file, hash, false, Default::default())
                .map_err(failed)?,
        ))
    }

    /// The files that a sparse checkout leaves out.
    pub(crate) fn not_checked_out(&self) -> Result<BTreeSet<PathBuf>, Error> {
        let index = self.repository.index_or_empty().map_err(failed)?;
        let absent = index
            .entries()
            .iter()
            .filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
        Ok(absent
            .map(|entry| self.root.join(entry.path(&index).to_string()))
            .collect())
    }

    /// None for a file that is too large to judge.
    pub(crate) fn bytes(&self, blob: ObjectId) -> Result<Option<Vec<u8>>, Error> {
        if self.repository.find_header(blob).map_err(failed)?.size() > MAX_FILE_BYTES {
            return Ok(None);
        }
        Ok(Some(
            self.repository.find_blob(blob).map_err(failed)?.take_data(),
        ))
    }

    pub(crate) fn id_of(&self, bytes: &[u8]) -> Option<ObjectId> {
        gix::objs::compute_hash(self.repository.object_hash(), gix::objs::Kind::Blob, bytes).ok()
    }

    pub(crate) fn guards(&self, files: &Files) -> Result<Guards, Error> {
        let mut guards = Guards::default();
        for (path, &(mut blob, is_link)) in files {
            let Some(base) = base_of(path).filter(|base| base.starts_with(&self.root)) else {
                continue;
            };
            if is_link {
                let target =
                    String::from_utf8_lossy(&self.bytes(blob)?.unwrap_or_default()).into_owned();
                let Some((linked, false)) = files.get(&paths::resolve(paths::parent(path), target))
                else {
                    continue;
                };
                blob = *linked;
            }
            let bytes = self.bytes(blob)?.unwrap_or_default();
            let size = bytes.len() as u64;
            guards.add(
                &Arc::new(Document::new(path.clone(), path.clone(), bytes, size)),
                base,
            );
        }
        Ok(guards)
    }
}
