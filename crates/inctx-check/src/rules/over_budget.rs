use super::Rule;
use crate::loss::{self, Kind};

pub(super) static RULE: Rule = Rule {
    name: "over-budget",
    summary: "A size limit cuts or drops the file.",
    about: "Codex, for one, stops after 32 KiB of `AGENTS.md` files and does not tell the model. The finding names the \
        lines and headings that are lost.",
    find: |project| loss::findings(project, &RULE, Kind::OverBudget),
};
