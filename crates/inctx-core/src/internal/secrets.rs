//! Takes what looks like a credential out of text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MARK: &str = "[REDACTED]";

/// Credentials that are known by their own form.
const KEYS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?u:(?s:.*?))(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"\bsk-[A-Za-z0-9_-]{20,}",
    r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]|github_pat|npm|hf|inctx)_[A-Za-z0-9_]{30,}",
    r"\b(?:glpat|xox[abeprs]|pypi)-[A-Za-z0-9_-]{18,}",
    r"\bAIza[A-Za-z0-9_-]{30,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
];

/// Those that are known by what stands before them. Each has that, and then the value.
const LABELLED: &[(&str, &str)] = &[
    (r"://[A-Za-z0-9._%-]*:", r"(?u:[^\s/@]){3,}@"),
    (r"(?: -u ?[A-Za-z0-9_]+ -p|--password |sshpass -p )['\x22]?", r"[A-Za-z0-9._~+/=!#%^&*@-]{6,}"),
    (r"\b(?:Bearer|Basic) ", r"[A-Za-z0-9._~+/=-]{16,}"),
    (
        r#"(?i:(?:passw(?:or)?d|secret|token|(?:api|access|private)[_-]?key))\\?["']? ?[:=] ?\\?["']?"#,
        r"[A-Za-z0-9._~+/=!#%^&*@-]{8,}\(?",
    ),
];

static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let labelled = LABELLED.iter().map(|(label, value)| format!("({label})({value})"));
    let all: Vec<_> = KEYS.iter().map(|key| (*key).to_owned()).chain(labelled).collect();
    Regex::new(&format!("(?-u){}", all.join("|"))).ok()
});

/// `text` with [`MARK`] in place of each.
pub fn redacted(text: &str) -> Cow<'_, str> {
    let Some(secret) = SECRET.as_ref() else { return MARK.into() };
    secret.replace_all(text, |found: &Captures| {
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        match parts.next().zip(parts.next()) {
            None => MARK.to_owned(),
            Some((label, value))
                if label.starts_with("://")
                    && (value.starts_with(['$', '<', '{']) || value.eq_ignore_ascii_case("password@")) =>
            {
                found[0].to_owned()
            }
            Some((label, _)) if label.starts_with("://") => format!("{label}{MARK}@"),
            // `token = config.token` and `token = next2()` are code.
            Some((_, value)) if value.ends_with('(') || !value.contains(|mark: char| mark.is_ascii_digit()) => {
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
        let key = format!("键 sk-{} and postgres://me:hunter2@db, API_KEY=\"abc123def456\"", "a1".repeat(12));
        assert_eq!(redacted(&key), "键 [REDACTED] and postgres://me:[REDACTED]@db, API_KEY=\"[REDACTED]\"");
        assert_eq!(redacted("mysql -u root -pS3cr3tZebra9 shop"), "mysql -u root -p[REDACTED] shop");
        let code = "let token = config.token; password = readLine2(); task-list-of-things-to-do-today";
        assert_eq!(redacted(code), code);
    }
}
