//! Runs Hermes, a process for each message.

use std::time::{SystemTime, UNIX_EPOCH};

use inctx_context::Step;
use inctx_files::World;
use serde_json::json;

use super::bridges::home;
use crate::launch::{Headless, Invocation, Launcher, NEW, Play, Task, Wire, has_tools};

const WINDOW: u64 = 128_000;

pub(super) static LAUNCHER: Launcher = Launcher {
    program: "hermes",
    start: |world, url, resumes| start(world, &Task::probe(url), resumes),
    headless: Headless::new(|world, task| start(world, task, false)),
    play: |step| {
        Some(match step {
            Step::Read(path) => Play::Call("read_file", json!({"path": path})),
            Step::Write(path) => Play::Call("write_file", json!({"path": path, "content": NEW})),
            Step::Bash(command) => Play::Call("terminal", json!({"command": command})),
            Step::Skill(name) => Play::Call("skill_view", json!({"name": name})),
            Step::Change(..) => Play::Call("terminal", json!({"command": "true"})),
            Step::Compact => {
                Play::Fill("terminal", json!({"command": "true"}), WINDOW - 1000, false)
            }
            Step::Resume => Play::Resume,
            _ => return None,
        })
    },
    is_turn: has_tools,
    console: None,
    settings: &[
        "/skills/external_dirs",
        "/skills/disabled",
        "/context_file_max_chars",
    ],
    code_settings: &["/hooks", "/hooks_auto_accept", "/approvals", "/mcp_servers"],
    code: &["~/.hermes/shell-hooks-allowlist.json"],
    wire: Wire {
        tools: |name, input| vec![super::hook::tool(name, input)],
        ..Wire::PLAIN
    },
};

fn start(world: &World, task: &Task, resumes: bool) -> Invocation {
    let home = home(world);
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |time| time.as_secs());
    let overlay = json!({
        "model": {"provider": "custom", "default": task.model(), "base_url": format!("{}/v1", task.url), "api_key": task.key, "context_length": WINDOW},
        "agent": {"verify_on_stop": false},
        "model_catalog": {"enabled": false},
        "lsp": {"enabled": false},
        "security": {"tirith_enabled": false},
        "auxiliary": {"title_generation": {"enabled": false}},
    });
    let settings = vec![
        (home.join("probe/config.yaml"), overlay),
        // There are no switches for these two look-ups, and a fresh cache prevents them.
        (
            home.join(".update_check"),
            json!({"ts": now, "behind": 0, "rev": null, "ver": super::HARNESS.versions[0]}),
        ),
        (
            home.join("models_dev_cache.json"),
            json!({"probe": {"models": {}}}),
        ),
    ];
    let arguments = format!(
        "chat --quiet --toolsets file,terminal,skills {}",
        if resumes { "--continue" } else { "" }
    );
    Invocation {
        settings,
        files: vec![(home.join(".env"), format!("OPENAI_API_KEY={}\n", task.key))],
        ..Invocation::new(&arguments).option("-q", task.prompt)
    }
    .with([
        ("HERMES_MANAGED_DIR", &*home.join("probe").to_string_lossy()),
        ("HERMES_DISABLE_LAZY_INSTALLS", "1"),
        ("PYTHONHASHSEED", "0"),
    ])
}
