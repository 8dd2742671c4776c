//! Makes the shared sources reach each harness, by the smallest bridges that its model says will work.

mod adopt;
mod obstacle;
mod plan;
mod pointer;
mod reach;
mod search;
mod team;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use inctx_edit::{Change, Checkout, Conflict, Draft, Error, Lock, find_block};
use inctx_files::World;
use inctx_files::layout::{FoundKind, STANDARD};
use inctx_harness::Selected;
use inctx_harness::bridge::MARK;
use inctx_harness::config::Config;
use inctx_harness::inventory::Inventory;

pub use plan::{BridgeKind, Purpose};
pub use reach::{Missing, Repeat};

use obstacle::Ground;
use view::Stage;

#[derive(Default)]
pub struct Request {
    pub harnesses: Vec<Selected>,
    pub copy: bool,
    pub adopt: bool,
    /// Whether `harnesses` go into `inctx.toml` even if none of them needs a bridge.
    pub record: bool,
    /// Whether the bridges are for the home folder's files. The draft's working folder must then be one with no project.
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
    /// The changes are in the order that they must be written.
    pub changes: Vec<Change>,
    pub lock: PathBuf,
    /// The changed paths that are inctx's own records, and no bridges.
    pub records: Vec<PathBuf>,
    /// Whether a change matters to `--check`. A fresh clone lacks the bridges that git ignores, which is no fault.
    pub is_out_of_date: bool,
    pub is_user: bool,
    pub purposes: BTreeMap<PathBuf, Purpose>,
    pub conflicts: Vec<Conflict>,
    /// Each pair is a file's old path and its new one.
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
    Lock::of_sync(
        draft,
        if is_user { &world.home } else { world.root() },
        is_user,
    )
}

/// What would bring the draft's bridges up to date. Nothing is written.
pub fn plan(draft: Draft, request: &Request) -> Result<Report, Error> {
    let checkout = if request.user {
        Checkout::default()
    } else {
        Checkout::read(draft.world().root())
    };
    let mut draft = checkout.with_links(draft);
    let mut lock = read_lock(&draft, request.user)?;
    let config = Config::read(&draft.world());
    // To pass over a misspelt name would take that harness's bridges away.
    if !request.user
        && let Some((path, cause)) = config.path.zip(config.mistake_in_harnesses)
    {
        return Err(Error::Unusable { path, cause });
    }
    let was_synced_here = draft.node(&lock.local_path()).is_some();
    if !request.user {
        claim_unrecorded(&draft, &mut lock);
    }
    let adopted = if request.adopt {
        adopt::run(&mut draft, &mut lock, &checkout)
    } else {
        adopt::Adopted::default()
    };
    let mut report = Report {
        lock: lock.path().to_owned(),
        is_user: request.user,
        adopted: adopted.moves,
        left: adopted.left,
        ..Report::default()
    };

    let ground = ground(&draft, &mut lock, &checkout, request);
    let inventory = if request.user {
        Inventory::of_user(&ground.world)
    } else {
        Inventory::of_project(&ground.world)
    };
    report
        .notes
        .extend(fixtures_note(&ground.world, &inventory));
    let team = team::Choice::new(
        &draft.world(),
        request,
        &inventory,
        lock.harnesses(),
        adopted.owners,
    );
    report.harnesses.clone_from(&team.harnesses);
    *lock.harnesses() = report.harnesses.iter().map(Selected::label).collect();

    let stage = Stage::new(ground, inventory, request.user);
    let ground = &stage.ground;
    let mut plan = search::best_plan(&stage, &lock, &report.harnesses);
    if !request.user
        && (team.is_listed || request.record || !plan.is_empty() || !report.adopted.is_empty())
    {
        report.notes.extend(team.record(&ground.world, &mut plan));
    }
    report.conflicts = lock.reconcile(&mut draft, &plan.wanted(ground));
    if ground.copies && !*lock.copies() && (request.copy || plan.has_links()) {
        *lock.copies() = true;
        if !request.copy {
            report.notes.push(
                "Links are off here, so from now on the whole team gets copies in their place."
                    .into(),
            );
        }
    }
    let has_lock_changed = write_lock(&lock, &mut draft, ground, request.user)?;

    let mut after = draft.world();
    lock.mark(&draft, &mut after);
    for selected in &report.harnesses {
        let view = stage.view(&after, selected);
        report
            .missing
            .extend(reach::missing(&stage, &after, selected, &view));
        if reach::needs_hook(selected, &view.root) {
            report.need_hook.push(selected.harness.name);
        }
        report.repeats.extend(reach::repeats(
            selected,
            &stage.root_survey(&ground.world, selected),
            &view.root,
        ));
    }
    report.set_changes(&draft, &lock);
    let mut local = Vec::new();
    let mut is_out_of_date = has_lock_changed;
    for change in report
        .changes
        .iter()
        .filter(|change| !lock.is_record(&change.path))
    {
        let is_local = !request.user && ground.is_local(&change.path);
        is_out_of_date |= !is_local || was_synced_here;
        if is_local && change.after.is_some() {
            local.push(change.path.as_path());
        }
    }
    report.notes.extend(local_note(&after, &local));
    report.is_out_of_date = is_out_of_date;
    report.notes.extend(plan.caveats(&report.changes));
    report.purposes = plan.purposes(ground);
    report.notes.extend(team.remarks);
    report.notes.extend(
        ground
            .world
            .diagnostics
            .notes()
            .into_iter()
            .filter(|note| note.path.is_none())
            .map(|note| note.message),
    );
    Ok(report)
}

