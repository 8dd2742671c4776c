use super::Rule;

pub(crate) static RULE: Rule = Rule {
    name: "stale-path",
    summary: "A rule names a file or a folder that does not exist.",
    about: "The path starts with one of the repository's folders, and leads nowhere from the file's folder, from those \
        above it, or from any other. Examples, placeholders, files that are still to be made and ignored build output are \
        no findings. The fix has the new name if git shows a rename. It is a note until `raise` under `[check]` lists it.",
    find: |project| project.stale(&RULE),
};
