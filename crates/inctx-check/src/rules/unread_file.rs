use super::Rule;
use crate::loss::{self, Kind};

pub(super) static RULE: Rule = Rule {
    name: "unread-file",
    summary: "A harness does not look for the file.",
    about: "It is meant for a harness that does not read that name or place. Where no edit to the repository can \
        make the harness read it as it is meant, this is a note.",
    find: |project| loss::findings(project, &RULE, Kind::Unread),
};
