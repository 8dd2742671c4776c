use super::Rule;
use crate::loss::{self, Kind};

pub(super) static RULE: Rule = Rule {
    name: "shadowed-file",
    summary: "A harness reads another file in its place.",
    about: "A `CLAUDE.md` turns off every `AGENTS.md` on Claude Code, and an `AGENTS.override.md` replaces its neighbour \
        on Codex. A copy with the same lines, a link or a working import is no finding.",
    find: |project| loss::findings(project, &RULE, Kind::Shadowed),
};
