//! Runs Copilot CLI for one prompt, in its offline mode.

use inctx_context::Step;
use inctx_files::World;
use serde_json::json;

use crate::launch::{
    Headless, Invocation, Launcher, NEW, Play, Subscription, Task, Wire, has_tools,
};

const WINDOW: u64 = 1_000_000;

pub(super) static LAUNCHER: Launcher = Launcher {
    program: "copilot",
    start: |world, url, _| start(world, &Task::probe(url)),
    headless: Headless {
        subscription: Subscription::Unusable(
            "with its token the requests go straight to GitHub, where inctx cannot count them",
        ),
        ..Headless::new(start)
    },
    play: |step| {
        let shell = |command: &str| json!({"command": command, "description": "step"});
        Some(match step {
            Step::Read(path) => Play::Call("view", json!({"path": path})),
            Step::Write(path) => Play::Call("create", json!({"path": path, "file_text": NEW})),
            Step::Skill(name) => Play::Call("skill", json!({"skill": name})),
            Step::Bash(command) => Play::Call("bash", shell(command)),
            Step::Change(..) => Play::Call("bash", shell("true")),
            // It compacts in the background.
            Step::Compact => Play::Fill("bash", shell("sleep 1"), WINDOW, true),
            Step::Subagent(kind) => Play::Delegate(
                "task",
                json!({"agent_type": kind, "name": "child", "description": "task", "prompt": "task", "mode": "sync"}),
            ),
            _ => return None,
        })
    },
    is_turn: has_tools,
    console: None,
    settings: &["/trustedFolders"],
    code_settings: &["/hooks", "/version", "/mcpServers"],
    code: &[
        ".github/hooks",
        ".mcp.json",
        "~/.copilot/hooks",
        "~/.copilot/mcp-config.json",
    ],
    wire: Wire {
        tools: |name, input| vec![super::hook::tool(name, input)],
        ..Wire::PLAIN
    },
};

fn start(world: &World, task: &Task) -> Invocation {
    // That file has the user's own list of trusted folders.
    let trust = if world.is_file(&super::home(world).join("config.json")) {
        ""
    } else {
        "--trust-folder"
    };
    Invocation::new(&format!("--allow-all-tools --allow-all-paths {trust}"))
        .option("-p", task.prompt)
        .with([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_PROVIDER_BASE_URL", task.url),
            ("COPILOT_PROVIDER_API_KEY", task.key),
            ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", &WINDOW.to_string()),
            ("COPILOT_MODEL", task.model()),
        ])
}
