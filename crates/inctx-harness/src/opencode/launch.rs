//! Runs OpenCode, or a fork of it, for one prompt.

use inctx_context::Step;
use serde_json::json;

use crate::launch::{Headless, Invocation, Launcher, NEW, Play, Task, Wire, has_tools};

const WINDOW: u64 = 1_000_000;

pub(crate) const LAUNCHER: Launcher = Launcher {
    program: "opencode",
    start: |_, url, _| start("OPENCODE", &Task::probe(url)),
    headless: Headless::new(|_, task| start("OPENCODE", task)),
    play: |step| {
        let shell = |command: &str| json!({"command": command, "description": "step"});
        Some(match step {
            Step::Read(path) => Play::Call("read", json!({"filePath": path})),
            Step::Write(path) => Play::Call("write", json!({"filePath": path, "content": NEW})),
            Step::Skill(name) => Play::Call("skill", json!({"name": name})),
            Step::Bash(command) => Play::Call("bash", shell(command)),
            Step::Change(path, text) => Play::Call(
                "bash",
                shell(&format!("true {}", path.as_os_str().len() + text.len())),
            ),
            Step::Compact => Play::Fill("bash", shell("true"), WINDOW, false),
            Step::Subagent(kind) => Play::Delegate(
                "task",
                json!({"subagent_type": kind, "description": "task", "prompt": "task"}),
            ),
            _ => return None,
        })
    },
    is_turn: has_tools,
    console: None,
    settings: &["/instructions", "/skills/paths", "/permission/skill"],
    code_settings: &["/mcp", "/plugin"],
    code: &[".opencode/plugins", "~/.config/opencode/plugins"],
    wire: Wire {
        sign: Some(("user-agent", "opencode/")),
        session: &["x-parent-session-id", "x-session-affinity"],
        thread: &["x-session-affinity"],
        tools: |name, input| vec![crate::hook::relay::tool(name, input)],
        ..Wire::PLAIN
    },
};

/// `prefix` starts the names of its environment variables.
pub(crate) fn start(prefix: &str, task: &Task) -> Invocation {
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": task.url, "apiKey": task.key},
        "models": {task.model(): {"limit": {"context": WINDOW, "output": 16_384}}},
    });
    let config = json!({
        "provider": {"probe": provider},
        "enabled_providers": ["probe"],
        "share": "disabled",
        "snapshot": false,
        "permission": {"bash": "allow", "external_directory": "allow"},
    });
    let mut invocation = Invocation::new("run --title probe")
        .option("--model", &*format!("probe/{}", task.model()))
        .option("--", task.prompt);
    if task.model.is_none() {
        invocation = invocation.with([("npm_config_offline", "true")]);
    }
    let off = [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "LSP_DOWNLOAD",
        "DEFAULT_PLUGINS",
    ]
    .map(|name| (format!("{prefix}_DISABLE_{name}"), "1".into()));
    invocation.variables.extend(
        off.into_iter()
            .chain([(format!("{prefix}_CONFIG_CONTENT"), config.to_string())]),
    );
    invocation
}
