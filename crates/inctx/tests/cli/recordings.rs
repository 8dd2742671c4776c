//! Every recording of a real harness, against the prediction.

use std::fs;

use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Tree, cases_folder, list, text_of};

/// Checks the predictable cases whose names start with `prefix`, of which there must be at least `least` recordings.
fn check(prefix: &str, least: usize) {
    let marker = Regex::new("MARK_[a-z0-9_]+").unwrap();
    let (mut checked, mut differences) = (0, Vec::new());
    for name in case_names().iter().filter(|name| name.starts_with(prefix)) {
        let tree = Tree::recorded(name);
        for harness in tree.case.harnesses.iter().filter(|_| tree.case.predictable) {
            let recording =
                fs::read(cases_folder().join(format!("{name}.{harness}.json"))).unwrap();
            let recording: Value = serde_json::from_slice(&recording).unwrap();
            let answer = tree.explain(harness, &tree.case.steps_in(&tree.root));
            assert_eq!(answer["version"], recording["version"], "{name}");
            assert_eq!(
                list(&answer["requests"]).len(),
                list(&recording["requests"]).len(),
                "{name}"
            );

            for (ours, real) in list(&answer["requests"])
                .iter()
                .zip(list(&recording["requests"]))
            {
                let text = text_of(ours);
                let mut predicted: Vec<_> = marker
                    .find_iter(&text)
                    .map(|found| found.as_str())
                    .collect();
                let mut recorded: Vec<_> = list(&real["markers"])
                    .iter()
                    .map(|word| word.as_str().unwrap())
                    .collect();
                if !tree.case.ordered {
                    predicted.sort_unstable();
                    recorded.sort_unstable();
                }
                if predicted != recorded {
                    differences.push(format!(
                        "{name} {harness} after {}:\n  {recorded:?}\n  {predicted:?}",
                        real["after"]
                    ));
                    break;
                }
            }
            list(&answer["requests"][0]["pieces"])
                .iter()
                .for_each(|piece| check_source(name, piece));
            check_absences(name, &answer);
            checked += 1;
        }
    }
    assert!(
        differences.is_empty(),
        "real, then predicted:\n{}",
        differences.join("\n")
    );
    assert!(
        checked >= least,
        "only {checked} recordings start with {prefix}"
    );
}

fn case_names() -> Vec<String> {
    let names = fs::read_dir(cases_folder())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names
        .filter_map(|name| Some(name.strip_suffix(".toml")?.to_owned()))
        .collect()
}

/// A piece's hash is its file's, and its ranges are where its text came from.
fn check_source(case: &str, piece: &Value) {
    let bytes = fs::read(piece["path"].as_str().unwrap()).unwrap();
    let hash: String = Sha256::digest(&bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    assert_eq!(piece["sha256"], hash, "{case}");
    assert_eq!(
        piece["bytes"],
        piece["text"].as_str().unwrap().len(),
        "{case}"
    );
    let is_rewritten = ["<!-- Import failed: ", "<!-- File already processed: "]
        .iter()
        .any(|comment| piece["text"].as_str().unwrap().contains(comment));
    if piece["source"] == "file" && piece["cut"].is_null() && !is_rewritten {
        let offset = |value: &Value| value.as_u64().unwrap() as usize;
        let parts = list(&piece["ranges"])
            .iter()
            .map(|range| &bytes[offset(&range["start"])..offset(&range["end"])]);
        assert_eq!(
            parts.collect::<Vec<_>>().concat(),
            piece["text"].as_str().unwrap().as_bytes(),
            "{case}"
        );
    }
}

/// No file is both sent and absent, and every absence has its reason.
fn check_absences(case: &str, answer: &Value) {
    let pieces = list(&list(&answer["requests"]).last().unwrap()["pieces"]);
    for absence in list(&answer["absent"]) {
        let is_sent = pieces
            .iter()
            .any(|piece| piece["path"] == absence["path"] && piece["source"] == "file");
        assert!(
            !is_sent && absence["why"].as_str().unwrap().ends_with('.'),
            "{case}: {absence}"
        );
    }
}

macro_rules! recordings {
    ($($prefix:ident: $least:literal,)*) => {
        $(#[test]
        fn $prefix() {
            check(concat!(stringify!($prefix), "-"), $least);
        })*

        #[test]
        fn no_case_is_left_out() {
            for name in case_names() {
                assert!([$(stringify!($prefix)),*].contains(&name.split('-').next().unwrap()), "{name}");
            }
        }
    };
}

recordings! {
    claude: 110,
    codex: 40,
    copilot: 20,
    gemini: 15,
    hermes: 10,
    kilo: 8,
    opencode: 15,
    pi: 11,
    mixed: 100,
}
