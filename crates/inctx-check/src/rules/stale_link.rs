use super::Rule;

pub(crate) static RULE: Rule = Rule {
    name: "stale-link",
    summary: "A link leads to a file that does not exist.",
    about: "A relative link or image leads nowhere, from the file's folder or from those above it. The fix has the new \
        name if git shows a rename. It is a note until `raise` under `[check]` lists it.",
    find: |project| project.stale(&RULE),
};
