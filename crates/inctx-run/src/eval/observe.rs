//! What a run's requests show: errors, usage, commands, and whether the arm's text was there. Secrets are still in it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use inctx_context::matcher::unescaped;
use inctx_context::{plain_line, tokens};
use inctx_files::frontmatter::body_start;
use inctx_files::{Document, paths, sha256};
use inctx_harness::hook::Tool;
use inctx_harness::launch::Launcher;
use inctx_session::request::{Block, Place, events};
use serde_json::Value;

use super::record::{Delivery, DeliveryPlace, Record, Request};
use crate::exchange::CopiedExchange;

/// This name stands for the run's own folder, whose random name would cost a different number of tokens each time.
const FIXED_FOLDER: &str = "/work";

pub(super) struct Observer {
    launcher: &'static Launcher,
    folder: PathBuf,
    /// The lines of the arm's text.
    lines: Vec<String>,
    skill: Option<String>,
    calls: BTreeSet<String>,
    pub record: Record,
}

/// A provider that is overloaded may say so in a stream that began with 200.
fn error_in(reply: &str) -> Option<String> {
    let lines = reply
        .lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .chain([reply])
        .filter(|data| data.contains("\"error\""));
    let error = |event: Value| {
        [&event["error"], &event["response"]["error"]]
            .into_iter()
            .find(|error| !error.is_null())
            .map(Value::to_string)
    };
    lines
        .filter_map(|data| serde_json::from_str(data).ok())
        .find_map(error)
}

impl Observer {
    pub(super) fn new(
        launcher: &'static Launcher,
        folder: PathBuf,
        text: Option<&str>,
        skill: Option<String>,
    ) -> Self {
        let text = text.unwrap_or_default();
        // Some harnesses leave out frontmatter and comments.
        let file = Document::new(
            PathBuf::new(),
            PathBuf::new(),
            text.into(),
            text.len() as u64,
        );
        let prose = inctx_files::frontmatter::without_comments(&file.into(), body_start(text));
        let lines = prose
            .text()
            .lines()
            .map(plain_line)
            .filter(|line| !line.is_empty())
            .collect();
        Self {
            launcher,
            folder,
            lines,
            skill,
            calls: BTreeSet::new(),
            record: Record::default(),
        }
    }

    fn tokens(&self, blocks: &[Block]) -> usize {
        let text = |block: &Block| {
            if matches!(block.place, Place::Tool(_)) {
                block.value.to_string()
            } else {
                block.text()
            }
        };
        let fixed = |text: String| {
            text.replace(&*self.folder.to_string_lossy(), FIXED_FOLDER)
                .replace(paths::name(&self.folder), "work")
        };
        blocks
            .iter()
            .map(|block| {
                tiktoken_rs::o200k_base_singleton()
                    .encode_ordinary(&fixed(text(block)))
                    .len()
            })
            .sum()
    }

    /// Returns where the text is, if all its lines are in the request.
    fn place(&self, blocks: &[Block]) -> Option<DeliveryPlace> {
        let texts: Vec<_> = blocks
            .iter()
            .map(|block| block.text())
            .map(|text| unescaped(&text) + "\n" + &text)
            .map(|text| text.lines().map(plain_line).collect::<Vec<_>>().join("\n"))
            .collect();
        let holder = |line: &String| texts.iter().position(|text| text.contains(line));
        let block = &blocks[self
            .lines
            .iter()
            .max_by_key(|line| line.len())
            .and_then(holder)?];
        let is_system = block.place == Place::System
            || matches!(&block.place, Place::Message(_, role) if role == "developer" || role == "system");
        let place = if block.result().is_some() {
            DeliveryPlace::Result
        } else if is_system {
            DeliveryPlace::System
        } else {
            DeliveryPlace::Message
        };
        self.lines
            .iter()
            .all(|line| holder(line).is_some())
            .then_some(place)
    }

    fn add_calls(&mut self, blocks: &[Block]) {
        for call in blocks.iter().filter_map(Block::call) {
            let arguments = call.arguments.to_string();
            if !self
                .calls
                .insert(sha256(format!("{} {arguments}", call.id).as_bytes()))
            {
                continue;
            }
            let names_it = |name: &String| {
                arguments.contains(&format!("{name}/SKILL.md"))
                    || (call.name.to_lowercase().contains("skill") && arguments.contains(name))
            };
            self.record.skill_called |= self.skill.as_ref().is_some_and(names_it);
            for tool in (self.launcher.wire.tools)(&call.name, &call.arguments) {
                if let Tool::Shell { script, .. } = tool {
                    self.record.commands.push(script);
                }
            }
        }
    }

    /// Records a request that did not reach the provider.
    pub(super) fn add_unreachable(&mut self, why: String) {
        self.record.requests.push(Request {
            is_turn: true,
            error: Some(why),
            ..Request::default()
        });
    }

    /// Records a request, and returns what it used.
    pub(super) fn add(&mut self, copied: &CopiedExchange) -> Request {
        let body: Value =
            serde_json::from_str(&copied.take_request().unwrap_or_default()).unwrap_or_default();
        let reply = copied.take_reply();
        let blocks = copied.api.blocks(&body);
        let is_turn = (self.launcher.is_turn)(&body);
        let error = if copied.status >= 400 {
            Some(format!(
                "{} {}",
                copied.status,
                error_in(&reply).unwrap_or_default()
            ))
        } else {
            error_in(&reply)
        };
        self.add_calls(&blocks);
        if is_turn && error.is_none() {
            if self.record.first_request_tokens.is_none() {
                self.record.first_request_tokens = Some(self.tokens(&blocks));
            }
            if self.record.delivery.is_none()
                && let Some(place) = self.place(&blocks)
            {
                let turn = self.record.turns() + 1;
                self.record.delivery = Some(Delivery { turn, place });
            }
        }
        let mut usage = copied.api.usage(&events(&reply));
        // A provider that counts nothing must not be beyond the cap.
        if usage.input == 0 && error.is_none() {
            usage.input = tokens(&body.to_string()) as u64;
        }
        let request = Request {
            is_turn,
            error,
            usage,
        };
        self.record.requests.push(request.clone());
        request
    }
}
