use super::Rule;
use crate::loss::{self, Kind};

pub(super) static RULE: Rule = Rule {
    name: "blocked-file",
    summary: "A harness's filter rejects the whole file.",
    about: "Hermes takes ordinary text, such as `<!-- prettier-ignore -->`, for prompt injection. Kilo drops a file \
        with `{env:NAME}` in it.",
    find: |project| loss::findings(project, &RULE, Kind::Blocked),
};
