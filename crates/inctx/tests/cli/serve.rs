//! What the server refuses, logs and promises. `python/tests` has the official SDKs as its clients.

use serde_json::{Value, json};

use crate::team::Team;

#[test]
fn only_its_health_is_served_without_a_live_token() {
    let team = Team::sqlite().served();
    let token = team.token("gone");
    assert!(
        !team
            .tree
            .files()
            .values()
            .any(|text| text.contains(&token[6..]))
    );
    team.tree.text(&["memory", "token", "revoke", "gone"]);
    for (token, route) in ["", "wrong", &token].into_iter().flat_map(|token| {
        ["/openapi.json", "/mcp", "/review", "/v1/me", "/nothing"].map(|route| (token, route))
    }) {
        let (status, body) = team.http(token, &format!("GET {route}"), Value::Null);
        assert_eq!(
            (status, &body["error"]["type"]),
            (401, &json!("authentication_error"))
        );
    }
    assert_eq!(
        team.http("", "GET /health", Value::Null),
        (200, json!({"status": "ok"}))
    );
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let team = Team::sqlite().served();
    let status = |name, value| {
        team.request(&team.server.as_ref().unwrap().1, "GET /v1/me")
            .header(name, value)
            .send()
            .unwrap()
            .status()
            .as_u16()
    };
    assert_eq!(
        [
            status("host", "evil.example"),
            status("origin", "http://evil.example"),
            status("origin", "null")
        ],
        [403; 3]
    );
    assert_eq!(
        [status("host", "localhost:1"), status("origin", team.url())],
        [200; 2]
    );
}

#[test]
fn bad_requests_are_refused_in_one_form_and_change_nothing() {
    let team = Team::sqlite().served();
    let token = &team.server.as_ref().unwrap().1;
    let create = "POST /v1/memory_stores/project/memories";
    for (line, body, status) in [
        (create, json!({"path": "/../org/a", "content": "x"}), 400),
        (
            create,
            json!({"path": "/%252e%252e/a", "content": "x"}),
            400,
        ),
        (create, json!({"path": "a", "content": "x"}), 400),
        (create, json!({"path": "/a", "content": "\0"}), 400),
        (
            create,
            json!({"path": "/a", "content": "x".repeat(102_401)}),
            400,
        ),
        (
            create,
            json!({"path": "/a", "content": "x".repeat((2 << 20) + 1)}),
            413,
        ),
        (create, json!({"path": 1}), 400),
        (
            "GET /v1/memory_stores/project/memories?path_prefix=/%00/",
            Value::Null,
            400,
        ),
        ("GET /v1/memory_stores?limit=101", Value::Null, 400),
        ("DELETE /v1/memory_stores/org", Value::Null, 400),
        ("POST /v1/memory_stores/user/archive", Value::Null, 400),
        ("PUT /v1/memory_stores", Value::Null, 405),
        ("GET /v1/nothing", Value::Null, 404),
    ] {
        let (got, answer) = team.http(token, line, body);
        assert!(
            got == status && answer["type"] == "error" && answer["error"]["message"] != "",
            "{line}: {got} {answer}"
        );
    }
    for path in [
        "/memories/../etc/passwd",
        "/memories/project/..%2fa",
        "/etc/passwd",
        "/memoriesx/project/a",
        "/memories",
    ] {
        assert!(
            team.tool(
                token,
                "s",
                json!({"command": "create", "path": path, "file_text": "x"})
            )
            .0,
            "{path}"
        );
    }
    assert_eq!(team.ask("log")["versions"], json!([]));
}

#[cfg(unix)]
#[test]
fn it_logs_without_secrets_and_ends_cleanly() {
    let mut team = Team::sqlite().served();
    team.ask("search private");
    let (mut server, token) = team.server.take().unwrap();
    assert!(
        std::process::Command::new("kill")
            .arg(server.child.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    assert!(server.child.wait().unwrap().success());
    let log = team.tree.read("../log");
    assert!(
        log.contains(" home GET /v1/search 200 ")
            && !log.contains("private")
            && !log.contains(&token),
        "{log}"
    );
}

#[test]
fn the_openapi_document_is_as_promised() {
    let team = Team::sqlite().served();
    let mut document = team
        .http(
            &team.server.as_ref().unwrap().1,
            "GET /openapi.json",
            Value::Null,
        )
        .1;
    document["info"]["version"].take();
    for (path, item) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, item)| item["post"].is_object())
    {
        assert!(
            item["post"]["requestBody"].is_object()
                || path.ends_with("/archive")
                || path.ends_with("{id}/redact"),
            "{path}"
        );
    }
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}

#[test]
fn connections_without_a_token_cannot_keep_a_client_out() {
    use std::io::Read;

    let team = Team::sqlite().served();
    let address = team.url().trim_start_matches("http://");
    let mut idle: Vec<_> = (0..530)
        .map(|_| std::net::TcpStream::connect(address).unwrap())
        .collect();
    team.with("write /project/a.md", "x");
    // The oldest made room, long before its silence would have closed it.
    idle[0].set_nonblocking(true).unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
}
