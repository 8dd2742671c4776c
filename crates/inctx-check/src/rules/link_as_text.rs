use std::collections::BTreeSet;

use inctx_files::paths;
use inctx_harness::conventions::layouts;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "link-as-text",
    summary: "A link was checked out as a text file.",
    about: "Git does this where links are off, as on Windows by default, and the file may then be committed. The \
        model gets the target's name in place of its text.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let world = project.world;
    let mut folders = BTreeSet::new();
    for layout in layouts() {
        folders.extend(layout.skills.iter().copied());
        folders.extend(layout.rules.iter().map(|rules| rules.path));
    }
    let in_place_of_folders = folders
        .iter()
        .filter_map(|name| world.read(&world.root().join(name)));
    let files = project.documents.iter().cloned().chain(in_place_of_folders);
    let finding = |file: std::sync::Arc<inctx_files::Document>| {
        let name = file.text.trim_end_matches(['\r', '\n']);
        let target = paths::resolve(paths::parent(&file.real), name);
        let is_path = !name.contains('\n')
            && name.contains(['.', '/'])
            && target != file.real
            && world.exists(&target);
        let message = format!(
            "Its whole text is the path `{name}`, so the model gets that and not what it names."
        );
        is_path.then(|| {
            Finding::warning(
                &RULE,
                &file.real,
                Some(1),
                message,
                "Make it a link again, with `core.symlinks` on in git.",
            )
        })
    };
    files
        .filter(|file| file.text.len() < 1024)
        .filter_map(finding)
        .collect()
}
