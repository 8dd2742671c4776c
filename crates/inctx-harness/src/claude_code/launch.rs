//! Runs Claude Code with JSON lines for the user's messages.

use inctx_context::Step;
use inctx_session::request::items;
use serde_json::{Value, json};

use crate::hook::all_text;
use crate::launch::{
    Console, GO_ON, Headless, Invocation, Launcher, NEW, Play, Subscription, Task, Wire, has_tools,
};

pub(super) static LAUNCHER: Launcher = Launcher {
    program: "claude",
    start: |_, url, resumes| {
        let flags = "-p --verbose --input-format stream-json --output-format stream-json";
        start(
            &format!("{flags} {}", if resumes { "--continue" } else { "" }),
            &Task::probe(url),
        )
    },
    headless: Headless {
        start: |_, task| start("", task).option("-p", task.prompt),
        key: "ANTHROPIC_API_KEY",
        subscription: Subscription::Token {
            variable: "CLAUDE_CODE_OAUTH_TOKEN",
            source: "`claude setup-token` makes it for a Claude subscription",
        },
        usual_model: Some("claude-sonnet-5"),
        takes_system: true,
        answering: Some(&super::answering::ANSWERING),
    },
    play,
    is_turn: |body| {
        let mut last = items(&body["messages"]).iter().rev().take(2);
        has_tools(body)
            && !last
                .any(|message| all_text(message).contains("\nCRITICAL: Respond with TEXT ONLY."))
    },
    console: Some(Console {
        open: |_| Vec::new(),
        say,
        compact: |session| say(session, "/compact"),
        is_idle: |line, _| line["type"] == "result",
    }),
    settings: &[
        "/claudeMdExcludes",
        "/skillOverrides",
        "/skillListingBudgetFraction",
        "/autoMemoryEnabled",
        "/autoMemoryDirectory",
        "/pluginConfigs/agents-md@builtin",
        "/projects/*/hasClaudeMdExternalIncludesApproved",
    ],
    code_settings: &["/hooks", "/mcpServers", "/enabledPlugins"],
    code: &[".mcp.json"],
    wire: Wire {
        sign: Some(("user-agent", "claude-cli/")),
        session: &["x-claude-code-session-id"],
        thread: &["x-claude-code-agent-id"],
        tools: |name, input| vec![super::hook::tool(name, input)],
        ..Wire::PLAIN
    },
};

fn start(flags: &str, task: &Task) -> Invocation {
    // A key would be used in preference to the token.
    let key = if task.uses_subscription { "" } else { task.key };
    let invocation = Invocation::new(&format!(
        "--allowedTools Read,Write,Edit,Grep,Bash,Skill,Agent {flags}"
    ));
    invocation
        .option("--model", task.model)
        .option("--append-system-prompt", task.system)
        .with([
            ("ANTHROPIC_BASE_URL", task.url),
            ("ANTHROPIC_API_KEY", key),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ])
}

fn say(_session: &str, text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

fn play(step: &Step) -> Option<Play> {
    Some(match step {
        Step::Read(path) => Play::Call("Read", json!({"file_path": path})),
        Step::Write(path) => Play::Call("Write", json!({"file_path": path, "content": NEW})),
        Step::Edit(path) => Play::Call(
            "Edit",
            json!({"file_path": path, "old_string": "\n", "new_string": " edited\n", "replace_all": true}),
        ),
        Step::Grep(path) => Play::Call(
            "Grep",
            json!({"pattern": ".", "path": path, "output_mode": "content"}),
        ),
        Step::Bash(command) => Play::Call("Bash", json!({"command": command})),
        Step::Skill(name) => Play::Call("Skill", json!({"skill": name})),
        Step::Subagent(kind) => Play::Delegate(
            "Agent",
            json!({"subagent_type": kind, "description": "task", "prompt": "task", "run_in_background": false}),
        ),
        Step::Prompt(text) => Play::Say(text.clone()),
        Step::Change(..) => Play::Say(GO_ON.into()),
        Step::Compact => Play::Compact,
        Step::Resume => Play::Resume,
        _ => return None,
    })
}
