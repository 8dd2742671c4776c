//! Looking at history, rolling it back and redacting it.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use anyhow::{Context as _, Result, ensure};
use inctx_audit::import::ledger_path;
use inctx_ledger::Ledger;
use inctx_memory::{
    Error, Memory, NotePath, Report, Rollback, Version, VersionFilter, folder, history, merge,
};
use serde_json::{Value, json};

use super::{Context, in_each_tier};
use crate::Answer;
use crate::render::memory as render;

#[derive(clap::Args)]
struct Whose {
    /// Only this session's changes, by the start of its id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this person's, token's or agent's changes
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

impl Whose {
    /// With a session's whole id in place of its start. It must be someone who has changed something.
    fn resolved(&self, memory: &dyn Memory) -> Result<(Option<String>, Option<String>)> {
        if self.session.is_none() && self.author.is_none() {
            return Ok((None, None));
        }
        let (filter, mut sessions) = (
            VersionFilter {
                author: self.author.clone(),
                ..VersionFilter::default()
            },
            BTreeSet::new(),
        );
        for tier in memory.tiers()? {
            sessions.extend(
                memory
                    .versions(tier, None, &filter)?
                    .into_iter()
                    .map(|version| self.session.as_ref().and(version.stamp.session)),
            );
        }
        let is_whole = sessions.contains(&self.session);
        sessions.retain(|id| {
            if is_whole {
                *id == self.session
            } else {
                id.as_ref()
                    .zip(self.session.as_ref())
                    .is_some_and(|(id, start)| id.starts_with(start))
            }
        });
        ensure!(
            sessions.len() < 2,
            "the ids of {} sessions start so; give more of one",
            sessions.len()
        );
        Ok((
            sessions.pop_first().context(
                "no change is from that session or author; `inctx memory log` lists them",
            )?,
            self.author.clone(),
        ))
    }
}

fn numbered<'a>(versions: &'a [Version], path: &NotePath, number: i64) -> Result<&'a Version> {
    versions
        .iter()
        .find(|one| one.version == number)
        .with_context(|| format!("{path} has no version {number}"))
}

/// Show who changed what, and why, the latest first
#[derive(clap::Args)]
pub(super) struct Log {
    /// [default: all notes]
    path: Option<NotePath>,
    #[command(flatten)]
    whose: Whose,
    /// How many to show [default: all of a note's, or 20]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Log {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let ((session, author), limit) = (
            self.whose.resolved(memory)?,
            self.limit.or(self.path.is_none().then_some(20)),
        );
        let (filter, mut versions) = (
            VersionFilter {
                session,
                author,
                limit,
                ..VersionFilter::default()
            },
            Vec::new(),
        );
        for tier in self
            .path
            .as_ref()
            .map_or_else(|| memory.tiers(), |path| Ok(vec![path.tier]))?
        {
            versions.extend(memory.versions(tier, self.path.as_ref(), &filter)?);
        }
        if let Some(path) = self
            .path
            .as_ref()
            .filter(|_| versions.is_empty() && filter.session.is_none() && filter.author.is_none())
        {
            return Err(Error::no_note(path).into());
        }
        versions.sort_by_key(|version| -version.id);
        versions.truncate(limit.unwrap_or(usize::MAX));
        Ok(context.answer(
            json!({"versions": versions.iter().map(render::version_json).collect::<Value>()}),
            || render::log(&versions),
        ))
    }
}

/// Show what changed between two versions of a note
#[derive(clap::Args)]
pub(super) struct Diff {
    path: NotePath,
    /// [default: the one before the latest]
    from: Option<i64>,
    /// [default: the latest]
    to: Option<i64>,
}

