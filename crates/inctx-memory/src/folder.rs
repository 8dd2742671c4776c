//! Keeps a folder of plain files and the memory in step, both ways.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use inctx_core::internal::{paths, sha256};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::proposal::Status;
use crate::transfer::reported;
use crate::{Base, Edit, Error, MAX_NOTE_BYTES, Memory, Note, NotePath, Outcome, Report, Result, Tier, VersionFilter};

const STATE_FILE: &str = ".inctx-sync.json";
/// As files, notes with these names would be loaded as instructions.
const LIVE_NAMES: [&str; 6] =
    ["AGENTS.md", "AGENTS.local.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"];

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// A hash that stands for the store, the project and the caller.
    memory: String,
    /// By path, the hash that the file and the note last shared.
    shared: BTreeMap<String, String>,
    /// By path, the time of that version, which still finds it after a redaction has changed its hash and path.
    #[serde(default)]
    times: BTreeMap<String, i64>,
    /// By path, the hash of a file that went to review, or nothing for its removal.
    proposed: BTreeMap<String, Option<String>>,
}

struct Sync<'a> {
    memory: &'a dyn Memory,
    top: &'a Path,
    state: State,
}

/// The names of the plain files below `top`, without hidden ones and editors' backups.
pub(crate) fn files(top: &Path) -> Result<Vec<String>> {
    let entries =
        ignore::WalkBuilder::new(top).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    let entries = entries.collect::<std::result::Result<Vec<_>, _>>().map_err(|cause| Error::file(top, cause))?;
    let files = entries.iter().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    Ok(files.filter_map(|entry| paths::relative(top, entry.path())).filter(|name| !name.ends_with('~')).collect())
}

/// Up to just past the limit, so that a longer text is refused as one.
pub fn text_of(input: impl Read) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    input.take(MAX_NOTE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_NOTE_BYTES {
        return Err(std::io::Error::other("it is over 102,400 bytes; split it"));
    }
    String::from_utf8(bytes).map_err(|_| std::io::Error::other("it is not UTF-8; save it as that"))
}

pub(crate) fn read(path: &Path) -> Result<String> {
    File::open(path).and_then(text_of).map_err(|cause| Error::file(path, cause))
}

