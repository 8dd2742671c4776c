//! Delivery and a guard, end to end in the real Claude Code and Codex. `.ci/harnesses` installs them and runs these.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::hook_guards::RETRY;
use crate::support::Tree;

const RULE: &str = "so that every retry sends the same one";
const GUARD: &str = "breaks the guard `no-legacy-charge`";
/// What the model writes in `src/payments`, one file a reply.
const WRITES: [(&str, &str); 3] = [("blind.ts", "let a;"), ("informed.ts", "let a;"), ("retry.ts", RETRY)];

/// The events of the reply to one request: a write of this path and text, or the end.
type Reply = fn(usize, Option<(&str, &str)>) -> Vec<Value>;

fn anthropic(turn: usize, write: Option<(&str, &str)>) -> Vec<Value> {
    let usage = json!({"input_tokens": 10, "output_tokens": 1});
    let message = json!({"id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
    let (block, delta, stop) = match write {
        Some((path, text)) => (
            json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": "Write", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"file_path": path, "content": text}).to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "done"}), "end_turn"),
    };
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

/// Each of its scripts swallows a denial.
fn responses(turn: usize, write: Option<(&str, &str)>) -> Vec<Value> {
    let item = match write {
        Some((path, text)) => {
            let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
            let patch = json!(format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"));
            let script = format!("try {{ await tools.apply_patch({patch}) }} catch {{}} text('ok')");
            json!({"type": "custom_tool_call", "call_id": format!("call_{turn}"), "name": "exec", "input": script})
        }
        None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}),
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 1, "total_tokens": 11});
    vec![
        json!({"type": "response.created", "response": {"id": "resp"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp", "usage": usage}}),
    ]
}

/// Plays the model until the server is unblocked, and returns the requests.
fn play(server: &Server, folder: &Path, reply: Reply) -> Vec<String> {
    let mut requests = Vec::new();
    for mut request in server.incoming_requests() {
        let mut body = String::new();
        request.as_reader().read_to_string(&mut body).unwrap();
        let is_turn = body.contains("\"Write\"") || body.contains("apply_patch");
        let write = WRITES.get(requests.len()).filter(|_| is_turn).map(|(name, text)| (folder.join(name), *text));
        let events = reply(requests.len(), write.as_ref().map(|(path, text)| (path.to_str().unwrap(), *text)));
        requests.extend(is_turn.then_some(body));
        let stream: String = events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
            .collect();
        let kind = Header::from_bytes("content-type", "text/event-stream").unwrap();
        request.respond(Response::from_string(stream).with_header(kind)).unwrap();
    }
    requests
}

/// Starts the harness that `variable` names in the demo's `src`, and looks at what its model saw and what was written.
fn session(tree: Tree, variable: &str, reply: Reply, set_up: impl FnOnce(&mut Command, &str)) -> Vec<String> {
    let server = Server::http("127.0.0.1:0").unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_inctx")).parent().unwrap().display();
    let mut harness = Command::new("timeout");
    harness.args(["--signal=KILL", "120"]).arg(std::env::var_os(variable).expect("the harness's program"));
    harness.current_dir(tree.path("src")).stdin(Stdio::null()).env_clear();
    harness.env("HOME", tree.root.join("home")).env("PATH", format!("{programs}:/usr/bin:/bin"));
    set_up(&mut harness, &format!("http://{}", server.server_addr()));
    let folder = tree.path("src/payments");
    let (output, requests) = std::thread::scope(|scope| {
        let model = scope.spawn(|| play(&server, &folder, reply));
        let output = harness.output();
        server.unblock();
        (output.unwrap(), model.join().unwrap())
    });
    let holds = |text: &str| requests.iter().map(|request| request.contains(text)).collect::<Vec<_>>();
    assert_eq!(
        (holds(RULE), holds(GUARD)),
        (vec![false, true, true, true], vec![false, false, false, true]),
        "{output:?}"
    );
    assert_eq!(WRITES.map(|(name, _)| folder.join(name).exists()), [false, true, false]);
    assert!(requests[0].contains("needs a second reviewer"));
    requests
}

fn installed(harness: &str) -> Tree {
    let tree = Tree::demo();
    tree.commit();
    tree.text(&["sync"]);
    tree.text(&["install", "--harness", harness, "--trust"]);
    tree
}

fn claude(tree: Tree, arguments: &[&str]) -> Vec<String> {
    session(tree, "INCTX_CLAUDE_CODE", anthropic, |harness, url| {
        harness.args(["-p", "hello", "--allowedTools", "Write,Edit,Skill", "--add-dir", ".."]).args(arguments);
        harness.envs([
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "none"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
    })
}

#[test]
#[ignore = "needs Claude Code; .ci/harnesses runs it"]
fn claude_code() {
    assert_eq!(claude(installed("claude-code"), &[])[1].matches(RULE).count(), 1);
}

#[test]
#[ignore = "needs Claude Code; .ci/harnesses runs it"]
fn claude_code_with_the_plugin_alone_and_beside_the_installed_hook() {
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/claude-code");
    for enrolled_for in ["codex", "claude-code"] {
        assert!(claude(installed(enrolled_for), &["--plugin-dir", plugin])[0].contains("inctx:inctx"));
    }
}

#[test]
#[ignore = "needs Codex; .ci/harnesses runs it"]
fn codex() {
    session(installed("codex"), "INCTX_CODEX", responses, |harness, url| {
        let provider = format!("model_providers.test={{name='test',base_url='{url}/v1'}}");
        let settings = ["model_provider='test'", &provider, "analytics.enabled=false", "features.plugins=false"];
        harness
            .args(["exec", "--sandbox", "danger-full-access"])
            .args(settings.map(|setting| format!("-c{setting}")))
            .arg("hello");
    });
}