impl Diff {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let versions = history::of(memory, &self.path)?;
        let to = self.to.unwrap_or(versions.len() as i64);
        let from = self.from.unwrap_or(to - 1);
        let text = |number| {
            anyhow::Ok(if number == 0 {
                None
            } else {
                numbered(&versions, &self.path, number)?.text.as_deref()
            })
        };
        let diff = merge::unified(self.path.as_str(), text(from)?, text(to)?);
        Ok(context.answer(
            json!({"path": self.path.as_str(), "from": from, "to": to, "diff": diff}),
            || render::diff(&diff),
        ))
    }
}

/// Show where each line of a note came from
#[derive(clap::Args)]
pub(super) struct Blame {
    path: NotePath,
}

impl Blame {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let versions = history::of(memory, &self.path)?;
        let lines = history::blame(&versions);
        let line = |(version, text): &(&Version, &str)| {
            let mut fields = render::version_json(version);
            fields["text"] = (*text).into();
            fields
        };
        Ok(context.answer(
            json!({"lines": lines.iter().map(line).collect::<Value>()}),
            || render::blame(&lines),
        ))
    }
}

/// Roll back a note, or all that a session or an author did
#[derive(clap::Args)]
pub(super) struct Restore {
    #[arg(required_unless_present_any = ["session", "author"])]
    path: Option<NotePath>,
    /// The version to go back to [default: the one before the latest]
    #[arg(long, value_name = "N", requires = "path", conflicts_with_all = ["session", "author"])]
    version: Option<i64>,
    #[command(flatten)]
    whose: Whose,
}

impl Restore {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let (path, (session, author)) = (
            self.path.as_ref().map(NotePath::to_string),
            self.whose.resolved(memory)?,
        );
        let restore = |tier| {
            memory.restore(
                tier,
                &Rollback {
                    path: path.clone(),
                    version: self.version,
                    session: session.clone(),
                    author: author.clone(),
                },
            )
        };
        Ok(context.reports(&self.path.as_ref().map_or_else(
            || in_each_tier(memory, restore),
            |path| Ok(restore(path.tier)?),
        )?))
    }
}

/// Remove the secret on standard input from all history and the index, for good
#[derive(clap::Args)]
pub(super) struct Redact {
    /// Empty one old version of this note instead
    #[arg(requires = "version")]
    path: Option<NotePath>,
    /// That version
    #[arg(long, value_name = "N", requires = "path")]
    version: Option<i64>,
}

impl Redact {
    pub(super) fn run(&self, context: &Context, memory: &dyn Memory) -> Result<Answer> {
        let reports = if let Some((path, number)) = self.path.as_ref().zip(self.version) {
            memory.redact_version(
                path.tier,
                numbered(&history::of(memory, path)?, path, number)?.id,
            )?;
            vec![Report::new(path, "redacted")]
        } else {
            ensure!(
                !io::stdin().is_terminal(),
                "pipe the secret in, so that it stays out of your shell's history"
            );
            let secret = folder::text_of(io::stdin()).context("cannot read the secret")?;
            let secret = secret.trim();
            let holds_it = |tier| {
                let all = json!([
                    memory.versions(
                        tier,
                        None,
                        &VersionFilter {
                            with_text: true,
                            ..VersionFilter::default()
                        }
                    )?,
                    memory.proposals(tier)?
                ]);
                Ok::<_, Error>(
                    all.to_string()
                        .contains(json!(secret).to_string().trim_matches('"')),
                )
            };
            let reports = in_each_tier(memory, |tier| match memory.redact(tier, secret) {
                Err(Error::Denied(why)) if holds_it(tier)? => Ok(vec![
                    Report::new(format!("/{}", tier.name()), "refused")
                        .because(format!("it is still there, since {why}")),
                ]),
                Err(Error::Denied(_)) => Ok(Vec::new()),
                done => done,
            })?;
            Some(ledger_path(context.world))
                .filter(|path| path.exists())
                .iter()
                .try_for_each(|path| Ledger::open(path)?.drop_digests_with(secret))?;
            reports
        };
        std::fs::remove_dir_all(inctx_files::paths::parent(
            &context.place.index_file(context.world),
        ))
        .ok();
        Ok(context.reports(&reports))
    }
}
