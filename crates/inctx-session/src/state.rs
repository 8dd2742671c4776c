//! All that a session knows, built from the rows of its log alone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::formats::{self, Message, Outcome};
use crate::log::{Called, Header, Passage, Row};
use crate::request::Usage;
use crate::{Call, Note, Tool};
use inctx_context::{Cut, Reason, Source};

/// After compaction, the rules come back for the files of this many turns, and this many of the latest skills.
const RECENT_TURNS: usize = 20;
const RECENT_SKILLS: usize = 5;

/// Instruction text, and the requests that held it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Load {
    /// What kind of thing it comes from.
    pub source: Source,
    /// The file, or the note's name.
    pub path: PathBuf,
    /// Why it entered the context.
    pub reason: Reason,
    /// The file that brought it: the one that was touched, or its importer.
    pub trigger: Option<PathBuf>,
    /// The version: the SHA-256 of all the source's bytes, in hex. A file too large to read whole has none.
    pub sha256: Option<String>,
    /// The text as the model saw it.
    pub text: String,
    /// Set if part of it did not fit.
    pub cut: Option<Cut>,
    /// The first request that held it, counted from 1.
    pub first_turn: usize,
    /// The last one, if compaction has removed it since.
    pub last_turn: Option<usize>,
}

pub(super) enum Stage {
    New,
    /// The reply ended early in it.
    Cut,
    Asked(String),
    Allowed,
    Running,
    /// It was running when an earlier process ended.
    Interrupted,
    Ended {
        shown: Passage,
        is_error: bool,
    },
}

pub(super) struct OpenCall {
    pub call: Call,
    name: String,
    has_id: bool,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaiting {
    Nothing,
    Reply,
    Summary,
}

/// What has happened since the last request, and the next one is to take up.
#[derive(Default)]
pub(super) struct News {
    pub prompts: Vec<String>,
    pub reminders: Vec<String>,
    pub files: Vec<PathBuf>,
    pub notes: Vec<Note>,
    pub tools: Vec<Tool>,
}

pub(super) struct State {
    pub header: Header,
    opening: String,
    history: Vec<Message>,
    pub awaiting: Awaiting,
    pub calls: Vec<OpenCall>,
    pub news: News,
    /// What stands for the history after compaction, until a request has it.
    summary: Option<String>,
    pub turn: usize,
    pub loads: Vec<Load>,
    /// The version that holds of each source in the context.
    pub current: BTreeMap<(Source, PathBuf), Option<String>>,
    pub scopes: Vec<PathBuf>,
    /// With the turn in which each was last used.
    touched: BTreeMap<PathBuf, usize>,
    pub skills: Vec<String>,
    pub late_tools: Vec<Tool>,
    /// By the call's id, the results that were cut.
    pub long_results: BTreeMap<String, String>,
    pub wants_compaction: bool,
    /// Whether the model has more to say, even if the user does not.
    pub is_mid_turn: bool,
    pub last_prompt: String,
    pub last_text: String,
    /// Of the last reply since compaction, with its time.
    pub usage: Option<(Usage, Option<u64>)>,
    pub has_seen_cache: bool,
}

impl State {
    pub(super) fn new(header: Header) -> Self {
        Self {
            opening: formats::opening(&header, ""),
            history: Vec::new(),
            awaiting: Awaiting::Nothing,
            calls: Vec::new(),
            news: News {
                files: header.files.clone(),
                ..News::default()
            },
            summary: None,
            turn: 0,
            loads: Vec::new(),
            current: BTreeMap::new(),
            scopes: Vec::new(),
            touched: BTreeMap::new(),
            skills: header.skills.clone(),
            late_tools: Vec::new(),
            long_results: BTreeMap::new(),
            wants_compaction: false,
            is_mid_turn: false,
            last_prompt: String::new(),
            last_text: String::new(),
            usage: None,
            has_seen_cache: false,
            header,
        }
    }

    pub(super) fn request(&self) -> String {
        formats::request(&self.header, &self.opening, &self.history)
    }

