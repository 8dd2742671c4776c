//! From a line of code to the request that wrote it.

use std::path::Path;

use inctx_files::secrets::redacted;

use crate::report::Audited;

/// How many lines on each side tell two writes of one line apart.
const NEIGHBOURS: usize = 3;

pub struct Origin {
    pub session: Audited,
    /// Indexes into its threads, and that thread's writes.
    pub thread: usize,
    pub write: usize,
}

/// The write that added line `index` of `text`, the file at `name` from the root: of several, the one that added most
/// of its neighbours too, and then the latest.
pub fn find(
    sessions: impl Iterator<Item = Audited>,
    name: &Path,
    text: &str,
    index: usize,
) -> Option<Origin> {
    let lines: Vec<_> = text
        .lines()
        .map(|line| redacted(line.trim()).into_owned())
        .collect();
    let line = lines.get(index)?;
    let company = |index: usize, added: &[String]| {
        let near =
            &lines[index.saturating_sub(NEIGHBOURS)..lines.len().min(index + NEIGHBOURS + 1)];
        let is_among =
            |(at, other): (usize, &String)| added.contains(other) && !near[..at].contains(other);
        near.iter().enumerate().filter(|one| is_among(*one)).count()
    };
    // A write that added such a line once accounts for one of them: that with most of its other lines near.
    let is_own = |added: &[String]| {
        let own = company(index, added);
        let times = added.iter().filter(|other| *other == line).count();
        let better = (0..lines.len()).filter(|at| lines[*at] == *line && company(*at, added) > own);
        better.take(times).count() < times
    };
    let best = |session: Audited| {
        let file = session.root.as_ref()?.join(name);
        let writes = session.threads.iter().enumerate().flat_map(|(at, thread)| {
            thread
                .writes
                .iter()
                .enumerate()
                .map(move |write| (at, write))
        });
        let writes = writes.filter(|(_, (_, write))| write.file == file && is_own(&write.added));
        let ranked = writes
            .map(|(thread, (at, write))| ((company(index, &write.added), write.time), thread, at));
        // A bracket alone could have come from anywhere.
        let (rank, thread, write) = ranked
            .max()
            .filter(|((count, _), ..)| *count > 1 || line.contains(char::is_alphanumeric))?;
        Some((
            rank,
            Origin {
                session,
                thread,
                write,
            },
        ))
    };
    sessions
        .filter_map(best)
        .max_by_key(|(rank, _)| *rank)
        .map(|(_, origin)| origin)
}
