//! Runs Codex as its own front ends do, through `codex app-server`.

use inctx_context::Step;
use serde_json::{Value, json};

use super::transcript::tool;
use crate::hook::Tool;
use crate::launch::{
    Console, GO_ON, Headless, Invocation, Launcher, Play, Subscription, Task, Wire,
};

pub(super) static LAUNCHER: Launcher = Launcher {
    program: "codex",
    start: |_, url, _| start("app-server", &Task::probe(url)),
    headless: Headless {
        subscription: Subscription::Token {
            variable: "CODEX_ACCESS_TOKEN",
            source: "only ChatGPT Business and Enterprise workspaces have such access tokens",
        },
        usual_model: Some("gpt-6.1-sol"),
        takes_system: true,
        answering: Some(&super::answering::ANSWERING),
        ..Headless::new(|_, task| {
            // A JSON string is a TOML one too.
            let system = task
                .system
                .map(|text| format!("developer_instructions={}", json!(text)));
            start("exec --sandbox danger-full-access", task)
                .option("--model", task.model)
                .option("-c", system.as_deref())
                .option("--", task.prompt)
        })
    },
    play,
    is_turn: |body| {
        !body["client_metadata"]["x-codex-turn-metadata"]
            .as_str()
            .is_some_and(|facts| facts.contains("\"request_kind\":\"compaction\""))
    },
    console: Some(Console {
        open: |thread| {
            let open = if thread.is_empty() {
                call("thread/start", json!({}))
            } else {
                call("thread/resume", json!({"threadId": thread}))
            };
            vec![
                call(
                    "initialize",
                    json!({"clientInfo": {"name": "inctx", "version": "1"}}),
                ),
                open,
            ]
        },
        say: |thread, text| {
            let input = json!([{"type": "text", "text": text}]);
            call(
                "turn/start",
                json!({"threadId": thread, "input": input, "approvalPolicy": "never", "sandboxPolicy": {"type": "externalSandbox"}}),
            )
        },
        compact: |thread| call("thread/compact/start", json!({"threadId": thread})),
        is_idle: |line, thread| {
            let opened = line["result"]["thread"]["id"].as_str();
            if let Some(id) = opened {
                *thread = id.into();
            }
            opened.is_some()
                || (line["method"] == "turn/completed" && line["params"]["threadId"] == **thread)
        },
    }),
    settings: &[
        "/project_doc_max_bytes",
        "/project_doc_fallback_filenames",
        "/project_root_markers",
        "/developer_instructions",
        "/model_instructions_file",
        "/skills",
        "/features/omit_skill_descriptions",
        "/projects/*/trust_level",
        "/policy/allow_implicit_invocation",
    ],
    code_settings: &["/hooks", "/mcp_servers"],
    code: &[".codex/hooks.json", "~/.codex/hooks.json"],
    wire: Wire {
        sign: Some(("x-codex-window-id", "")),
        session: &["session-id", "session_id"],
        thread: &["thread-id"],
        tools,
        arguments: |url| vec![format!("-copenai_base_url='{url}'")],
    },
};

fn start(
    command: &str,
    Task {
        url,
        key,
        uses_subscription,
        ..
    }: &Task,
) -> Invocation {
    // ChatGPT's address for Codex has no version in it.
    let access = if *uses_subscription {
        format!("base_url='{url}',requires_openai_auth=true")
    } else {
        format!("base_url='{url}/v1',env_key='OPENAI_API_KEY'")
    };
    let provider =
        format!("-cmodel_provider='probe' -cmodel_providers.probe={{name='probe',{access}}}");
    let quiet =
        "-canalytics.enabled=false -ccheck_for_update_on_startup=false -cfeatures.plugins=false";
    Invocation::new(&format!("{command} {provider} {quiet}")).with([("OPENAI_API_KEY", *key)])
}

fn call(method: &str, parameters: Value) -> Value {
    json!({"id": method, "method": method, "params": parameters})
}

fn play(step: &Step) -> Option<Play> {
    let script = |tool: &str, argument: Value| {
        Play::Call(
            "exec",
            format!("text(await tools.{tool}({argument}))").into(),
        )
    };
    Some(match step {
        Step::Read(path) => script(
            "exec_command",
            json!({"cmd": format!("cat '{}'", path.to_string_lossy().replace('\'', r"'\''"))}),
        ),
        Step::Write(path) => script(
            "apply_patch",
            format!(
                "*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch",
                path.display()
            )
            .into(),
        ),
        Step::Bash(command) => script("exec_command", json!({"cmd": command})),
        Step::Subagent(turns) => Play::Delegate(
            "collaboration.spawn_agent",
            json!({"task_name": "child", "message": "work", "fork_turns": turns}),
        ),
        Step::Skill(name) => Play::Say(format!("${name}")),
        Step::Prompt(text) => Play::Say(text.clone()),
        Step::Change(..) => Play::Say(GO_ON.into()),
        Step::Compact => Play::Compact,
        Step::Resume => Play::Resume,
        _ => return None,
    })
}

/// Of a script's calls, only those whose patch or command is a literal can be read.
fn tools(name: &str, input: &Value) -> Vec<Tool> {
    let script = match input.as_str() {
        Some(script) if name == "exec" => script,
        _ => return vec![tool(name, input.clone())],
    };
    let literal = |text: &str| match text.strip_prefix('`') {
        Some(rest) => rest.split_once('`').map(|(text, _)| text.to_owned()),
        None => serde_json::Deserializer::from_str(text)
            .into_iter::<String>()
            .next()?
            .ok(),
    };
    let patches = script
        .match_indices("*** Begin Patch")
        .filter_map(|(at, _)| literal(script.get(at.checked_sub(1)?..)?));
    let commands = script
        .split("cmd")
        .skip(1)
        .filter_map(|rest| literal(rest.trim_start_matches('"').strip_prefix(':')?.trim_start()));
    patches
        .map(Tool::Patch)
        .chain(commands.map(|script| Tool::Shell {
            script,
            folder: None,
        }))
        .collect()
}