    /// Whether the next request is the first, or the first after compaction.
    pub(super) fn is_fresh(&self) -> bool {
        self.history.is_empty()
    }

    /// Whether the model has ended its turn, and nothing waits to be said to it.
    pub(super) fn is_idle(&self) -> bool {
        let has_news = !self.news.prompts.is_empty() || !self.news.reminders.is_empty();
        self.awaiting == Awaiting::Nothing && !self.is_mid_turn && !has_news
    }

    pub(super) fn tool(&self, name: &str) -> Option<&Tool> {
        self.header
            .tools
            .iter()
            .chain(&self.late_tools)
            .find(|tool| tool.name == name)
    }

    pub(super) fn stage(&self, id: &str) -> Option<&Stage> {
        self.calls
            .iter()
            .find(|open| open.call.id == id)
            .map(|open| &open.stage)
    }

    /// An estimate for the next request.
    pub(super) fn tokens(&self) -> u64 {
        let result = |open: &OpenCall| {
            if let Stage::Ended { shown, .. } = &open.stage {
                shown.text.len()
            } else {
                0
            }
        };
        let new = self
            .calls
            .iter()
            .map(result)
            .chain(self.news.prompts.iter().map(String::len))
            .sum::<usize>() as u64
            / 4;
        match self.usage {
            Some((usage, _)) if usage.input > 0 => {
                usage.input.saturating_add(usage.output).saturating_add(new)
            }
            _ => {
                (self.opening.len() + self.history.iter().map(Message::len).sum::<usize>()) as u64
                    / 4
                    + new
            }
        }
    }

    pub(super) fn apply(&mut self, row: Row, time: Option<u64>) {
        match row {
            Row::Header(_) | Row::Mended => {}
            Row::User { text } => self.news.prompts.push(text),
            Row::Reminder { text } => self.news.reminders.push(text),
            Row::Note(note) => self.news.notes.push(note),
            Row::Tool(tool) => {
                self.news.tools.push(tool.clone());
                self.late_tools.push(tool);
            }
            Row::Request {
                late,
                withdrawn,
                scopes,
            } => {
                withdrawn
                    .iter()
                    .for_each(|source| drop(self.current.remove(source)));
                self.scopes = scopes.unwrap_or_else(|| std::mem::take(&mut self.scopes));
                self.add_request(&late);
            }
            Row::Reply {
                items,
                calls,
                text,
                usage,
                goes_on,
            } => {
                self.history.extend(items.into_iter().map(Message::Whole));
                self.calls = calls
                    .into_iter()
                    .map(
                        |Called {
                             call,
                             name,
                             has_id,
                             is_cut,
                         }| OpenCall {
                            call,
                            name,
                            has_id,
                            stage: if is_cut { Stage::Cut } else { Stage::New },
                        },
                    )
                    .collect();
                (self.awaiting, self.is_mid_turn) =
                    (Awaiting::Nothing, goes_on || !self.calls.is_empty());
                (self.last_text, self.usage) = (text, Some((usage, time)));
                self.has_seen_cache |= usage.cache_read > 0 || usage.cache_write > 0;
            }
            Row::Asked { id, reason } => self.set_stage(&id, Stage::Asked(reason)),
            Row::Allowed { id } => self.set_stage(&id, Stage::Allowed),
            Row::Started { id } => self.set_stage(&id, Stage::Running),
            Row::Result {
                id,
                is_error,
                shown,
                whole,
                skill,
            } => {
                let calls = self
                    .calls
                    .iter()
                    .map(|open| &open.call)
                    .filter(|call| call.id == id);
                self.news.files.extend(
                    calls
                        .flat_map(|call| call.reads.iter().chain(&call.writes))
                        .cloned(),
                );
                self.set_stage(&id, Stage::Ended { shown, is_error });
                self.long_results.extend(whole.map(|text| (id, text)));
                skill.into_iter().for_each(|name| self.use_skill(name));
            }
            Row::Compact => self.wants_compaction = true,
            Row::SummaryRequest { text } => {
                self.add_user_side(&[&text]);
                self.awaiting = Awaiting::Summary;
            }
            Row::Summary { opening } => self.replace_history(opening),
        }
    }

