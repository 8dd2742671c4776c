//! Has the user's Codex answer one question.
//!
//! Codex has no one switch for its tools. `--ignore-user-config` would drop the user's provider and model too, so
//! the configuration is loaded, and what runs something is overridden.

use std::collections::BTreeSet;
use std::path::PathBuf;

use inctx_files::World;
use serde_json::{Value, json};

use super::config::Config;
use super::skills::Skills;
use crate::launch::{AnswerSetup, Answering, Invocation};

pub(super) static ANSWERING: Answering = Answering {
    preflight: &["debug", "models"],
    start,
    read,
    also_sends: global_instructions,
};

const DISABLED_FEATURES: &[&str] = &[
    "apps",
    "code_mode",
    "code_mode_only",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "unbounded_connection_retries",
    "view_image",
];

const SETTINGS: &[&str] = &[
    "agents.enabled=false",
    "analytics.enabled=false",
    "approval_policy='never'",
    "check_for_update_on_startup=false",
    "developer_instructions=''",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search='disabled'",
];

fn start(world: &World, setup: &AnswerSetup) -> Result<Invocation, String> {
    let mut invocation =
        Invocation::new("exec --json --ephemeral --skip-git-repo-check --sandbox read-only");
    for feature in DISABLED_FEATURES {
        invocation = invocation.option("--disable", *feature);
    }
    let mut settings: Vec<String> = SETTINGS.iter().map(ToString::to_string).collect();
    settings.extend(user_extensions_off(world));
    for (key, name, text) in [
        (
            "model_instructions_file",
            "system.md",
            setup.system.to_owned(),
        ),
        (
            "model_catalog_json",
            "models.json",
            without_tools(setup.preflight_output)?,
        ),
    ] {
        let path = setup.scratch.join(name);
        settings.push(format!("{key}={}", toml_string(&path.to_string_lossy())));
        invocation.files.push((path, text));
    }
    for setting in &settings {
        invocation = invocation.option("-c", setting.as_str());
    }
    invocation.arguments.push("-".into());
    Ok(invocation)
}

/// A JSON string is a TOML one too.
fn toml_string(text: &str) -> String {
    json!(text).to_string()
}

/// Returns the settings that turn off the user's MCP servers and skills, which can be done only by name.
fn user_extensions_off(world: &World) -> [String; 2] {
    let config = Config::read(world);
    let mut servers = BTreeSet::new();
    for (table, _) in config.settings.each("/mcp_servers") {
        for name in table.as_object().into_iter().flat_map(|table| table.keys()) {
            servers.insert(format!("{}={{enabled=false}}", toml_string(name)));
        }
    }
    let mut skills = BTreeSet::new();
    for name in Skills::discover(world, &config).names() {
        skills.insert(format!("{{name={},enabled=false}}", toml_string(name)));
    }
    [
        format!("mcp_servers={{{}}}", Vec::from_iter(servers).join(",")),
        format!("skills.config=[{}]", Vec::from_iter(skills).join(",")),
    ]
}

/// A model's entry in the catalog brings tools that no setting removes, so Codex is given a copy without them.
fn without_tools(catalog: &str) -> Result<String, String> {
    let mut catalog: Value = serde_json::from_str(catalog).unwrap_or_default();
    let models = catalog.get_mut("models").and_then(Value::as_array_mut);
    let models = models.ok_or("`codex debug models` printed no list of models")?;
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        for key in ["tool_mode", "multi_agent_version", "apply_patch_tool_type"] {
            model.shift_remove(key);
        }
        model.insert("experimental_supported_tools".into(), json!([]));
        model.insert("supports_search_tool".into(), false.into());
    }
    Ok(catalog.to_string())
}

fn read(output: &str) -> Option<Result<String, String>> {
    let mut message = None;
    for line in output.lines() {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                message = event["item"]["text"].as_str().map(str::to_owned);
            }
            Some("turn.completed") => return Some(Ok(message.unwrap_or_default())),
            Some("turn.failed") => return Some(Err(event["error"]["message"].as_str()?.into())),
            _ => {}
        }
    }
    None
}

/// Returns the user's global `AGENTS.md`, which Codex always sends.
fn global_instructions(world: &World) -> Vec<PathBuf> {
    let home = super::bridges::home(world);
    for name in ["AGENTS.override.md", "AGENTS.md"] {
        let path = home.join(name);
        if world.is_file(&path)
            && world
                .read(&path)
                .is_some_and(|file| !file.text.trim().is_empty())
        {
            return vec![path];
        }
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_answer_is_the_last_message_of_a_turn_that_completed() {
        let said = |text| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
        let messages = format!("{}\n{}\n", said("Thinking."), said("{}"));
        for (end, expected) in [
            (r#"{"type":"turn.completed"}"#, Some(Ok("{}".into()))),
            (
                r#"{"type":"turn.failed","error":{"message":"401"}}"#,
                Some(Err("401".into())),
            ),
            ("", None),
        ] {
            assert_eq!(super::read(&format!("{messages}{end}")), expected, "{end}");
        }
    }
}
