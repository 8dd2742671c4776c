//! Takes what looks like a credential out of text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MARK: &str = "[REDACTED]";

/// Credentials that are known by their own form.
const KEYS: &[&str] = &[
    // A header alone is code that deals with keys. Between a key's lines may stand line numbers, quotes or `\n`.
    concat!(
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?u:(?s:.)){0,120}?[A-Za-z0-9+/]{40,}={0,2})+",
        r"(?:(?u:(?s:.)){0,120}?-----END [A-Z ]*PRIVATE KEY-----)?"
    ),
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]+(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}",
    r"\bsk-[A-Za-z0-9_-]{20,}",
    r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]|github_pat|npm|hf|inctx)_[A-Za-z0-9_]{30,}",
    r"\b(?:glpat|xox[abeprs]|pypi)-[A-Za-z0-9_-]{18,}",
    r"\bAIza[A-Za-z0-9_-]{30,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
];

/// These secrets are known by the label before them. Each pattern has the label, and then the value.
const LABELLED: &[(&str, &str)] = &[
    (r"://[A-Za-z0-9._%-]*:", r"(?u:[^\s/@]){3,}@"),
    (
        r"(?:--password |(?i:password is )|(?u:密码[是为：] ?))['\x22]?",
        r"[A-Za-z0-9._~+/=!#%^&*@-]{6,}",
    ),
    (
        r"\b[Cc]ookie: [A-Za-z0-9._-]+=",
        r"[A-Za-z0-9._~+/=%-]{16,}",
    ),
    (r"\b(?:Bearer|Basic) ", r"[A-Za-z0-9._~+/=-]{16,}"),
    (
        r#"(?i:(?:passw(?:or)?d|secret|token|(?:api|access|private)[_-]?key))\\?["']? ?[:=] ?\\?["']?"#,
        r"[A-Za-z0-9._~+/=!#%^&*@-]{8,}\(?",
    ),
];

/// These labels leave so little doubt that a value needs no digit.
const CERTAIN: &[(&str, &str)] = &[
    (
        r"(?:login -u [A-Za-z0-9._@-]+ -p | -u ?[A-Za-z0-9_]+ -p|sshpass -p |redis-cli(?: -[hpn] [A-Za-z0-9._-]+)* -a )['\x22]?",
        r"[A-Za-z0-9._~+/=!#%^&*@-]{6,}",
    ),
    (
        r"(?:curl(?: -[A-Za-z]+)* (?:-u|--user)|--auth) ['\x22]?[A-Za-z0-9._@-]+:",
        r"[A-Za-z0-9._~+/=!#%^&*@-]{6,}",
    ),
    (
        r"(?:PASSWORD|PASSWD|_PASS|_PWD|SECRET|_TOKEN|(?:API|ACCESS|SECRET)_KEY)=['\x22]?",
        r"[A-Za-z0-9._~+/=!#%^&*@-]{8,}[(\[]?",
    ),
];

/// It stands for a credential, or is the code that fetches one.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.ends_with(['(', '['])
        || (!value.contains(|mark: char| mark.is_ascii_digit())
            && (value.contains(['.', '/', '*'])
                || !value.contains(|mark: char| mark.is_ascii_lowercase())
                || ["your", "example", "xxx", "change", "placeholder"]
                    .iter()
                    .any(|word| lower.contains(word))))
}

static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let labelled = CERTAIN
        .iter()
        .chain(LABELLED)
        .map(|(label, value)| format!("({label})({value})"));
    let all: Vec<_> = KEYS
        .iter()
        .map(|key| (*key).to_owned())
        .chain(labelled)
        .collect();
    Regex::new(&format!("(?-u){}", all.join("|"))).ok()
});

/// `text` with [`MARK`] in place of each.
pub fn redacted(text: &str) -> Cow<'_, str> {
    let Some(secret) = SECRET.as_ref() else {
        return MARK.into();
    };
    secret.replace_all(text, |found: &Captures| {
        let is_certain = found
            .iter()
            .skip(1)
            .take(2 * CERTAIN.len())
            .any(|part| part.is_some());
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        match parts.next().zip(parts.next()) {
            None => MARK.to_owned(),
            Some((label, value))
                if label.starts_with("://")
                    && (value.starts_with(['$', '<', '{'])
                        || value.eq_ignore_ascii_case("password@")) =>
            {
                found[0].to_owned()
            }
            Some((label, _)) if label.starts_with("://") => format!("{label}{MARK}@"),
            Some((_, value)) if is_certain && is_stand_in(value) => found[0].to_owned(),
            // `token = config.token` and `token = next2()` are code.
            Some((_, value))
                if !is_certain
                    && (value.ends_with('(')
                        || !value.contains(|mark: char| mark.is_ascii_digit())) =>
            {
                found[0].to_owned()
            }
            Some((label, _)) => format!("{label}{MARK}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_code_stays() {
        let key = format!(
            "键 sk-{} and postgres://me:hunter2@db, API_KEY=\"abc123def456\"",
            "a1".repeat(12)
        );
        assert_eq!(
            redacted(&key),
            "键 [REDACTED] and postgres://me:[REDACTED]@db, API_KEY=\"[REDACTED]\""
        );
        assert_eq!(
            redacted("mysql -u root -pS3cr3tZebra9 shop"),
            "mysql -u root -p[REDACTED] shop"
        );
        for label in [
            "DB_PASSWORD=",
            "DB_PASS=",
            "docker login -u me -p ",
            "mysql -u root -p",
            "redis-cli -h db -a ",
            "curl -s -u me:",
            "http --auth me:",
        ] {
            assert_eq!(
                redacted(&format!("{label}correcthorse x")),
                format!("{label}{MARK} x")
            );
        }
        assert_eq!(
            redacted("The password is hunter22 and 密码是hunter22。"),
            "The password is [REDACTED] and 密码是[REDACTED]。"
        );
        let code = "let token = config.token; password = readLine2(); task-list-of-things-to-do-today; the password is required; \
            API_KEY=your-key-here DB_PASSWORD=$PASSWORD GH_TOKEN=os.environ['A'] MY_SECRET=OTHER_SECRET";
        assert_eq!(redacted(code), code);
    }

    #[test]
    fn a_private_key_goes_and_code_that_names_its_header_stays() {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
        let line = "Ab1/".repeat(16);
        for between in ["\n", "\r\n", "\\n", "\n    12→", "\" +\n  \""] {
            let key = [&begin, &line, &line, "Ab==", &end].join(between);
            assert_eq!(
                redacted(&format!("a {key} z")),
                "a [REDACTED] z",
                "{between}"
            );
        }
        assert_eq!(
            redacted(&format!("{begin}\n{line}\n{line}\n(cut)")),
            "[REDACTED]\n(cut)"
        );
        assert_eq!(redacted(&format!("{begin}\nAb1\n{end}")), MARK);
        let code = format!("if text.starts_with(\"{begin}\") {{\n    return true;\n}}");
        assert_eq!(redacted(&code), code);
    }
}
