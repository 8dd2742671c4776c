//! Every interface applies a token's rights. `access.rs` in `inctx-memory` has the table of each role's rights.

use serde_json::{Value, json};

use crate::team::{Piped, Team, outcome};

const TIERS: [&str; 4] = ["org", "project", "user", "agent"];
const OPERATIONS: [&str; 10] = [
    "read", "search", "log", "write", "move", "remove", "restore", "review", "redact", "import",
];

/// For each operation, and in it each tier: `y` for done, `p` for proposed, and `-` for refused.
const AGENT: &str = "yyyy yyyy yyyy pyyy pyyy pyyy ---- ---- ---- ----";
const MEMBER: &str = "yyyy yyyy yyyy pyyy pyyy pyyy -yyy -yyy --yy --yy";
const ADMIN: &str = "yyyy yyyy yyyy yyyy yyyy yyyy yyyy yyyy yyyy yyyy";
const OTHER_PROJECT: &str = "y-yy y-yy y-yy y-yy y-yy y-yy y-yy y-yy y-yy y-yy";

/// What one tier holds before each trial.
struct Scene<'a> {
    team: &'a Team,
    tier: &'a str,
    /// A note of its own.
    name: String,
    id: String,
    proposal: Value,
}

impl<'a> Scene<'a> {
    fn new(team: &'a Team, owner: &str, tier: &'a str, name: String) -> Self {
        let post = |route: &str, body| {
            team.http(
                owner,
                &format!("POST /v1/memory_stores/{tier}/{route}"),
                body,
            )
            .1
        };
        let id = post(
            "memories",
            json!({"path": format!("/{name}"), "content": format!("{name}secret")}),
        )["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let proposal = post(
            "proposals",
            json!({"path": format!("/{tier}/p{name}"), "text": "x"}),
        )["id"]
            .clone();
        Self {
            team,
            tier,
            name,
            id,
            proposal,
        }
    }

    fn path(&self) -> String {
        format!("/{}/{}", self.tier, self.name)
    }

    fn history(&self) -> Value {
        json!({"note": 1, "version": 1, "operation": "created", "path": self.path() + "i", "author": "x", "time": 1, "text": "x"})
    }

    fn mark(&self, operation: &str, is_refused: bool, text: &str) -> char {
        if text.contains("\"proposed\"") || text.contains("waits for") {
            return 'p';
        }
        let names_the_note = text.contains(&self.path());
        if operation == "search" && !names_the_note {
            return '-';
        }
        if is_refused {
            let reasons = ["may not", "is not for", "no such proposal"];
            assert!(
                reasons.iter().any(|reason| text.contains(reason)),
                "{operation}: {text}"
            );
            return '-';
        }
        if operation == "redact" && !names_the_note {
            '-'
        } else {
            'y'
        }
    }

    fn by_command(&self, operation: &str, token: Option<&str>, extra: &str) -> char {
        let path = self.path();
        let name = &self.name;
        self.team.tree.write(
            "../one.jsonl",
            &format!(
                "{}\n{}",
                json!({"format": "inctx-memory", "version": 1}),
                self.history()
            ),
        );
        let words = match operation {
            "search" => format!("search {name}"),
            "write" => format!("write {path} --force"),
            "move" => format!("mv {path} {path}2"),
            "remove" => format!("rm {path}"),
            "restore" => format!("restore {path} --version 1"),
            "review" => format!("review {} --accept", self.proposal),
            "redact" => "redact".into(),
            "import" => "import ../one.jsonl".into(),
            _ => format!("{operation} {path}"),
        };
        let mut command = self.team.command(&format!("{words} {extra}"));
        match token {
            Some(token) => command.env("INCTX_TOKEN", token),
            None => command.env("INCTX_STORE", &self.team.store),
        };
        let (code, answer) = outcome(
            command,
            &if operation == "redact" {
                format!("{name}secret")
            } else {
                "new".into()
            },
        );
        self.mark(operation, code != 0, &answer.to_string())
    }

