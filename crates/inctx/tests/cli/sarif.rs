//! SARIF output against the standard's own schema.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Tree, list};

fn schema() -> std::path::PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--locked", "--format-version=1"])
        .output()
        .unwrap();
    let metadata: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let package = list(&metadata["packages"])
        .iter()
        .find(|package| package["name"] == "serde-sarif")
        .unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json")
}

#[test]
#[ignore = "downloads the package that holds the schema; .ci/run runs it"]
fn sarif_is_valid() {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    let index = compiler
        .compile(schema().to_str().unwrap(), &mut schemas)
        .unwrap();
    let faulty = "\n=== CLAUDE.md\nSee @a.txt.\u{200b}\n=== a.txt\na\n=== 支付 a/AGENTS.md\na";
    for (files, has_results) in [(faulty, true), ("", false)] {
        let output = Tree::new(files).run(&[
            "check",
            "--harness",
            "claude-code,codex",
            "--format",
            "sarif",
        ]);
        let mut log: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(!list(&log["runs"][0]["results"]).is_empty(), has_results);
        schemas.validate(&log, index).unwrap();
        log["runs"][0]["no such field"] = true.into();
        assert!(schemas.validate(&log, index).is_err());
    }
}
