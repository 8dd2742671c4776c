use inctx_harness::HARNESSES;
use inctx_harness::config::read_settings;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "misspelt-setting",
    summary: "A key that decides what loads is misspelt.",
    about: "Harnesses pass over a key that they do not know. This finds one within two letters of a key that decides \
        what loads, in the settings at the root, where the right key is not there too.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for known in HARNESSES
        .iter()
        .flat_map(|harness| harness.conventions.settings)
    {
        let Some((file, settings)) = read_settings(
            project.world,
            &project.world.root().join(known.file),
            known.format,
        ) else {
            continue;
        };
        let Some(table) = settings
            .pointer(known.table)
            .and_then(|table| table.as_object())
        else {
            continue;
        };
        for (key, meant) in table
            .keys()
            .flat_map(|key| known.keys.iter().map(move |meant| (key, meant)))
        {
            if !table.contains_key(*meant)
                && strsim::damerau_levenshtein(&key.to_lowercase(), &meant.to_lowercase()) <= 2
            {
                let places: Vec<_> = file
                    .text
                    .match_indices(key.as_str())
                    .map(|(at, _)| at..at + key.len())
                    .collect();
                let line = places.first().map(|place| file.line_at(place.start));
                let edit = if let [only] = places.as_slice() {
                    Some((only.clone(), meant.to_string()))
                } else {
                    None
                };
                let message = format!("`{key}` is no setting, so it does nothing.");
                findings.push(
                    Finding::warning(
                        &RULE,
                        &file.real,
                        line,
                        message,
                        &format!("Write `{meant}`."),
                    )
                    .editing(edit),
                );
            }
        }
    }
    findings
}
