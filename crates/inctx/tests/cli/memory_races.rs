//! Many writers, and writers that are killed. `INCTX_TEST_LINES=100` gives the races their full size.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use inctx_files::sha256;
use serde_json::{Value, json};

use crate::team::{Served, Team, fed, outcome, start};

fn race(team: &Team, servers: &[Served]) {
    let lines = std::env::var("INCTX_TEST_LINES").map_or(4, |lines| lines.parse().unwrap());
    let token = team.token("racer");
    team.with("write /project/list.md", "");
    let writer =
        |number: usize| {
            let mut text = String::new();
            for line in 0..lines {
                loop {
                    let mut command = team.command(&format!(
                        "write /project/list.md --if-sha {}",
                        sha256(text.as_bytes())
                    ));
                    command.envs(servers.iter().cycle().nth(number).into_iter().flat_map(
                        |server| [("INCTX_STORE", &server.url), ("INCTX_TOKEN", &token)],
                    ));
                    text += &format!("{number}-{line}\n");
                    match outcome(command, &text) {
                        (0, _) => break,
                        (code, stale) => {
                            assert_eq!(code, 1, "{stale}");
                            text = stale["text"].as_str().unwrap().into();
                        }
                    }
                }
            }
        };
    std::thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || writer(number));
        }
    });
    let note = team.ask("read /project/list.md");
    assert_eq!(
        (
            note["text"]
                .as_str()
                .unwrap()
                .lines()
                .collect::<BTreeSet<_>>()
                .len(),
            &note["version"]
        ),
        (16 * lines, &json!(16 * lines + 1))
    );
}

#[test]
fn no_append_is_lost_on_sqlite() {
    race(&Team::sqlite(), &[]);
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn no_append_is_lost_on_postgres_through_two_servers() {
    let team = Team::postgres();
    race(&team, &[team.serve(), team.serve()]);
}

#[test]
#[ignore = "needs PgBouncer; .ci/postgres runs it"]
fn no_append_is_lost_on_pooled_postgres() {
    race(&Team::pooled(), &[]);
}

#[test]
#[ignore = "needs PgBouncer; .ci/postgres runs it"]
fn kills_lose_nothing_and_leave_no_lock_on_pooled_postgres() {
    kills(&Team::pooled());
}

/// The kills are spread over the time that a write takes, and go on until 100 have hit one.
fn kills(team: &Team) {
    let text = |number: usize| format!("{number}\n{}", "filler ".repeat(3000));
    team.with("write /project/a.md", "first");
    let begun = Instant::now();
    let mut acknowledged = vec![text(0)];
    let mut killed = 0;
    team.with("write /project/a.md --force", &text(0));
    let mut span = begun.elapsed();
    for number in 1.. {
        let mut child = start(
            team.command("write /project/a.md --force"),
            text(number).as_bytes(),
        );
        std::thread::sleep(
            span.mul_f64(0.5 + (number % 13) as f64 / 20.0)
                .min(Duration::from_secs(2)),
        );
        child.kill().unwrap();
        let is_done = child.wait().unwrap().success();
        acknowledged.extend(is_done.then(|| text(number)));
        if is_done {
            span = span.mul_f64(0.9);
        } else {
            span = span.mul_f64(1.03);
            killed += 1;
        }
        if killed == 100 {
            break;
        }
    }
    let export = String::from_utf8(fed(team.command("export"), "").stdout).unwrap();
    let versions: Vec<Value> = export
        .lines()
        .skip(1)
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for (number, version) in (1..).zip(&versions) {
        assert_eq!(
            (&version["version"], &version["sha256"]),
            (
                &json!(number),
                &json!(sha256(version["text"].as_str().unwrap().as_bytes()))
            )
        );
    }
    assert!(
        acknowledged
            .iter()
            .all(|text| versions.iter().any(|version| version["text"] == *text))
    );
    let latest = team.text("/project/a.md");
    assert_eq!(versions.last().unwrap()["text"], latest);
    assert_eq!(
        team.ask(&format!("search {}", latest.lines().next().unwrap()))["hits"][0]["path"],
        "/project/a.md"
    );
}

#[test]
fn kills_lose_nothing_on_sqlite() {
    kills(&Team::sqlite());
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn kills_lose_nothing_on_postgres() {
    kills(&Team::postgres());
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn a_server_outlasts_its_postgres_connections_and_tells_of_a_database_that_is_gone() {
    let team = Team::postgres().served();
    let name = team
        .store
        .split('?')
        .next()
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap();
    let psql = |sql: String| {
        assert!(
            std::process::Command::new("psql")
                .args(["-qc", &sql, &std::env::var("INCTX_TEST_POSTGRES").unwrap()])
                .output()
                .unwrap()
                .status
                .success()
        )
    };
    team.with("write /project/a.md", "x");
    psql(format!(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    ));
    team.with("write /project/b.md", "x");
    psql(format!("DROP DATABASE {name} WITH (FORCE)"));
    assert_eq!(
        (
            team.run("write /project/c.md", "x").0,
            team.http("", "GET /health", Value::Null).0
        ),
        (2, 503)
    );
}

#[test]
fn concurrent_inserts_by_the_memory_tool_all_survive() {
    let team = &Team::sqlite().served();
    let token = &team.token("bot");
    team.tool(
        token,
        "s0",
        json!({"command": "create", "path": "/memories/project/a.md", "file_text": ""}),
    );
    let insert = move |writer: usize, line: usize| {
        let call = json!({"command": "insert", "path": "/memories/project/a.md", "insert_line": 0, "insert_text": format!("{writer}-{line}")});
        while team
            .tool(token, &format!("s{}", writer % 4), call.clone())
            .0
        {}
    };
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for line in 0..25 {
                    insert(writer, line);
                }
            });
        }
    });
    assert_eq!(
        team.text("/project/a.md")
            .lines()
            .collect::<BTreeSet<_>>()
            .len(),
        200
    );
}
