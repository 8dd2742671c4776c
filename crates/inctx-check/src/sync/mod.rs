//! Makes the shared sources reach each harness, by the smallest bridges that its model says will work.

mod adopt;
mod plan;
mod reach;
mod search;
mod team;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use inctx_core::internal::World;
use inctx_edit::{Change, Conflict, Draft, Error, Lock};
use inctx_harness::Selected;
use inctx_harness::config::Config;
use inctx_harness::inventory::{Inventory, is_ignored};

pub use plan::Purpose;
pub use reach::{Missing, Repeat};

use plan::Plan;
use view::Stage;

#[derive(Default)]
pub struct Request {
    pub harnesses: Vec<Selected>,
    pub copy: bool,
    pub adopt: bool,
    /// Whether `harnesses` go into `inctx.toml` even if none of them needs a bridge.
    pub record: bool,
    /// For the home folder's files. The draft's working folder must then be one with no project.
    pub user: bool,
}

/// A person's file that stays where it is.
pub struct Left {
    pub path: PathBuf,
    pub why: String,
}

#[derive(Default)]
pub struct Report {
    pub harnesses: Vec<Selected>,
    /// In the order that they must be written.
    pub changes: Vec<Change>,
    pub lock: PathBuf,
    pub is_user: bool,
    pub purposes: BTreeMap<PathBuf, Purpose>,
    pub conflicts: Vec<Conflict>,
    /// From where to where.
    pub adopted: Vec<(PathBuf, PathBuf)>,
    pub left: Vec<Left>,
    pub missing: Vec<Missing>,
    pub repeats: Vec<Repeat>,
    /// The harnesses on which only the hook brings a nested or scoped rule before a write.
    pub need_hook: Vec<&'static str>,
    pub notes: Vec<String>,
}

fn read_lock(draft: &Draft, is_user: bool) -> Result<Lock, Error> {
    let world = draft.world();
    Lock::of_sync(draft, if is_user { &world.home } else { world.root() }, is_user)
}

/// What would bring the draft's bridges up to date. Nothing is written.
pub fn plan(mut draft: Draft, request: &Request) -> Result<Report, Error> {
    let mut lock = read_lock(&draft, request.user)?;
    let config = Config::read(&draft.world());
    // To pass over a misspelt name would take that harness's bridges away.
    if let Some((path, cause)) = config.path.zip(config.mistake_in_harnesses).filter(|_| !request.user) {
        return Err(Error::Unusable { path, cause });
    }
    let mut report = Report { lock: lock.path().to_owned(), is_user: request.user, ..Report::default() };
    let adopters = if request.adopt { adopt::run(&mut draft, &mut lock, &mut report) } else { Vec::new() };
    // On Windows a link needs rights that most users lack.
    *lock.copies() |= request.copy || cfg!(windows);

    let mut bare = lock.without_own(&draft);
    // A person's override gets no bridge. One that inctx began keeps its part when a person adds to it, or else their
    // few words would hide `AGENTS.md`.
    lock.blocks().filter(|path| path.ends_with("AGENTS.override.md")).for_each(|path| bare.put(&path, None));
    let world = bare.world();
    let inventory = if request.user { Inventory::of_user(&world) } else { Inventory::of_project(&world) };
    let team = team::Choice::new(&draft.world(), request, &inventory, lock.harnesses(), adopters);
    report.harnesses.clone_from(&team.harnesses);
    *lock.harnesses() = report.harnesses.iter().map(Selected::label).collect();

    let stage = Stage::new(bare, &lock, inventory, request.user);
    let mut plan = Plan::new(*lock.copies());
    for selected in &report.harnesses {
        plan = search::bridged(&stage, &lock, selected, plan);
    }
    if !request.user && (team.is_listed || request.record || !plan.is_empty() || !report.adopted.is_empty()) {
        report.notes.extend(team.record(&world, &mut plan));
    }
    report.conflicts = lock.reconcile(&mut draft, &plan.wanted(&world));
    lock.write(&mut draft)?;

    let after = draft.world();
    lock.mark(&draft, &after);
    for selected in &report.harnesses {
        let view = stage.view(&after, selected);
        report.missing.extend(reach::missing(&stage, &after, selected, &view));
        report.need_hook.extend(reach::needs_hook(selected, &view.root).then_some(selected.harness.name));
        report.repeats.extend(reach::repeats(selected, &stage.root_survey(&world, selected), &view.root));
    }
    report.changes = draft.changes();
    report.notes.extend(plan.caveats(&report.changes));
    report.purposes = plan.purposes();
    if !request.user {
        report.notes.extend(ignored_note(&after, &report.changes));
    }
    report.notes.extend(team.remarks);
    report.notes.extend(world.notes().into_iter().filter(|note| note.path.is_none()).map(|note| note.message));
    Ok(report)
}

/// What would take back all that was written and moved.
pub fn undo(mut draft: Draft, is_user: bool) -> Result<Report, Error> {
    let mut lock = read_lock(&draft, is_user)?;
    let conflicts = lock.reconcile(&mut draft, &BTreeMap::new());
    let world = draft.world();
    let left = |(from, path): (PathBuf, PathBuf)| {
        let why = format!(
            "It keeps the text of {0}, since one of the two changed after the move. A harness that reads only {0} now \
             lacks it: move the text back by hand, or run `inctx sync`.",
            world.show(&from)
        );
        Left { path, why }
    };
    let left = lock.take_back_moves(&mut draft).into_iter().map(left).collect();
    if conflicts.is_empty() {
        lock.harnesses().clear();
    }
    lock.write(&mut draft)?;
    Ok(Report { changes: draft.changes(), lock: lock.path().to_owned(), conflicts, left, ..Report::default() })
}

fn ignored_note(world: &World, changes: &[Change]) -> Option<String> {
    let written = changes.iter().filter(|change| change.after.is_some()).map(|change| &*change.path);
    let ignored: Vec<&Path> = written.filter(|path| is_ignored(world, path)).collect();
    let others = if ignored.len() > 1 { format!(" and {} more", ignored.len() - 1) } else { String::new() };
    Some(format!("Git ignores {}{others}, so each teammate must run `inctx sync` too.", world.show(ignored.first()?)))
}