    fn by_api(&self, operation: &str, token: &str) -> char {
        let store = format!("/v1/memory_stores/{}", self.tier);
        let id = &self.id;
        let (line, body) = match operation {
            "read" => (format!("GET {store}/memories/{id}"), json!({})),
            "search" => (format!("GET /v1/search?query={}", self.name), json!({})),
            "log" => (format!("GET {store}/memory_versions"), json!({})),
            "write" => (
                format!("POST {store}/memories/{id}"),
                json!({"content": "new"}),
            ),
            "move" => (
                format!("POST {store}/memories/{id}"),
                json!({"path": format!("/{}2", self.name)}),
            ),
            "remove" => (format!("DELETE {store}/memories/{id}"), json!({})),
            "review" => (
                format!("POST {store}/proposals/{}", self.proposal),
                json!({"accept": true}),
            ),
            _ => (
                format!("POST {store}/{operation}"),
                json!({"path": self.path(), "version": 1, "secret": format!("{}secret", self.name), "versions": [self.history()]}),
            ),
        };
        let (status, answer) = self.team.http(token, &line, body);
        self.mark(operation, status != 200, &answer.to_string())
    }

    /// `call` takes an MCP tool's name and arguments, and the same call for Anthropic's tool.
    fn by_tool(
        &self,
        operation: &str,
        call: impl FnOnce(&str, Value, Value) -> Option<(bool, String)>,
    ) -> Option<char> {
        let path = self.path();
        let long = format!("/memories{}", self.path());
        let (is_refused, text) = match operation {
            "read" => call(
                "memory_read",
                json!({"path": path}),
                json!({"command": "view", "path": long}),
            ),
            "search" => call("memory_search", json!({"query": self.name}), Value::Null),
            "write" => call(
                "memory_write",
                json!({"path": path + "2", "text": "x"}),
                json!({"command": "create", "path": long + "2", "file_text": "x"}),
            ),
            "move" => call(
                "memory_move",
                json!({"path": path, "to": path.clone() + "2"}),
                json!({"command": "rename", "old_path": long, "new_path": long.clone() + "2"}),
            ),
            "remove" => call(
                "memory_remove",
                json!({"path": path}),
                json!({"command": "delete", "path": long}),
            ),
            _ => None,
        }?;
        Some(self.mark(operation, is_refused, &text))
    }
}

/// `as_agent` is what is left of the token's rights when a model uses it.
fn check(grant: &str, own: &str, as_agent: &str) {
    let team = &Team::sqlite().served();
    let mut count = 0;
    // A token's `/agent` goes by its name, so the one that sets the scenes has the same.
    let all: Vec<_> = {
        let owner = team.token("x --role admin");
        let mut scene = |tier| {
            count += 1;
            Scene::new(team, &owner, tier, format!("n{count:04}"))
        };
        (0..5)
            .map(|_| OPERATIONS.map(|_| TIERS.map(&mut scene)))
            .collect()
    };
    team.tree.text(&["memory", "token", "revoke", "x"]);
    let token = &team.token(&format!("x {grant}"));
    let mut command = team.tree.command(&["mcp"]);
    command
        .env("INCTX_STORE", team.url())
        .env("INCTX_TOKEN", token);
    let mut piped = Piped::new(command);
    for (scenes, interface) in all.iter().zip([
        "command",
        "api",
        "memory tool",
        "mcp over http",
        "mcp over stdio",
    ]) {
        let expected = if matches!(interface, "command" | "api") {
            own
        } else {
            as_agent
        };
        for ((scenes, operation), expected) in
            scenes.iter().zip(OPERATIONS).zip(expected.split(' '))
        {
            let marks = scenes.iter().map(|scene| match interface {
                "command" => Some(scene.by_command(operation, Some(token), "")),
                "api" => Some(scene.by_api(operation, token)),
                "memory tool" => scene.by_tool(operation, |_, _, call| {
                    call.is_object().then(|| team.tool(token, "s", call))
                }),
                "mcp over http" => scene.by_tool(operation, |name, arguments, _| {
                    Some(team.mcp(token, name, arguments))
                }),
                _ => scene.by_tool(operation, |name, arguments, _| {
                    Some(piped.call(name, arguments))
                }),
            });
            // A model has no tool for the other operations.
            if let Some(marks) = marks.collect::<Option<String>>() {
                assert_eq!(marks, expected, "{operation} by {interface}");
            }
        }
    }
}

