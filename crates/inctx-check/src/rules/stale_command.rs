use super::Rule;

pub(crate) static RULE: Rule = Rule {
    name: "stale-command",
    summary: "A rule runs a script or a task that the repository does not define.",
    about: "This covers the scripts of `package.json`, Make's targets, just's recipes, Cargo's packages and targets, and \
        the scripts and tasks of `pyproject.toml`, in code spans and shell blocks. A name that any package of the repository \
        defines, or that may be an installed program, is no finding. It is a note until `raise` under `[check]` lists it.",
    find: |project| project.stale(&RULE),
};