impl Sync<'_> {
    /// Only if the file still holds `old`, since someone may be editing it.
    fn put(&mut self, name: &str, old: Option<&str>, note: Option<&Note>) -> Result<()> {
        let file = self.top.join(name);
        if file.exists().then(|| read(&file)).transpose()?.as_deref() != old {
            return Err(Error::file(&file, "it changed during the sync; run it again"));
        }
        match note {
            _ if old == note.map(|note| &*note.text) => Ok(()),
            Some(note) => inctx_edit::write_file(&file, note.text.as_bytes()),
            None => fs::remove_file(&file),
        }
        .map_err(|cause| Error::file(&file, cause))?;
        let path = format!("/{}", name.nfc());
        self.state.proposed.remove(&path);
        self.state.shared.remove(&path);
        self.state.times.remove(&path);
        self.state.times.extend(note.map(|note| (path.clone(), note.updated)));
        self.state.shared.extend(note.map(|note| (path, note.sha256.clone())));
        Ok(())
    }

    /// The file gets the store's text, and its own goes beside it, in the folder and in the store.
    fn keep_both(&mut self, path: &NotePath, name: &str, text: &str) -> Result<Report> {
        let aside: NotePath =
            format!("{}.conflict-{:.8}.md", path.as_str().trim_end_matches(".md"), sha256(text.as_bytes())).parse()?;
        let file = self.top.join(&aside.as_str()[1..]);
        inctx_edit::write_file(&file, text.as_bytes()).map_err(|cause| Error::file(&file, cause))?;
        self.put(name, Some(text), self.memory.get(path)?.as_ref())?;
        self.one(&aside, &aside.as_str()[1..])?;
        Ok(Report::new(path, "conflict").because(format!("both changed; the folder's text is now {aside}")))
    }

    /// The file gets the store's text, and its own goes into a hidden file, which no sync sends.
    fn set_aside(&mut self, path: &NotePath, name: &str, text: &str, why: &str) -> Result<Report> {
        let file = self.top.join(name).with_file_name(format!(
            ".{}.{:.8}",
            paths::name(Path::new(name)),
            sha256(text.as_bytes())
        ));
        inctx_edit::write_file(&file, text.as_bytes()).map_err(|cause| Error::file(&file, cause))?;
        self.put(name, Some(text), self.memory.get(path)?.as_ref())?;
        Ok(Report::new(path, "conflict").because(format!("{why}; the folder's text is now {}", file.display())))
    }

    /// The hash that both last shared, and whether a redaction has taken that version since. A store that never had it
    /// is a new one, and what it lacks was not removed.
    fn base(&self, path: &NotePath) -> Result<(Option<String>, bool)> {
        let Some(hash) = self.state.shared.get(path.as_str()).cloned() else { return Ok((None, false)) };
        let filter = VersionFilter { sha256: Some(hash.clone()), limit: Some(1), ..VersionFilter::default() };
        let is_known = !self.memory.versions(path.tier, None, &filter)?.is_empty();
        let time = self.state.times.get(path.as_str()).copied();
        let filter = VersionFilter { from: time, until: time, ..VersionFilter::default() };
        let is_redacted = self.memory.versions(path.tier, time.is_none().then_some(path), &filter)?.iter().any(|one| {
            one.redacted.is_some() && (one.sha256.as_ref(), one.path.as_deref()) != (Some(&hash), Some(path.as_str()))
        });
        Ok(((is_known || is_redacted || path.tier == Tier::Agent).then_some(hash), is_redacted))
    }

    fn waits(&self, path: &NotePath) -> Result<bool> {
        Ok(self
            .memory
            .proposals(path.tier)?
            .iter()
            .any(|one| one.status == Status::Pending && one.draft.path == path.as_str()))
    }

    fn one(&mut self, path: &NotePath, name: &str) -> Result<Report> {
        let file = self.top.join(name);
        if file.ancestors().take_while(|above| *above != self.top).any(Path::is_symlink) {
            return Err(Error::file(&file, "it is behind a link"));
        }
        let (text, note) = (file.exists().then(|| read(&file)).transpose()?, self.memory.get(path)?);
        let (here, there) =
            (text.as_ref().map(|text| sha256(text.as_bytes())), note.as_ref().map(|note| note.sha256.clone()));
        let ((shared, is_redacted), is_proposed) =
            (self.base(path)?, self.state.proposed.get(path.as_str()) == Some(&here));
        let (edit, base) = match (&text, shared.clone().filter(|_| there.is_some())) {
            _ if here == there => {
                return self.put(name, text.as_deref(), note.as_ref()).map(|()| Report::new(path, "unchanged"));
            }
            // An edit outweighs a removal.
            _ if here == shared || (here.is_none() && there != shared) => {
                return self
                    .put(name, text.as_deref(), note.as_ref())
                    .map(|()| Report::new(path, if note.is_some() { "pulled" } else { "removed-here" }));
            }
            _ if is_proposed && self.waits(path)? => return Ok(Report::new(path, "proposed")),
            (Some(text), _) if is_proposed => {
                return self.set_aside(path, name, text, "its proposal was rejected or edited");
            }
            (None, _) if is_proposed => {
                return self.put(name, None, note.as_ref()).map(|()| Report::new(path, "pulled"));
            }
            (Some(text), _) if is_redacted => {
                return self.set_aside(path, name, text, "it was edited from a text that is now redacted");
            }
            (Some(text), shared) => (Edit::Write(text.clone()), shared.map_or(Base::Absent, Base::Merge)),
            (None, shared) => (Edit::Remove, shared.map_or(Base::Absent, Base::Hash)),
        };
        match (self.memory.change(path, edit, base), &text) {
            (Ok(Outcome::Written(note)), _) => self
                .put(name, text.as_deref(), Some(&note))
                .map(|()| Report::new(path, if Some(note.sha256) == here { "pushed" } else { "merged" })),
            (Ok(Outcome::Removed), _) => self.put(name, None, None).map(|()| Report::new(path, "removed-there")),
            (Ok(Outcome::Proposed(_)), _) => {
                self.state.proposed.insert(path.to_string(), here);
                Ok(Report::new(path, "proposed"))
            }
            (Err(Error::Stale { .. }), Some(text)) => self.keep_both(path, name, text),
            (Err(error), _) => Err(error),
        }
    }

    fn all(&mut self) -> Result<Vec<Report>> {
        let (tiers, mut reports) = (self.memory.tiers()?, Vec::new());
        let stored: BTreeMap<_, _> =
            self.memory.under("/", false)?.into_iter().map(|note| (note.path, note.sha256)).collect();
        let on_disk: BTreeMap<_, _> =
            files(self.top)?.into_iter().map(|name| (format!("/{}", name.nfc()), name)).collect();
        for whole in
            stored.keys().chain(on_disk.keys()).chain(self.state.shared.keys()).cloned().collect::<BTreeSet<_>>()
        {
            let name = on_disk.get(&whole).map_or(&whole[1..], String::as_str);
            let here = on_disk
                .get(&whole)
                .and_then(|name| read(&self.top.join(name)).ok())
                .map(|text| sha256(text.as_bytes()));
            if here.is_some() && here.as_ref() == stored.get(&whole) && here.as_ref() == self.state.shared.get(&whole) {
                continue;
            }
            let is_live = LIVE_NAMES.iter().any(|live| live.eq_ignore_ascii_case(paths::name(Path::new(name))));
            reports.push(match whole.parse::<NotePath>() {
                Ok(_) if is_live || whole.contains("/.") || whole.contains(':') || whole.ends_with('~') => {
                    Report::new(&whole, "skipped").because("a file must not have that name")
                }
                Ok(path) if !tiers.contains(&path.tier) => {
                    Report::new(&whole, "skipped").because("you may not read that tier")
                }
                path => reported(&whole, path.and_then(|path| self.one(&path, name)))?,
            });
        }
        reports.retain(|report| report.action != "unchanged");
        Ok(reports)
    }
}

/// The folder holds one for each tier. `identity` tells this store and project from any other.
pub fn sync(memory: &dyn Memory, top: &Path, identity: &str) -> Result<Vec<Report>> {
    let (file, identity) = (top.join(STATE_FILE), sha256((memory.caller()? + identity).as_bytes()));
    let turn = fs::create_dir_all(top)
        .and_then(|()| File::options().append(true).create(true).open(top.join(".inctx-sync.lock")));
    let _turn = turn.and_then(|turn| turn.lock().map(|()| turn)).map_err(|cause| Error::file(top, cause))?;
    let state = match fs::read(&file) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
            State { memory: identity.clone(), ..State::default() }
        }
        bytes => {
            bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(|cause| Error::file(&file, cause))?
        }
    };
    if state.memory != identity {
        return Err(Error::file(
            top,
            format!("it is in step with another store, project or user; use another folder, or remove {STATE_FILE}"),
        ));
    }
    let mut sync = Sync { memory, top, state };
    let reports = sync.all();
    inctx_edit::write_file(&file, serde_json::json!(sync.state).to_string().as_bytes())
        .map_err(|cause| Error::file(&file, cause))?;
    reports
}
