//! Pi's sessions: a tree of entries. From version 1 on they hold the system prompt's sections.

use inctx_context::{Reason, Source};

use super::bridges::home;
use super::hook::tool;
use crate::transcript::text::{between, first_between, tagged_entries};
use crate::transcript::{
    Format, Load, Reader, Recorder, Recorders, Records, Row, Speech, Storage, files_under,
};

pub(super) static FORMAT: Format = Format {
    likely_places: None,
    places: |world| files_under(&home(world).join("sessions"), 1, ".jsonl"),
    storage: Storage::Lines {
        recognises: |row| row.word("type") == "session" && row.has("cwd"),
        folder: |_, row| row.path("cwd"),
        companions: |_, _| Vec::new(),
        reader: |_| {
            Box::new(Rows {
                is_known_format: false,
            })
        },
    },
};

const NEWEST_FORMAT: u64 = 3;

struct Rows {
    is_known_format: bool,
}

impl Reader for Rows {
    fn take(&mut self, row: &Row, threads: &mut Recorders) -> bool {
        let recorder = threads.named("").at(row.time("timestamp"));
        let message = row.row("message");
        if message.word("role") == "assistant" {
            add_reply(&message, recorder);
        }
        let depth = recorder.link(row.word("id"), row.word("parentId"));
        recorder.rewind(depth);
        match (row.word("type"), message.word("role")) {
            ("session", _) => {
                self.is_known_format = row.number("version") <= NEWEST_FORMAT;
                let thread = &mut recorder.thread;
                thread.session = row.text("id");
                thread.folder = row.path("cwd").unwrap_or_default();
                thread.notes.extend(
                    (!self.is_known_format).then(|| "Its format is newer than inctx knows.".into()),
                );
            }
            ("message", "system") => self.add_sections(&message, recorder),
            ("message", "user") => {
                let text = message.content("content");
                recorder.message(row.word("id"), Speech::Prompt, || text.clone());
                if let Some((head, body)) = text
                    .strip_prefix("<skill ")
                    .and_then(|rest| rest.split_once(">\n"))
                {
                    let [name, path] =
                        ["name=\"", "location=\""].map(|key| first_between(head, key, "\""));
                    recorder.load(Load::body(
                        name,
                        Some(path.into()),
                        body.rsplit_once("</skill>").map_or(body, |(body, _)| body),
                    ));
                }
            }
            ("message", "toolResult") => {
                recorder.result(message.word("toolCallId"), !message.is("isError"), || {
                    message.content("content")
                });
                recorder.find_hook_text(message.raw("content"), || message.content("content"));
            }
            ("custom_message", _) => {
                recorder.find_reminder(row.raw("content"));
                recorder.find_hook_text(row.raw("content"), || row.content("content"))
            }
            ("compaction", _) => {
                recorder.compact(
                    recorder
                        .depth(row.word("firstKeptEntryId"))
                        .map_or(usize::MAX, |depth| depth + 1),
                );
                self.add_sections(&row.row("systemMessage"), recorder);
            }
            (
                "message"
                | "model_change"
                | "thinking_level_change"
                | "branch_summary"
                | "custom"
                | "label"
                | "session_info",
                _,
            ) => {}
            _ => return false,
        }
        true
    }
}

fn add_reply(message: &Row, recorder: &mut Recorder) {
    recorder.model(message.word("model"));
    recorder.turn();
    recorder.message("", Speech::Reply, || message.content("content"));
    let usage = message.row("usage");
    let [fresh, read, written, output] =
        ["input", "cacheRead", "cacheWrite", "output"].map(|key| usage.number(key));
    recorder.usage(
        fresh.saturating_add(read).saturating_add(written),
        read,
        written,
        output,
    );
    for call in message
        .rows("content")
        .iter()
        .filter(|part| part.word("type") == "toolCall")
    {
        recorder.named_call(
            call.word("id"),
            call.word("name"),
            &call.value("arguments"),
            tool,
        );
    }
}

impl Rows {
    /// A later system message holds only the sections that changed.
    fn add_sections(&self, message: &Row, recorder: &mut Recorder) {
        let sections = message.row("sections");
        let changed = |name| (!sections.raw(name).is_empty()).then(|| sections.text(name));
        if message.has("sections") && self.is_known_format {
            recorder.thread.records = Records {
                start_files: true,
                attached_files: true,
                skill_entries: true,
                ..Records::default()
            };
        }
        if let Some(text) = changed("addendum") {
            recorder.replace_lasting(
                &[Source::Unattributed],
                vec![Load::nameless(
                    Reason::Start,
                    first_between(&text, "<addendum>", "</addendum>"),
                )],
            );
        }
        if let Some(text) = changed("project_context") {
            let files = between(
                &text,
                "<project_instructions path=\"",
                "</project_instructions>",
            )
            .filter_map(|file| file.split_once("\">"));
            recorder.replace_lasting(
                &[Source::File],
                files
                    .map(|(path, text)| Load::file(Reason::Start, path, text))
                    .collect(),
            );
        }
        if let Some(text) = changed("skills") {
            recorder.replace_lasting(&[Source::SkillEntry], tagged_entries(&text));
        }
    }
}
