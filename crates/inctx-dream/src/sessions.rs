//! Reads transcripts into small digests, each only once, and counts the copies of one session as one.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use inctx_audit::Auditor;
use inctx_context::Source;
use inctx_files::{Host, World, in_parallel, paths, sha256};
use inctx_harness::transcript::{MAIN, Speech, Thread, Transcript};
use inctx_ledger::{Ledger, Listed};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::words::pattern;
use crate::{Error, corrections, failures, findings, lookups};

/// Raise it when a digest of the same transcript would differ.
const DIGEST_VERSION: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Failure,
    Correction,
    Lookup,
    /// A lookup in free words.
    Question,
    Ignored,
    Unguarded,
    SkillNotCalled,
    Late,
    Model,
}

/// One occasion of what may be a pattern.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub kind: Kind,
    /// The same for all occasions of a pattern, or for a correction and a model's claim, its words.
    pub key: String,
    pub turn: usize,
    pub quote: String,
    /// What would have helped, or where it happened.
    pub details: Vec<String>,
    /// Whether that comes from a tool's output.
    pub is_untrusted: bool,
}

/// What one transcript shows of one session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Digest {
    pub session: String,
    pub harness: String,
    pub started: Timestamp,
    pub ended: Timestamp,
    /// What its copies, resumptions and forks have too.
    marks: Vec<String>,
    pub sightings: Vec<Sighting>,
    /// Hashes of the words that people use here when they are not correcting.
    #[serde(default)]
    pub(crate) vocabulary: BTreeSet<u32>,
    /// The skills and notes that the model was told of, and those that it opened.
    pub offered: BTreeSet<String>,
    pub used: BTreeSet<String>,
}

pub struct Session {
    pub digest: Digest,
    pub transcript: Transcript,
    /// The same for all that count as one.
    pub family: usize,
}

/// A path that a call names, from the thread's folder. None if it is outside.
pub(crate) fn path_in(thread: &Thread, path: &str) -> Option<String> {
    paths::relative(&thread.folder, &paths::resolve(&thread.folder, path))
}

fn digest(world: &World, auditor: &Auditor, mut threads: Vec<Thread>) -> Option<Digest> {
    let first = threads.first()?;
    let listed = Listed {
        harness: first.harness.clone(),
        id: first.session.clone(),
        folder: first.folder.clone(),
        ended: first.ended(),
    };
    let (started, mut marks) = (
        first.started,
        Vec::from_iter(
            [Some(&listed.id), first.forked_from.as_ref()]
                .into_iter()
                .flatten()
                .cloned(),
        ),
    );
    let (mut sightings, mut offered, mut used) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let vocabulary = threads
        .iter()
        .filter(|thread| thread.name == MAIN)
        .flat_map(corrections::vocabulary)
        .collect();
    for thread in &mut threads {
        // A prompt alone may be a script's, sent to many sessions at once. With the rows after it, it is one moment.
        let moments = thread
            .talk
            .windows(3)
            .filter(|rows| rows[0].kind == Speech::Prompt && rows[0].time > Timestamp::UNIX_EPOCH);
        marks.extend(
            moments
                .map(|rows| sha256(format!("{rows:?}").as_bytes())[..16].to_owned())
                .take(8),
        );
        sightings.extend(
            failures::sight(thread)
                .into_iter()
                .chain(lookups::sight(thread)),
        );
        sightings.extend(if thread.name == MAIN {
            corrections::sight(thread)
        } else {
            Vec::new()
        });
        inctx_audit::merge_journal(world, thread);
        let paths = |text: &str| {
            pattern!(r"/(?:org|project|user)/[^\s\x22']+")
                .find_iter(text)
                .map(|path| path.as_str().to_owned())
                .collect::<Vec<_>>()
        };
        used.extend(
            thread
                .talk
                .iter()
                .filter(|said| said.text.contains("memor") || matches!(said.kind, Speech::Other(_)))
                .flat_map(|said| paths(&said.text)),
        );
        for load in &thread.loads {
            let name = || {
                load.name.clone().or(load
                    .path
                    .as_deref()
                    .and_then(Path::parent)
                    .and_then(|folder| Some(folder.file_name()?.to_str()?.into())))
            };
            match load.source {
                Source::SkillEntry => offered.extend(name()),
                Source::SkillBody => used.extend(name()),
                Source::Note => offered.extend(paths(load.text.as_deref().unwrap_or_default())),
                _ => {}
            }
        }
    }
    sightings.extend(findings::sight(&auditor.audit(&listed, threads, false)));
    let mut seen = BTreeSet::new();
    sightings.retain(|one| seen.insert((one.kind, one.key.clone(), one.details.clone())));
    Some(Digest {
        session: listed.id,
        harness: listed.harness,
        started,
        ended: listed.ended,
        marks,
        sightings,
        vocabulary,
        offered,
        used,
    })
}