    fn set_stage(&mut self, id: &str, stage: Stage) {
        self.calls
            .iter_mut()
            .find(|open| open.call.id == id)
            .map(|open| open.stage = stage)
            .unwrap_or_default();
    }

    fn use_skill(&mut self, name: String) {
        self.skills.retain(|other| *other != name);
        self.skills.push(name);
    }

    fn add_loads(&mut self, passage: &Passage) {
        for entry in &passage.loads {
            self.loads.push(Load {
                source: entry.source,
                path: entry.path.clone(),
                reason: entry.reason,
                trigger: entry.trigger.clone(),
                sha256: entry.sha256.clone(),
                text: passage
                    .text
                    .get(entry.range.clone())
                    .unwrap_or_default()
                    .into(),
                cut: entry.cut(),
                first_turn: self.turn,
                last_turn: None,
            });
        }
    }

    /// Returns the results that went with it.
    fn add_user_side(&mut self, texts: &[&str]) -> Vec<Passage> {
        let ended = |open: OpenCall| match open.stage {
            Stage::Ended { shown, is_error } => {
                Some((open.call.id, open.name, open.has_id, shown, is_error))
            }
            _ => None,
        };
        let ended: Vec<_> = std::mem::take(&mut self.calls)
            .into_iter()
            .filter_map(ended)
            .collect();
        let outcomes = ended
            .iter()
            .map(|(id, name, has_id, shown, is_error)| Outcome {
                id,
                name,
                has_id: *has_id,
                text: &shown.text,
                is_error: *is_error,
            });
        let texts: Vec<_> = texts
            .iter()
            .copied()
            .filter(|text| !text.is_empty())
            .collect();
        self.history.extend(formats::user_side(
            self.header.api,
            &outcomes.collect::<Vec<_>>(),
            &texts,
        ));
        ended.into_iter().map(|(.., shown, _)| shown).collect()
    }

    fn add_request(&mut self, late: &Passage) {
        let (news, summary) = (
            std::mem::take(&mut self.news),
            self.summary.take().unwrap_or_default(),
        );
        let is_system = self.header.rules_in_system_prompt && self.is_fresh();
        if is_system {
            self.opening = formats::opening(&self.header, &late.text);
        }
        let own = [if is_system { "" } else { &late.text }, &summary];
        let results = self.add_user_side(
            &own.into_iter()
                .chain(
                    news.reminders
                        .iter()
                        .chain(&news.prompts)
                        .map(String::as_str),
                )
                .collect::<Vec<_>>(),
        );
        (self.turn, self.awaiting, self.is_mid_turn) = (self.turn + 1, Awaiting::Reply, true);
        results
            .iter()
            .chain([late])
            .for_each(|passage| self.add_loads(passage));
        for entry in &late.loads {
            self.current
                .insert((entry.source, entry.path.clone()), entry.sha256.clone());
            let called = entry
                .name
                .clone()
                .filter(|name| entry.source == Source::SkillBody && !self.skills.contains(name));
            self.skills.extend(called);
        }
        self.touched
            .extend(news.files.into_iter().map(|file| (file, self.turn)));
        self.last_prompt = news
            .prompts
            .into_iter()
            .next_back()
            .unwrap_or_else(|| std::mem::take(&mut self.last_prompt));
    }

    fn replace_history(&mut self, opening: String) {
        self.loads
            .iter_mut()
            .for_each(|load| load.last_turn = load.last_turn.or(Some(self.turn)));
        self.touched
            .retain(|_, turn| *turn + RECENT_TURNS > self.turn);
        self.news.files.extend(self.touched.keys().cloned());
        self.news.tools.clone_from(&self.late_tools);
        self.skills
            .drain(..self.skills.len().saturating_sub(RECENT_SKILLS));
        (
            self.history,
            self.calls,
            self.current,
            self.scopes,
            self.long_results,
            self.usage,
        ) = Default::default();
        (self.summary, self.awaiting, self.wants_compaction) =
            (Some(opening), Awaiting::Nothing, false);
    }
}