impl Report {
    fn set_changes(&mut self, draft: &Draft, lock: &Lock) {
        self.changes = draft.changes();
        self.records = self
            .changes
            .iter()
            .map(|change| change.path.clone())
            .filter(|path| lock.is_record(path))
            .collect();
    }
}

/// Claims the files with inctx's mark that the lock has lost, as it does when one side of a merge is taken whole.
fn claim_unrecorded(draft: &Draft, lock: &mut Lock) {
    let world = draft.world();
    let mut candidates = Vec::new();
    for found in Inventory::of_project(&world).found {
        if found.kind == FoundKind::File {
            candidates.push(found.path.with_file_name("AGENTS.override.md"));
        }
        candidates.push(found.path);
    }
    for path in candidates {
        if draft.locate(&path) != path {
            continue;
        }
        let Some(text) = draft.text(&path) else {
            continue;
        };
        let is_marked = text.lines().any(|line| line.starts_with(MARK))
            || find_block(&text)
                .is_some_and(|block| block.start == 0 || text[..block.start].ends_with('\n'));
        // A project that was copied in with its own lock has its own bridges, and a source may quote the mark.
        let mut folders = path
            .ancestors()
            .take_while(|folder| *folder != world.root());
        let is_anothers = folders.any(|folder| world.is_file(&folder.join(".agents/inctx.lock")));
        if is_marked && !is_anothers && !STANDARD.holds(&path) {
            lock.claim(draft, &path);
        }
    }
}

fn ground<'a>(
    draft: &Draft,
    lock: &mut Lock,
    checkout: &'a Checkout,
    request: &Request,
) -> Ground<'a> {
    let mut bare = lock.without_own(draft);
    // A person's override gets no bridge. One that inctx began keeps its part when a person adds to it, or else their
    // few words would hide `AGENTS.md`.
    for path in lock
        .blocks()
        .filter(|path| path.ends_with("AGENTS.override.md"))
    {
        bare.put(&path, None);
    }
    Ground {
        world: bare.world(),
        bare,
        copies: *lock.copies() || request.copy || checkout.lacks_links(),
        lock: lock.emptied(),
        checkout,
    }
}

/// Returns whether the lock that teammates share now says something else.
fn write_lock(
    lock: &Lock,
    draft: &mut Draft,
    ground: &Ground,
    is_user: bool,
) -> Result<bool, Error> {
    if is_user {
        let before = draft.node(lock.path());
        lock.write(draft)?;
        return Ok(draft.node(lock.path()) != before);
    }
    let is_committed = !ground.is_local(lock.path());
    lock.write_shared(draft, |path| is_committed && ground.is_local(path))
}

/// What would take back all that was written and moved.
pub fn undo(draft: Draft, is_user: bool) -> Result<Report, Error> {
    let checkout = if is_user {
        Checkout::default()
    } else {
        Checkout::read(draft.world().root())
    };
    let mut draft = checkout.with_links(draft);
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
    let left = lock
        .take_back_moves(&mut draft)
        .into_iter()
        .map(left)
        .collect();
    if conflicts.is_empty() {
        lock.harnesses().clear();
    }
    let ground = ground(&draft, &mut lock, &checkout, &Request::default());
    write_lock(&lock, &mut draft, &ground, is_user)?;
    let mut report = Report {
        lock: lock.path().to_owned(),
        conflicts,
        left,
        ..Report::default()
    };
    report.set_changes(&draft, &lock);
    Ok(report)
}

/// Names the first path, and counts the rest.
fn first_and_more(world: &World, paths: &[impl AsRef<Path>]) -> Option<String> {
    let first = world.show(paths.first()?.as_ref());
    Some(if paths.len() > 1 {
        format!("{first} and {} more", paths.len() - 1)
    } else {
        first
    })
}

fn local_note(world: &World, local: &[&Path]) -> Option<String> {
    Some(format!(
        "Git ignores {}, so each teammate must run `inctx sync` too.",
        first_and_more(world, local)?
    ))
}

fn fixtures_note(world: &World, inventory: &Inventory) -> Option<String> {
    Some(format!(
        "The instruction files in {} are taken as fixtures or templates, and get no bridge. `fixtures` in inctx.toml \
         can say otherwise.",
        first_and_more(world, &inventory.fixture_folders)?
    ))
}
