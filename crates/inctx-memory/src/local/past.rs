//! What reaches into history: rolling back, redacting and importing.

use std::collections::BTreeSet;

use inctx_files::secrets::MARK;
use inctx_files::sha256;
use inctx_store::{Space, now};
use serde_json::json;

use super::{Local, Target};
use crate::{
    Error, NotePath, Operation, Report, Result, Rollback, Stamp, Tier, Version, VersionFilter,
    content, merge,
};

/// A shorter text would strike ordinary words, for good.
const MIN_SECRET_CHARS: usize = 4;
const VERSIONS_AT_ONCE: usize = 200;

/// A note's path and text, unless it was not there.
type State = Option<(String, String)>;

fn state(version: &Version) -> std::result::Result<State, String> {
    match version.operation {
        Operation::Deleted => Ok(None),
        _ => version
            .path
            .clone()
            .zip(version.text.clone())
            .map(Some)
            .ok_or(format!("version {} was redacted", version.version)),
    }
}

/// The note with the chosen changes taken out, and all later ones kept. `history` has the newest first.
fn without(
    history: &[Version],
    is_chosen: impl Fn(&Version) -> bool,
) -> std::result::Result<State, String> {
    let (mut now, mut at) = (history.first().map_or(Ok(None), state)?, 0);
    for run in history.chunk_by(|one, other| is_chosen(one) == is_chosen(other)) {
        at += run.len();
        if !is_chosen(&run[0]) {
            continue;
        }
        now = match (
            history.get(at).map_or(Ok(None), state)?,
            state(&run[0])?,
            now,
        ) {
            (before, after, now) if now == after || now == before => before,
            (_, Some(_), None) => None,
            (before, Some((moved, after)), Some((path, text))) => {
                let (old_path, old) = before.unwrap_or((moved.clone(), String::new()));
                let text = merge::merged(&after, &text, &old).ok_or(format!(
                    "the lines of version {} were changed again since",
                    run[0].version
                ))?;
                Some((if path == moved { old_path } else { path }, text))
            }
            (_, None, _) => return Err("it was removed, and another text was written since".into()),
        };
    }
    Ok(now)
}

