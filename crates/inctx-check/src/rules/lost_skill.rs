use super::Rule;
use crate::loss::{self, Kind};

pub(super) static RULE: Rule = Rule {
    name: "lost-skill",
    summary: "A skill is dropped, clashes, or loses its description.",
    about: "A model calls only a skill that is listed, and knows when to do so only from its description. A skill \
        that is turned off on purpose is no finding.",
    find: |project| loss::findings(project, &RULE, Kind::Skill),
};
