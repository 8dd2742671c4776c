//! The database of OpenCode and its forks. It has the files that a read attached; start files leave no trace.

use std::path::{Path, PathBuf};

use inctx_context::Reason;
use inctx_files::{World, paths};
use jiff::Timestamp;
use rusqlite::Connection;

use crate::hook::relay::tool;
use crate::transcript::text::HOOK_MARKS;
use crate::transcript::{Format, Load, Recorder, Recorders, Row, Speech, Storage, files_under};

pub(crate) const FORMAT: Format = Format {
    likely_places: None,
    places: |world| databases(world, "opencode"),
    storage: Storage::Database {
        list: "SELECT id, directory, (SELECT count(*) || ' ' || coalesce(max(time_updated), 0) FROM part WHERE session_id = session.id) FROM session",
        read,
    },
};

const ATTACHED: &str = "\n<system-reminder>\nInstructions from: ";
const TOP_SESSION: &str = "
    WITH RECURSIVE line(id, parent) AS (
        SELECT id, parent_id FROM session WHERE id = ?1
        UNION SELECT session.id, session.parent_id FROM session, line WHERE session.id = line.parent)
    SELECT coalesce((SELECT id FROM line WHERE parent IS NULL), id), directory, version, time_created FROM session WHERE id = ?1";

pub(crate) fn databases(world: &World, name: &str) -> Vec<PathBuf> {
    let data = world
        .path_variable("XDG_DATA_HOME")
        .unwrap_or_else(|| world.home.join(".local/share"));
    files_under(&data.join(name), 0, ".db")
        .into_iter()
        .filter(|path| paths::name(path).starts_with(name))
        .collect()
}

fn time(milliseconds: i64) -> Option<Timestamp> {
    Timestamp::from_millisecond(milliseconds).ok()
}

fn read(database: &Connection, id: &str, threads: &mut Recorders) -> rusqlite::Result<()> {
    let (session, folder, version, created): (String, String, _, _) =
        database.query_row(TOP_SESSION, [id], |row| row.try_into())?;
    let recorder = threads
        .named(if session == id { "" } else { id })
        .at(time(created));
    let thread = &mut recorder.thread;
    thread.session = session;
    thread.folder = folder.into();
    thread.version = version;
    thread.records.attached_files = true;

    let mut messages = database.prepare(
        "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id",
    )?;
    let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
    let mut kept_from = usize::MAX;
    for message in messages.query_map([id], |row| <(String, i64, String)>::try_from(row))? {
        let (id, created, data) = message?;
        let message = Row::parse(&data).unwrap_or_default();
        recorder.at(time(created)).link(&id, "");
        match message.word("role") {
            "assistant" if message.is("summary") => recorder.compact(kept_from),
            "assistant" => {
                recorder.model(message.word("modelID"));
                recorder.turn();
                let tokens = message.row("tokens");
                let [read, written] = ["read", "write"].map(|key| tokens.row("cache").number(key));
                recorder.usage(
                    tokens
                        .number("input")
                        .saturating_add(read)
                        .saturating_add(written),
                    read,
                    written,
                    tokens.number("output"),
                );
            }
            _ => {}
        }
        for part in parts.query_map([&id], |row| row.get::<_, String>(0))? {
            let data = part?;
            let part = Row::parse(&data).unwrap_or_default();
            match part.word("type") {
                "tool" => add_call(&part, recorder),
                "text" if !part.is("synthetic") => {
                    let kind = if message.word("role") == "user" {
                        Speech::Prompt
                    } else {
                        Speech::Reply
                    };
                    recorder.message("", kind, || part.text("text"));
                }
                "compaction" => {
                    kept_from = recorder
                        .depth(part.word("tail_start_id"))
                        .map_or(usize::MAX, |depth| depth + 2)
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn add_call(part: &Row, recorder: &mut Recorder) {
    let id = part.word("callID");
    let state = part.row("state");
    let output = state.text("output") + &state.text("error");
    let before_hook = HOOK_MARKS.iter().fold(&*output, |text, mark| {
        text.split(mark).next().unwrap_or(text)
    });
    let (own, attached) = before_hook
        .split_once(ATTACHED)
        .unwrap_or((before_hook, ""));
    let is_ok = state.word("status") == "completed";
    recorder.named_call(id, part.word("tool"), &state.value("input"), tool);
    recorder.result(id, is_ok, || {
        own.split_once("<content>")
            .map_or(own, |(_, text)| text)
            .replace("</content>", "")
    });
    recorder.outcome(
        id,
        || is_ok && matches!(state.row("metadata").raw("exit"), "" | "0"),
        || own.into(),
    );
    let files = attached
        .trim_end()
        .trim_end_matches("</system-reminder>")
        .split("\nInstructions from: ");
    recorder.load_all(
        files
            .filter_map(|file| file.split_once('\n'))
            .map(|(path, text)| Load::file(Reason::Nested, path, text)),
    );
    if part.word("tool") == "skill" && is_ok {
        let facts = state.row("metadata");
        let body = own.splitn(3, '\n').last().unwrap_or(own);
        let body = body
            .rsplit_once("Base directory for this skill")
            .map_or(body, |(body, _)| body);
        recorder.load(Load::body(
            &facts.text("name"),
            facts
                .get::<&Path>("dir")
                .map(|folder| folder.join("SKILL.md")),
            body,
        ));
    }
    recorder.find_hook_text(&output, || output.clone());
}