impl Local<'_> {
    fn history(&self, space: &Space, note: i64) -> Result<Vec<Version>> {
        Ok(self.store.versions(
            space.id,
            &VersionFilter {
                note: Some(note),
                with_text: true,
                ..VersionFilter::default()
            },
        )?)
    }

    fn put_back(
        &self,
        space: &Space,
        history: &[Version],
        state: State,
        why: &str,
    ) -> Result<Option<Report>> {
        let Some(latest) = history
            .first()
            .filter(|latest| self::state(latest).as_ref() != Ok(&state))
        else {
            return Ok(None);
        };
        let path = state
            .as_ref()
            .map(|(path, _)| path)
            .or(latest.path.as_ref())
            .cloned()
            .unwrap_or_default();
        let stamp = Stamp {
            reason: self.caller.stamp.reason.clone().or(Some(why.into())),
            ..self.caller.stamp.clone()
        };
        match self.apply(
            space,
            latest.note,
            Target {
                path: &path,
                text: state.as_ref().map(|(_, text)| &**text),
            },
            stamp,
            None,
        ) {
            Err(error @ Error::Taken { .. }) => {
                Ok(Some(Report::new(path, "conflict").because(error)))
            }
            done => done.map(|note| {
                Some(Report::new(
                    path,
                    if note.is_some() {
                        "restored"
                    } else {
                        "removed"
                    },
                ))
            }),
        }
    }

    pub(super) fn roll_back(&self, space: &Space, rollback: &Rollback) -> Result<Vec<Report>> {
        let Rollback {
            session, author, ..
        } = rollback.clone();
        let path = rollback
            .path
            .as_ref()
            .map(|path| path.parse::<NotePath>())
            .transpose()?;
        let note = path
            .as_ref()
            .map(|path| {
                self.store
                    .note_id(space.id, path.as_str())?
                    .ok_or_else(|| Error::no_note(path))
            })
            .transpose()?;
        let Some(who) = session.clone().or(author.clone()) else {
            let history = self.history(
                space,
                note.ok_or_else(|| {
                    Error::Invalid("name a note, a session or an author to restore".into())
                })?,
            )?;
            let number = rollback.version.unwrap_or(history.len() as i64 - 1);
            let old = history
                .iter()
                .find(|old| old.version == number)
                .map(state)
                .or((number == 0).then_some(Ok(None)));
            let old =
                old.ok_or_else(|| Error::NotFound(format!("version {number} of that note")))?;
            return Ok(Vec::from_iter(self.put_back(
                space,
                &history,
                old.map_err(Error::Invalid)?,
                &format!("Restored version {number}."),
            )?));
        };
        let (chosen, mut reports) = (
            self.store.versions(
                space.id,
                &VersionFilter {
                    note,
                    session,
                    author,
                    ..VersionFilter::default()
                },
            )?,
            Vec::new(),
        );
        let (ids, mut seen) = (
            chosen
                .iter()
                .map(|version| version.id)
                .collect::<BTreeSet<_>>(),
            BTreeSet::new(),
        );
        for version in chosen.iter().filter(|version| seen.insert(version.note)) {
            let (history, why) = (
                self.history(space, version.note)?,
                format!("Undid the changes of {who}."),
            );
            // What was undone once is not taken out a second time, unless it was brought back. An agent cannot restore.
            let undoing = history.iter().position(|later| {
                later.stamp.reason.as_ref() == Some(&why)
                    && later.stamp.agent.is_none()
                    && !ids.contains(&later.id)
            });
            let is_back = |at: &usize| {
                history.get(at + 1).is_some_and(|undone| {
                    history[..*at]
                        .iter()
                        .any(|later| later.sha256 == undone.sha256)
                })
            };
            let undone = undoing
                .filter(|at| !is_back(at))
                .map_or(0, |at| history[at].id);
            match without(&history, |version| {
                ids.contains(&version.id) && version.id > undone
            }) {
                Ok(state) => reports.extend(self.put_back(space, &history, state, &why)?),
                Err(why) => reports.push(
                    Report::new(
                        version.path.as_deref().unwrap_or("a redacted note"),
                        "conflict",
                    )
                    .because(why),
                ),
            }
        }
        Ok(reports)
    }

    fn replace(&self, version: Version) -> Result<Version> {
        let (text, by) = (version.text.as_deref(), self.caller.stamp.author.clone());
        let (sha256, size, summary) = (
            text.map(|text| sha256(text.as_bytes())),
            text.map(|text| text.len() as i64),
            content::summary(text.unwrap_or_default()),
        );
        let version = Version {
            sha256,
            size,
            redacted: version.redacted.or(Some(now())),
            redacted_by: version.redacted_by.or(Some(by)),
            ..version
        };
        self.store.replace_version(&version, &summary)?;
        if self
            .store
            .note_by_id(version.note)?
            .is_some_and(|note| note.version_id == version.id)
        {
            self.reindex(&version)?;
        }
        Ok(version)
    }

    pub(super) fn strike(&self, space: &Space, secret: &str) -> Result<Vec<Report>> {
        if secret.trim().chars().count() < MIN_SECRET_CHARS {
            return Err(Error::Invalid(format!(
                "a secret has at least {MIN_SECRET_CHARS} characters"
            )));
        }
        let (mut filter, mut paths) = (
            VersionFilter {
                with_text: true,
                limit: Some(VERSIONS_AT_ONCE),
                ..VersionFilter::default()
            },
            BTreeSet::new(),
        );
        let struck = |text: &Option<String>| text.as_ref().map(|text| text.replace(secret, MARK));
        // Its tier stays, even if the secret is a part of that word.
        let struck_path = |path: &str| match path.strip_prefix(&format!("/{}/", space.tier)) {
            Some(name) => format!("/{}/{}", space.tier, name.replace(secret, MARK)),
            None => path.replace(secret, MARK),
        };
        let mut is_found = false;
        while let page @ [.., last] = &self.store.versions(space.id, &filter)?[..] {
            for old in page {
                let [agent, session, reason] =
                    [&old.stamp.agent, &old.stamp.session, &old.stamp.reason].map(struck);
                let new = Version {
                    text: struck(&old.text),
                    path: old.path.as_deref().map(struck_path),
                    stamp: Stamp {
                        agent,
                        session,
                        reason,
                        ..old.stamp.clone()
                    },
                    ..old.clone()
                };
                if new != *old {
                    is_found = true;
                    paths.extend(self.replace(new)?.path);
                }
            }
            filter.before_id = Some(last.id);
        }
        for old in self.proposals_in(space)? {
            let mut new = old.clone();
            let draft = &mut new.draft;
            (draft.path, draft.move_to) = (
                struck_path(&draft.path),
                draft.move_to.as_deref().map(struck_path),
            );
            let quotes = draft.grounds.iter_mut().flat_map(|grounds| {
                grounds
                    .evidence
                    .iter_mut()
                    .map(|one| &mut one.quote)
                    .chain([&mut grounds.pattern])
            });
            draft
                .base
                .iter_mut()
                .chain(&mut draft.text)
                .chain([&mut draft.why])
                .chain(quotes)
                .chain(&mut new.agent)
                .chain(&mut new.session)
                .for_each(|text| *text = text.replace(secret, MARK));
            if new != old {
                self.save(&new)?;
                paths.insert(new.draft.path);
            }
        }
        let was_read = self.store.forget_reads(secret)?;
        if was_read || is_found || !paths.is_empty() {
            self.store.request_scrub()?;
        }
        Ok(paths
            .into_iter()
            .map(|path| Report::new(path, "redacted"))
            .collect())
    }

    pub(super) fn empty(&self, space: &Space, id: i64) -> Result<Version> {
        let found = self
            .store
            .versions(
                space.id,
                &VersionFilter {
                    id: Some(id),
                    with_text: true,
                    ..VersionFilter::default()
                },
            )?
            .pop();
        let old = found.ok_or_else(|| Error::NotFound("such version".into()))?;
        if self
            .store
            .note_by_id(old.note)?
            .is_some_and(|note| note.version_id == id)
        {
            return Err(Error::Invalid(
                "that is the note's current version; change or remove the note first".into(),
            ));
        }
        // A proposal has its own copy of the text before and after it.
        for mut proposal in self.proposals_in(space)? {
            let copies = [&mut proposal.draft.base, &mut proposal.draft.text]
                .into_iter()
                .filter(|text| old.text.is_some() && **text == old.text);
            if copies.map(|text| *text = Some(MARK.into())).count() > 0 {
                self.save(&proposal)?;
            }
        }
        if old.path.is_some() || old.text.is_some() {
            self.store.request_scrub()?;
        }
        self.replace(Version {
            path: None,
            text: None,
            ..old
        })
    }

    /// A history that the store has the start of is continued, so an import can be run again.
    pub(super) fn replay(&self, space: &Space, tier: Tier, versions: &[Version]) -> Result<Report> {
        let paths = versions
            .iter()
            .filter_map(|version| version.path.as_ref())
            .map(|path| path.parse())
            .collect::<Result<Vec<NotePath>>>()?;
        let is_whole = |version: &Version| version.text.is_none() || version.path.is_some();
        let Some(path) = paths.last().filter(|_| {
            paths.iter().all(|path| path.tier == tier) && versions.iter().all(is_whole)
        }) else {
            return Err(Error::Invalid(
                "a history needs paths, all in its own tier".into(),
            ));
        };
        for version in versions {
            version.text.iter().try_for_each(|text| {
                content::check(&format!("version {} of {path}", version.version), text)
            })?;
            content::check(
                "an author or a reason",
                &json!([version.stamp, version.redacted_by])
                    .to_string()
                    .replace("\\u0000", "\0"),
            )?;
        }
        let first = &versions[0];
        let mut note = self
            .store
            .note_begun(space.id, first.time, first.path.as_deref())?
            .unwrap_or(0);
        let held = self.history(space, note)?;
        if !held
            .iter()
            .rev()
            .zip(versions)
            .all(|(old, new)| old.time == new.time)
        {
            return Ok(Report::new(path, "conflict").because("it has changed here and there"));
        }
        let Some(new @ [.., last]) = versions.get(held.len()..) else {
            return Ok(Report::new(path, "unchanged"));
        };
        match self.check_free(space, path.as_str(), note) {
            Err(error @ Error::Taken { .. }) if last.text.is_some() => {
                return Ok(Report::new(path, "conflict").because(error));
            }
            Err(error @ Error::Store(_)) => return Err(error),
            _ => {}
        }
        for version in new {
            let (text, path) = (
                version.text.as_deref(),
                version
                    .path
                    .as_ref()
                    .map(|path| path.parse::<NotePath>())
                    .transpose()?
                    .map(|path| path.to_string()),
            );
            let (sha256, size) = (
                text.map(|text| sha256(text.as_bytes())),
                text.map(|text| text.len() as i64),
            );
            note = self.keep(&Version {
                note,
                space: space.id,
                path,
                sha256,
                size,
                proposal: None,
                ..version.clone()
            })?;
        }
        Ok(Report::new(path, "imported"))
    }
}
