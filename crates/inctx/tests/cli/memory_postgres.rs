//! What is particular to PostgreSQL: TLS, poolers, and tables that many share. `.ci/postgres` starts the servers.

use std::env::var;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::Tree;
use crate::team::{Team, fed, outcome, psql, start};

/// Returns the error, if the store at this address cannot be used.
fn refusal(address: &str) -> Option<String> {
    let (code, answer) = Team::on(Tree::new("\n=== a\n"), Some(address.into())).run("ls", "");
    (code != 0).then(|| answer.to_string())
}

fn certificate(name: &str) -> String {
    format!("{}/{name}.crt", var("INCTX_TEST_CERTIFICATES").unwrap())
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn a_server_that_demands_tls_is_reached_by_default() {
    let address = format!(
        "postgres://postgres@localhost:{}/postgres",
        var("INCTX_TEST_COMMON_NAME_PORT").unwrap()
    );
    for query in ["", "?sslmode=prefer", "?sslmode=allow"] {
        assert_eq!(refusal(&format!("{address}{query}")), None, "{query}");
    }
    assert!(
        refusal(&format!("{address}?sslmode=disable"))
            .unwrap()
            .contains("no encryption")
    );
    for query in [
        "sslmode=require",
        "sslmode=verify-ca",
        "sslmode=verify-full",
        "sslrootcert=system",
    ] {
        assert!(
            refusal(&format!("{address}?{query}"))
                .unwrap()
                .contains("certificate"),
            "{query}"
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn a_server_that_refuses_tls_is_reached_unless_tls_is_required() {
    let team = Team::postgres();
    // The server takes this role only without TLS.
    psql(&team.store, "CREATE ROLE plain SUPERUSER LOGIN");
    let address = team.store.replace("//postgres@", "//plain@");
    assert!(refusal(&address).is_some());
    assert_eq!(refusal(address.split('?').next().unwrap()), None);
    let pooler = var("INCTX_TEST_POOLER").unwrap();
    assert!(
        refusal(&format!("{pooler}&sslmode=require"))
            .unwrap()
            .contains("does not support TLS")
    );
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn a_self_signed_certificate_is_trusted_only_as_itself_and_for_its_host() {
    for (name, port) in [
        ("common-name", "INCTX_TEST_COMMON_NAME_PORT"),
        ("alternative-name", "INCTX_TEST_ALTERNATIVE_NAME_PORT"),
    ] {
        for mode in ["prefer", "require", "verify-ca", "verify-full"] {
            let attempt = |host: &str, root: &str| {
                let place = format!("{host}:{}", var(port).unwrap());
                refusal(&format!(
                    "postgres://postgres@{place}/postgres?sslmode={mode}&sslrootcert={}",
                    certificate(root)
                ))
            };
            assert_eq!(attempt("localhost", name), None, "{name} {mode}");
            assert!(
                attempt("127.0.0.1", name).unwrap().contains("certificate"),
                "{name} {mode}"
            );
            assert!(
                attempt("localhost", "authority")
                    .unwrap()
                    .contains("certificate"),
                "{name} {mode}"
            );
            assert!(
                attempt("localhost", "missing")
                    .unwrap()
                    .contains("missing.crt"),
                "{name} {mode}"
            );
        }
    }
    let issued = var("INCTX_TEST_POSTGRES").unwrap();
    assert!(
        refusal(&issued.replace("@localhost", "@127.0.0.1"))
            .unwrap()
            .contains("certificate")
    );
    assert!(
        refusal(&issued.replace("authority.crt", "common-name.crt"))
            .unwrap()
            .contains("certificate")
    );
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn first_starts_behind_a_pooler_leave_nothing_in_its_sessions() {
    let team = Team::pooled();
    let writers: Vec<_> = (0..8)
        .map(|number| start(team.command(&format!("write /user/{number}.md")), b"x"))
        .collect();
    for writer in writers {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let locks = "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
        WHERE locktype = 'advisory' AND datname = current_database()";
    assert_eq!(psql(&team.store, locks), "0");
    assert_eq!(
        psql(&team.store, "SELECT count(*) FROM pg_prepared_statements"),
        "0"
    );
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn a_store_of_the_first_release_is_migrated_and_a_newer_one_is_refused() {
    let team = Team::postgres();
    team.with("write /user/a.md", "kept");
    let undo = "DROP TABLE pending_scrubs; DROP INDEX versions_by_time; DELETE FROM refinery_schema_history WHERE version > 1";
    psql(&team.store, undo);
    team.with("redact", "kept");
    assert_eq!(team.text("/user/a.md"), "[REDACTED]");
    psql(
        &team.store,
        "INSERT INTO refinery_schema_history (version) VALUES (99)",
    );
    assert!(refusal(&team.store).unwrap().contains("newer inctx"));
}

#[test]
#[ignore = "needs PostgreSQL; .ci/postgres runs it"]
fn only_an_admins_redaction_rewrites_the_tables_and_it_waits_for_no_reader() {
    let team = Team::postgres().served();
    let member = team.token("member --role member");
    let as_member = |words: &str, input: &str| {
        let mut command = team.command(words);
        command.env("INCTX_TOKEN", &member);
        assert_eq!(outcome(command, input).0, 0, "{words}");
    };
    let file = || psql(&team.store, "SELECT pg_relation_filenode('versions')");
    as_member("write /user/a.md", "swordfish");
    let first = file();
    team.with("redact", "nowhere");
    as_member("redact", "nowhere");
    as_member("redact", "swordfish");
    assert_eq!(file(), first);

    let mut reader = Command::new("psql")
        .args(["-qAt", &team.store])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(
        reader.stdin.as_ref().unwrap(),
        "BEGIN; SELECT count(*) FROM versions;"
    )
    .unwrap();
    BufReader::new(reader.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    assert!(fed(team.command("redact"), "swordfish").status.success());
    assert_eq!(file(), first);
    writeln!(reader.stdin.take().unwrap(), "COMMIT;").unwrap();
    reader.wait().unwrap();

    team.with("redact", "swordfish");
    assert_ne!(file(), first);
}
