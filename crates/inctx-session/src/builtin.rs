//! The tools that a session runs itself. They are always there, since a change of tools breaks the cache.

use std::path::Path;

use serde_json::json;

use crate::clean::{cleaned, page};
use crate::log::{Entry, Passage, Row};
use crate::state::State;
use crate::supply::reference;
use crate::{Call, Tool};
use inctx_context::{Reason, Source};
use inctx_files::{World, paths};

const LOAD_SKILL: &str = "load_skill";
const READ_MORE: &str = "read_more";
pub(super) const DISPATCHER: &str = "call_tool";

pub(super) fn tools() -> Vec<Tool> {
    let schema = |properties, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let text = json!({"type": "string"});
    let file = json!({"type": "string", "description": "A path from the skill's folder."});
    let arguments = json!({"type": "string", "description": "A JSON object."});
    vec![
        Tool::new(
            LOAD_SKILL,
            "Load a skill's instructions, or a further file of it.",
            schema(json!({"name": text, "file": file}), &["name"]),
        ),
        Tool::new(
            READ_MORE,
            "Read on in a result that was cut.",
            schema(
                json!({"id": text, "offset": {"type": "integer"}}),
                &["id", "offset"],
            ),
        ),
        Tool::new(
            DISPATCHER,
            "Call a tool that was announced in the conversation.",
            schema(
                json!({"name": text, "arguments": arguments}),
                &["name", "arguments"],
            ),
        ),
    ]
}

/// The row for a call's output, cleaned and cut to `limit` bytes.
pub(super) fn result(id: &str, outcome: Result<&str, &str>, limit: usize) -> Row {
    let mut whole = cleaned(outcome.unwrap_or_else(|text| text));
    if whole.trim().is_empty() {
        whole = "(No output.)".into();
    }
    let shown = Passage {
        text: page(id, &whole, 0, limit),
        loads: Vec::new(),
    };
    Row::Result {
        id: id.into(),
        is_error: outcome.is_err(),
        whole: (whole.len() > limit).then_some(whole),
        shown,
        skill: None,
    }
}

fn further_file(world: &World, id: &str, skill: &Path, name: &str, limit: usize) -> Row {
    let path = paths::resolve(paths::parent(skill), name);
    let Some(file) = (world.inside(paths::parent(skill), &path) && world.is_file(&path))
        .then(|| world.read(&path))
        .flatten()
    else {
        return result(id, Err(&format!("This skill has no file `{name}`.")), limit);
    };
    let mut row = result(id, Ok(&file.text), limit);
    if let Row::Result { shown, whole, .. } = &mut row {
        let end = whole
            .as_ref()
            .and_then(|_| shown.text.rfind('\n'))
            .unwrap_or(shown.text.len());
        let cut = whole.as_ref().map(|whole| (end, whole.len()));
        let sha256 = file.sha256().map(str::to_owned);
        shown.loads.push(Entry {
            source: Source::File,
            path,
            name: None,
            reason: Reason::Skill,
            trigger: Some(skill.into()),
            sha256,
            cut,
            range: 0..end,
        });
    }
    row
}

fn load_skill(world: &World, state: &State, call: &Call, limit: usize) -> Row {
    let reference = reference(world, &state.window.scopes).0;
    let name = call.arguments["name"].as_str().unwrap_or_default();
    // One that only the user may call is the model's to read once the user has called it.
    let skills = || {
        reference
            .skills()
            .iter()
            .filter(|skill| !skill.is_manual() || state.skills.contains(&skill.name))
    };
    match (
        skills().find(|skill| skill.name == name),
        call.arguments["file"]
            .as_str()
            .filter(|file| !file.is_empty()),
    ) {
        (Some(skill), Some(file)) => further_file(world, &call.id, skill.path(), file, limit),
        (Some(skill), None) => {
            let shown = Passage {
                text: "Its instructions are in a system reminder.".into(),
                loads: Vec::new(),
            };
            Row::Result {
                id: call.id.clone(),
                is_error: false,
                shown,
                whole: None,
                skill: Some(skill.name.clone()),
            }
        }
        (None, _) => {
            let all: String = skills()
                .map(|skill| format!("\n- {}", skill.entry().text()))
                .collect();
            result(
                &call.id,
                Err(&format!("There is no skill `{name}`. These are all:{all}")),
                limit,
            )
        }
    }
}

/// The result, if the session has one without the caller: for its own tools, and for a call that cannot be made.
pub(super) fn run(world: &World, state: &State, call: &Call, limit: usize) -> Option<Row> {
    let refusal = |text: &str| result(&call.id, Err(text), limit);
    Some(match &*call.name {
        name if state.tool(name).is_none() => refusal(&format!("There is no tool `{name}`.")),
        _ if !call.arguments.is_object() => refusal("The arguments are not a JSON object."),
        DISPATCHER => refusal("Give the name of another tool."),
        LOAD_SKILL => load_skill(world, state, call, limit),
        READ_MORE => match call.arguments["id"]
            .as_str()
            .and_then(|id| state.window.long_results.get_key_value(id))
        {
            Some((id, whole)) => {
                let text = page(
                    id,
                    whole,
                    call.arguments["offset"].as_f64().unwrap_or(0.0) as usize,
                    limit,
                );
                let text = if text.is_empty() {
                    "(No more.)".into()
                } else {
                    text
                };
                Row::Result {
                    id: call.id.clone(),
                    is_error: false,
                    shown: Passage {
                        text,
                        loads: Vec::new(),
                    },
                    whole: None,
                    skill: None,
                }
            }
            None => refusal("No result with that id is kept."),
        },
        _ => return None,
    })
}
