//! An account of what a model was given: threads of events, from which each request is derived.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Piece, Step};
use inctx_files::Absence;

/// What a session and its subagents were given. It grows with what changed, not with the number of requests.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    threads: Vec<Thread>,

    requests: Vec<Sent>,
    pub(crate) absences: Vec<Absence>,
}

/// A request without its pieces.
#[derive(Clone, Debug)]
struct Sent {
    thread: usize,
    after: Option<Step>,
}

#[derive(Clone, Debug, Default)]
struct Thread {
    parent: Option<usize>,
    /// Each event comes with the number of the first request that shows it.
    events: Vec<(usize, Event)>,
}

#[derive(Clone, Debug)]
enum Event {
    Entered { at: usize, piece: Arc<Piece> },
    Left { at: usize },
}

/// What one request to the model holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The step that led to it; none for the first.
    pub after: Option<Step>,
    /// The thread that sent the request. The session's own is 0.
    pub thread: usize,
    /// The thread that started this one, if it is a subagent's.
    pub parent: Option<usize>,
    /// The request's instruction text, in the order that the model sees it.
    pub pieces: Vec<Arc<Piece>>,
}

impl Timeline {
    /// Every request of every thread, in the order in which they were sent.
    pub fn requests(&self) -> Vec<Request> {
        let mut replays: Vec<_> = self
            .threads
            .iter()
            .map(|t| (t.events.iter().peekable(), Vec::new()))
            .collect();
        let mut requests = Vec::new();
        for (number, Sent { thread, after }) in self.requests.iter().enumerate() {
            let (events, pieces) = &mut replays[*thread];
            while let Some((_, event)) = events.next_if(|(request, _)| *request <= number) {
                match event {
                    Event::Entered { at, piece } => pieces.insert(*at, Arc::clone(piece)),
                    Event::Left { at } => {
                        pieces.remove(*at);
                    }
                }
            }
            let parent = self.threads[*thread].parent;
            requests.push(Request {
                after: after.clone(),
                thread: *thread,
                parent,
                pieces: pieces.clone(),
            });
        }
        requests
    }

    /// Every piece that entered a thread, with the index of the request in which it did.
    pub fn arrivals(&self) -> impl Iterator<Item = (usize, &Arc<Piece>)> {
        self.threads
            .iter()
            .flat_map(|thread| &thread.events)
            .filter_map(|(request, event)| match event {
                Event::Entered { piece, .. } => Some((*request, piece)),
                Event::Left { .. } => None,
            })
    }

    /// The sources that were considered and turned down at some point, oldest first.
    pub fn absences(&self) -> &[Absence] {
        &self.absences
    }

    /// Returns the real paths of the files that imports have brought into a thread with its last request.
    pub(crate) fn newest_imports(&self, thread: usize) -> impl Iterator<Item = &Path> {
        let events = self.threads[thread].events.iter().rev();
        let newest = events.take_while(|(request, _)| request + 1 == self.requests.len());
        newest.filter_map(|(_, event)| match event {
            Event::Entered { piece, .. } => piece.imported_path(),
            Event::Left { .. } => None,
        })
    }

    pub(crate) fn add_thread(&mut self, parent: Option<usize>) -> usize {
        self.threads.push(Thread {
            parent,
            events: Vec::new(),
        });
        self.threads.len() - 1
    }

    /// Adds a request that holds `now`, to a thread whose last request held `before`.
    pub(crate) fn add_request(
        &mut self,
        thread: usize,
        after: Option<Step>,
        before: &[Arc<Piece>],
        now: &[Arc<Piece>],
    ) {
        let request = self.requests.len();
        self.requests.push(Sent { thread, after });
        let events = &mut self.threads[thread].events;

        let shared = before
            .iter()
            .zip(now)
            .take_while(|(old, new)| Arc::ptr_eq(old, new))
            .count();
        let old_places: FxHashMap<_, _> = (shared..before.len())
            .map(|at| (Arc::as_ptr(&before[at]), at))
            .collect();
        let mut next_old = shared;
        for (at, piece) in now.iter().enumerate().skip(shared) {
            match old_places.get(&Arc::as_ptr(piece)) {
                Some(&place) if place >= next_old => {
                    events.extend((next_old..place).map(|_| (request, Event::Left { at })));
                    next_old = place + 1;
                }
                _ => events.push((
                    request,
                    Event::Entered {
                        at,
                        piece: Arc::clone(piece),
                    },
                )),
            }
        }
        events.extend((next_old..before.len()).map(|_| (request, Event::Left { at: now.len() })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reason;
    use inctx_files::Excerpt;

    #[test]
    fn any_series_of_requests_is_derived_again() {
        let pool: Vec<_> = (0..8)
            .map(|n| Arc::new(Piece::file(Excerpt::literal(n.to_string()), Reason::Start)))
            .collect();
        let mut seed = 7_usize;
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            (seed >> 16) % below
        };
        let mut timeline = Timeline::default();
        timeline.add_thread(None);
        let mut sent: Vec<Vec<Arc<Piece>>> = vec![Vec::new()];
        for _ in 0..300 {
            let now: Vec<_> = (0..random(7)).map(|_| pool[random(8)].clone()).collect();
            timeline.add_request(0, None, sent.last().unwrap(), &now);
            sent.push(now);
        }
        let texts = |pieces: &[Arc<Piece>]| {
            pieces
                .iter()
                .map(|p| p.text().into_owned())
                .collect::<Vec<_>>()
        };
        let derived: Vec<_> = timeline
            .requests()
            .iter()
            .map(|request| texts(&request.pieces))
            .collect();
        assert_eq!(
            derived,
            sent[1..]
                .iter()
                .map(|pieces| texts(pieces))
                .collect::<Vec<_>>()
        );
    }

    #[test]
    fn an_unchanged_request_adds_no_event() {
        let now = [Arc::new(Piece::file(
            Excerpt::literal("rule"),
            Reason::Start,
        ))];
        let mut timeline = Timeline::default();
        timeline.add_thread(None);
        timeline.add_request(0, None, &[], &now);
        timeline.add_request(0, Some(Step::Resume), &now, &now);
        assert_eq!(timeline.threads[0].events.len(), 1);
    }
}
