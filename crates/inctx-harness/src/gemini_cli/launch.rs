//! Runs Gemini CLI for one prompt. It compacts only what comes before a later one, so that step cannot be played.

use inctx_context::Step;
use inctx_files::World;
use serde_json::json;

use super::bridges::home;
use crate::launch::{
    Headless, Invocation, Launcher, NEW, Play, Subscription, Task, Wire, has_tools,
};

pub(super) static LAUNCHER: Launcher = Launcher {
    program: "gemini",
    start: |world, url, _| start(world, &Task::probe(url)),
    headless: Headless {
        key: "GEMINI_API_KEY",
        subscription: Subscription::Unusable("it has no token for unattended use"),
        ..Headless::new(start)
    },
    play: |step| {
        Some(match step {
            Step::Read(path) => Play::Call("read_file", json!({"file_path": path})),
            Step::Write(path) => {
                Play::Call("write_file", json!({"file_path": path, "content": NEW}))
            }
            Step::Skill(name) => Play::Call("activate_skill", json!({"name": name})),
            Step::Bash(command) => Play::Call("run_shell_command", json!({"command": command})),
            Step::Change(path, text) => Play::Call(
                "run_shell_command",
                json!({"command": format!("true {}", path.as_os_str().len() + text.len())}),
            ),
            _ => return None,
        })
    },
    is_turn: has_tools,
    console: None,
    settings: &[
        "/context/fileName",
        "/context/memoryBoundaryMarkers",
        "/context/fileFiltering",
        "/skills",
    ],
    code_settings: &["/hooks", "/mcpServers"],
    code: &[],
    wire: Wire {
        sign: Some(("user-agent", "GeminiCLI")),
        tools: |name, input| vec![super::hook::tool(name, input)],
        ..Wire::PLAIN
    },
};

fn start(world: &World, task: &Task) -> Invocation {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    // Untrusted, it makes no request at all.
    let variables = [
        ("GOOGLE_GEMINI_BASE_URL", task.url),
        ("GEMINI_API_KEY", task.key),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ];
    Invocation {
        settings: vec![(home(world).join("settings.json"), settings)],
        ..Invocation::new("--approval-mode yolo")
            .option("-p", task.prompt)
            .option("--model", task.model.unwrap_or("gemini-2.5-pro"))
    }
    .with(variables)
}
