//! All that a session knows, built from the rows of its log alone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::formats::{self, Message, ToolResult};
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

impl From<Called> for OpenCall {
    fn from(called: Called) -> Self {
        Self {
            call: called.call,
            name: called.name,
            has_id: called.has_id,
            stage: if called.is_cut {
                Stage::Cut
            } else {
                Stage::New
            },
        }
    }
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

/// What belongs to one context window, and is discarded with it by compaction.
#[derive(Default)]
pub(super) struct ContextWindow {
    history: Vec<Message>,
    /// The version that holds of each source in the context.
    pub current: BTreeMap<(Source, PathBuf), Option<String>>,
    /// The files whose rules are in the context.
    pub scopes: Vec<PathBuf>,
    /// The whole text of each result that was cut, by the call's id.
    pub long_results: BTreeMap<String, String>,
    /// The usage of the last reply, with its time.
    pub usage: Option<(Usage, Option<u64>)>,
}

pub(super) struct State {
    pub header: Header,
    opening: String,
    pub window: ContextWindow,
    pub awaiting: Awaiting,
    pub calls: Vec<OpenCall>,
    pub news: News,
    /// What stands for the history after compaction, until a request has it.
    summary: Option<String>,
    pub turn: usize,
    pub loads: Vec<Load>,
    /// The files that calls touched, with the turn in which each was last used.
    touched: BTreeMap<PathBuf, usize>,
    pub skills: Vec<String>,
    pub late_tools: Vec<Tool>,
    pub wants_compaction: bool,
    /// Whether the model has more to say, even if the user does not.
    pub is_mid_turn: bool,
    pub last_prompt: String,
    pub last_text: String,
    pub has_seen_cache: bool,
}

impl State {
    pub(super) fn new(header: Header) -> Self {
        Self {
            opening: formats::opening(&header, ""),
            window: ContextWindow::default(),
            awaiting: Awaiting::Nothing,
            calls: Vec::new(),
            news: News {
                files: header.files.clone(),
                ..News::default()
            },
            summary: None,
            turn: 0,
            loads: Vec::new(),
            touched: BTreeMap::new(),
            skills: header.skills.clone(),
            late_tools: Vec::new(),
            wants_compaction: false,
            is_mid_turn: false,
            last_prompt: String::new(),
            last_text: String::new(),
            has_seen_cache: false,
            header,
        }
    }

    pub(super) fn request(&self) -> String {
        formats::request(&self.header, &self.opening, &self.window.history)
    }

    /// Whether the next request is the first, or the first after compaction.
    pub(super) fn is_fresh(&self) -> bool {
        self.window.history.is_empty()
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

    /// Estimates the tokens of the next request.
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
        match self.window.usage {
            Some((usage, _)) if usage.input > 0 => {
                usage.input.saturating_add(usage.output).saturating_add(new)
            }
            _ => {
                (self.opening.len() + self.window.history.iter().map(Message::len).sum::<usize>())
                    as u64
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
                for source in &withdrawn {
                    self.window.current.remove(source);
                }
                if let Some(scopes) = scopes {
                    self.window.scopes = scopes;
                }
                self.add_request(&late);
            }
            Row::Reply {
                items,
                calls,
                text,
                usage,
                goes_on,
            } => {
                self.window
                    .history
                    .extend(items.into_iter().map(Message::Whole));
                self.calls = calls.into_iter().map(OpenCall::from).collect();
                self.awaiting = Awaiting::Nothing;
                self.is_mid_turn = goes_on || !self.calls.is_empty();
                self.last_text = text;
                self.window.usage = Some((usage, time));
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
                if let Some(text) = whole {
                    self.window.long_results.insert(id, text);
                }
                if let Some(name) = skill {
                    self.use_skill(name);
                }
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
        if let Some(open) = self.calls.iter_mut().find(|open| open.call.id == id) {
            open.stage = stage;
        }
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

    /// Appends the results of the calls and then `texts`, and returns those results.
    fn add_user_side(&mut self, texts: &[&str]) -> Vec<Passage> {
        let calls = std::mem::take(&mut self.calls);
        let mut results = Vec::new();
        for open in &calls {
            if let Stage::Ended { shown, is_error } = &open.stage {
                results.push(ToolResult {
                    id: &open.call.id,
                    name: &open.name,
                    has_id: open.has_id,
                    text: &shown.text,
                    is_error: *is_error,
                });
            }
        }
        let mut texts = texts.to_vec();
        texts.retain(|text| !text.is_empty());
        let messages = formats::user_side(self.header.api, &results, &texts);
        self.window.history.extend(messages);

        let mut passages = Vec::new();
        for open in calls {
            if let Stage::Ended { shown, .. } = open.stage {
                passages.push(shown);
            }
        }
        passages
    }

    fn add_request(&mut self, late: &Passage) {
        let mut news = std::mem::take(&mut self.news);
        let summary = self.summary.take().unwrap_or_default();
        let mut texts: Vec<&str> = Vec::new();
        if self.header.rules_in_system_prompt && self.is_fresh() {
            self.opening = formats::opening(&self.header, &late.text);
        } else {
            texts.push(&late.text);
        }
        texts.push(&summary);
        texts.extend(news.reminders.iter().map(String::as_str));
        texts.extend(news.prompts.iter().map(String::as_str));
        let results = self.add_user_side(&texts);

        self.turn += 1;
        self.awaiting = Awaiting::Reply;
        self.is_mid_turn = true;
        for passage in &results {
            self.add_loads(passage);
        }
        self.add_loads(late);
        for entry in &late.loads {
            let source = (entry.source, entry.path.clone());
            self.window.current.insert(source, entry.sha256.clone());
            if entry.source == Source::SkillBody
                && let Some(name) = &entry.name
                && !self.skills.contains(name)
            {
                self.skills.push(name.clone());
            }
        }
        for file in news.files {
            self.touched.insert(file, self.turn);
        }
        if let Some(prompt) = news.prompts.pop() {
            self.last_prompt = prompt;
        }
    }

    fn replace_history(&mut self, opening: String) {
        for load in &mut self.loads {
            load.last_turn.get_or_insert(self.turn);
        }
        self.touched
            .retain(|_, turn| *turn + RECENT_TURNS > self.turn);
        self.news.files.extend(self.touched.keys().cloned());
        self.news.tools.clone_from(&self.late_tools);
        self.skills
            .drain(..self.skills.len().saturating_sub(RECENT_SKILLS));
        self.window = ContextWindow::default();
        self.calls.clear();
        self.summary = Some(opening);
        self.awaiting = Awaiting::Nothing;
        self.wants_compaction = false;
    }
}