fn digests(
    world: &World,
    auditor: &Auditor,
    transcript: &Transcript,
) -> Result<Vec<Digest>, Error> {
    let mut by_session = std::collections::BTreeMap::<_, Vec<_>>::new();
    for thread in transcript.read_whole()? {
        by_session
            .entry(thread.session.clone())
            .or_default()
            .push(thread);
    }
    Ok(by_session
        .into_values()
        .filter_map(|threads| digest(world, auditor, threads))
        .collect())
}

/// The transcripts that an earlier run has read as they are now, and the rest.
pub struct Reading<'a> {
    ledger: &'a Ledger,
    /// Findings depend on the repository that they are judged by.
    context: String,
    known: Vec<(Digest, Transcript)>,
    pub new: Vec<Transcript>,
}

fn key(transcript: &Transcript) -> String {
    format!("{} {}", transcript.path.display(), transcript.key)
}

impl<'a> Reading<'a> {
    pub fn plan(
        world: &World,
        ledger: &'a Ledger,
        transcripts: Vec<Transcript>,
    ) -> Result<Self, Error> {
        let mut reading = Self {
            ledger,
            context: format!("{DIGEST_VERSION} {}", world.root().display()),
            known: Vec::new(),
            new: Vec::new(),
        };
        for transcript in transcripts {
            let kept = ledger.digests(&key(&transcript), &reading.stamp(&transcript))?;
            match kept
                .iter()
                .map(|text| serde_json::from_str(text).ok())
                .collect::<Option<Vec<Digest>>>()
                .filter(|all| !all.is_empty())
            {
                Some(all) => reading
                    .known
                    .extend(all.into_iter().map(|digest| (digest, transcript.clone()))),
                None => reading.new.push(transcript),
            }
        }
        Ok(reading)
    }

    fn stamp(&self, transcript: &Transcript) -> String {
        format!("{} {}", self.context, transcript.stamp)
    }

    /// The oldest first. A transcript that cannot be read is noted. Without `with_forgotten`, those sessions are left out.
    pub fn finish(
        mut self,
        world: &World,
        host: &Arc<dyn Host>,
        with_forgotten: bool,
        on_each: impl Fn(&Transcript),
    ) -> Result<Vec<Session>, Error> {
        let (new, start) = (std::mem::take(&mut self.new), || {
            (World::new(host.clone()), Auditor::new(host.clone()))
        });
        in_parallel(
            &new,
            inctx_audit::import::readers(),
            start,
            |(world, auditor), one| digests(world, auditor, one),
            |transcript, digests| {
                for digest in digests
                    .inspect_err(|error| {
                        world
                            .diagnostics
                            .note(&transcript.path, format!("{error}."))
                    })
                    .unwrap_or_default()
                {
                    let is_forgotten = self.ledger.is_forgotten(&digest.session, digest.ended)?;
                    if !is_forgotten {
                        self.ledger.keep_digests(&[[
                            key(transcript),
                            digest.session.clone(),
                            self.stamp(transcript),
                            serde_json::json!(digest).to_string(),
                        ]])?;
                    }
                    self.known.extend(
                        (with_forgotten || !is_forgotten).then(|| (digest, transcript.clone())),
                    );
                }
                on_each(transcript);
                Ok::<_, Error>(())
            },
        )?;
        self.known.sort_by(|(one, file), (other, other_file)| {
            (one.started, &one.session, other_file.size, &file.path).cmp(&(
                other.started,
                &other.session,
                file.size,
                &other_file.path,
            ))
        });
        Ok(families(self.known))
    }
}

/// Sessions that share a mark, directly or through others, are one family.
fn families(all: Vec<(Digest, Transcript)>) -> Vec<Session> {
    let (mut parents, mut owners) = (Vec::from_iter(0..all.len()), HashMap::new());
    let root = |parents: &[usize], at: usize| {
        std::iter::successors(Some(at), |at| {
            Some(parents[*at]).filter(|parent| parent != at)
        })
        .last()
        .unwrap_or(at)
    };
    for (at, (digest, _)) in all.iter().enumerate() {
        for mark in &digest.marks {
            let [own, other] = [at, *owners.entry(mark).or_insert(at)].map(|at| root(&parents, at));
            parents[own.max(other)] = own.min(other);
        }
    }
    all.into_iter()
        .enumerate()
        .map(|(at, (digest, transcript))| Session {
            digest,
            transcript,
            family: root(&parents, at),
        })
        .collect()
}

/// How many sessions these count as.
pub fn count<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> usize {
    sessions
        .into_iter()
        .map(|session| session.family)
        .collect::<BTreeSet<_>>()
        .len()
}
