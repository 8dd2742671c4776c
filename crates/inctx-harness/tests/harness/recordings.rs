//! Every recording of a real harness, against the prediction for each version in its range.

use std::collections::BTreeSet;
use std::fs;

use inctx_context::{Piece, Source};
use inctx_files::sha256;
use inctx_harness::inventory::Inventory;
use inctx_harness::prediction::Prediction;
use inctx_harness::recording::{RecordedRequest, Recording, markers};
use inctx_harness::survey::Survey;
use inctx_harness::{HARNESSES, Selected};

use crate::tree::{Tree, cases_folder, names_in_cases};

#[test]
fn every_recording_is_predicted() {
    let recordings = names_in_cases(".json");
    let mut verified = BTreeSet::new();
    let mut differences = Vec::new();
    for case in names_in_cases(".toml") {
        let tree = Tree::of_case(&case);
        let prefix = format!("{case}.");
        let labels: Vec<_> = recordings
            .iter()
            .filter_map(|name| name.strip_prefix(&prefix))
            .collect();
        for label in &tree.case.harnesses {
            assert!(
                labels.contains(&label.as_str()),
                "{case} has no recording for {label}"
            );
        }
        if !tree.case.predictable {
            continue;
        }
        for label in labels {
            let bytes = fs::read(cases_folder().join(format!("{case}.{label}.json"))).unwrap();
            let recording: Recording = serde_json::from_slice(&bytes).unwrap();
            let harness = label.parse::<Selected>().unwrap().harness;
            let versions = recording.versions(harness);
            assert!(
                !versions.is_empty(),
                "{case}.{label} is for no verified version"
            );
            for version in versions {
                let name = format!("{}@{version}", harness.name);
                let predicted = predict(&tree, &name.parse().unwrap());
                assert_eq!(
                    predicted.len(),
                    recording.requests.len(),
                    "{case} on {name}"
                );
                if let Some(drift) = recording.drift(&predicted, tree.case.ordered) {
                    differences.push(format!("{case} on {name}: {drift:?}"));
                }
                verified.insert(name);
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    for harness in HARNESSES {
        for version in harness.versions {
            let name = format!("{}@{version}", harness.name);
            assert!(verified.contains(&name), "no recording holds for {name}");
        }
    }
}

/// Returns the markers of each predicted request, after checking that the prediction is consistent.
fn predict(tree: &Tree, selected: &Selected) -> Vec<RecordedRequest> {
    let world = tree.world();
    let about = &tree.case.about;
    let survey = Survey::of(&world, selected, &Inventory::of_project(&world));
    let prediction = Prediction::of(&world, &survey, &tree.steps());
    for piece in &prediction.requests[0].pieces {
        check_source(about, piece);
    }

    let last = prediction.requests.len() - 1;
    for absence in prediction.absent(&world, last) {
        let mut pieces = prediction.requests[last].pieces.iter();
        let is_sent =
            pieces.any(|piece| piece.source == Source::File && piece.path() == Some(&absence.path));
        assert!(
            !is_sent && absence.why.ends_with('.'),
            "{about}: {absence:?}"
        );
    }

    let mut requests = Vec::new();
    for request in &prediction.requests {
        let pieces = request.pieces.iter();
        requests.push(RecordedRequest {
            after: String::new(),
            markers: pieces.flat_map(|piece| markers(&piece.text())).collect(),
        });
    }
    requests
}

/// A piece's hash is its file's, and its ranges are where its text came from.
fn check_source(about: &str, piece: &Piece) {
    let bytes = fs::read(piece.path().unwrap()).unwrap();
    assert_eq!(piece.sha256(), Some(sha256(&bytes).as_str()), "{about}");
    let text = piece.text();
    let is_rewritten =
        text.contains("<!-- Import failed: ") || text.contains("<!-- File already processed: ");
    if piece.source == Source::File && piece.cut.is_none() && !is_rewritten {
        let parts: Vec<_> = piece
            .ranges()
            .into_iter()
            .map(|range| &bytes[range])
            .collect();
        assert_eq!(parts.concat(), text.as_bytes(), "{about}");
    }
}