#[test]
fn a_member() {
    check("--role member --projects .", MEMBER, AGENT);
}

#[test]
fn a_token_for_another_project() {
    check(
        "--role admin --projects other",
        OTHER_PROJECT,
        "y-yy y-yy y-yy p-yy p-yy p-yy ---- ---- ---- ----",
    );
}

#[test]
fn a_person_and_an_agent_on_a_local_store() {
    let team = &Team::sqlite().served();
    for (at, (extra, expected)) in [("", ADMIN), ("--agent pi", AGENT)].into_iter().enumerate() {
        let scene = |operation: &str, tier| {
            Scene::new(
                team,
                &team.server.as_ref().unwrap().1,
                tier,
                format!("n{at}{operation}{tier}x"),
            )
        };
        let marks = OPERATIONS.map(|operation| {
            String::from_iter(
                TIERS.map(|tier| scene(operation, tier).by_command(operation, None, extra)),
            )
        });
        assert_eq!(marks.join(" "), expected);
    }
}

#[test]
fn one_persons_and_one_projects_notes_are_hidden_from_another() {
    let team = Team::sqlite().served();
    for tier in ["user", "agent", "project"] {
        team.with(&format!("write /{tier}/a.md"), "private");
    }
    let token = team.token("other --role admin --projects elsewhere");
    let own = &team.server.as_ref().unwrap().1;
    let store = team.http(own, "GET /v1/memory_stores", Value::Null).1["data"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    for route in [
        "search?query=private",
        "memory_stores",
        "memory_stores/user/memory_versions",
        "memory_stores/agent/memories",
    ] {
        assert_eq!(
            team.http(&token, &format!("GET /v1/{route}"), Value::Null)
                .1["data"],
            json!([])
        );
    }
    for route in [
        "user/memories/mem_1",
        "user/memory_versions/memver_1",
        "memstore_1/memories",
        &format!("{store}/memories"),
    ] {
        assert_eq!(
            team.http(
                &token,
                &format!("GET /v1/memory_stores/{route}"),
                Value::Null
            )
            .0,
            404
        );
    }
}

#[test]
fn under_review_a_member_cannot_accept_their_own_proposal() {
    let team = Team::sqlite().served();
    for tier in ["project", "user"] {
        team.tree.text(&[
            "memory",
            "policy",
            tier,
            "--review",
            "true",
            "--accept-from",
            "1",
        ]);
    }
    let ann = team.token("ann --role member");
    let anns_laptop = team.token("laptop --role member --user ann");
    let anns_agent = team.token("bot --role agent --user ann");
    let bob = team.token("bob --role member");
    let run = |token: &str, words: &str| {
        let mut command = team.command(words);
        command.env("INCTX_TOKEN", token);
        outcome(command, "text")
    };
    let propose =
        |token: &str, words: &str| run(token, &format!("write {words}")).1["proposal"].take();
    let accept = |token: &str, id: &Value| run(token, &format!("review {id} --accept")).0;

    for words in ["/project/a.md", "/project/b.md --agent pi"] {
        let id = propose(&ann, words);
        assert_eq!(
            [&ann, &anns_laptop, &bob].map(|token| accept(token, &id)),
            [2, 2, 0],
            "{words}"
        );
    }
    assert_eq!(accept(&ann, &propose(&anns_agent, "/project/c.md")), 0);
    assert_eq!(accept(&ann, &propose(&ann, "/user/d.md --agent pi")), 0);
    assert_eq!(accept(&ann, &propose(&ann, "/user/e.md")), 2);

    let route = "POST /v1/memory_stores/project/proposals";
    let dream = json!({"path": "/project/f.md", "text": "x", "grounds": {"pattern": "p", "session_ids": ["made up"]}});
    let proposal = team.http(&ann, route, dream).1;
    assert_eq!(proposal["status"], "pending");
    let decide = |accept: bool| {
        team.http(
            &ann,
            &format!("{route}/{}", proposal["id"]),
            json!({"accept": accept}),
        )
        .0
    };
    assert_eq!([decide(true), decide(false)], [403, 200]);
}
