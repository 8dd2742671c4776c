//! A guard's globs, and the parts of a path that their wildcards stand for.

use std::path::Path;

use inctx_files::globs::{Dialect, Globs, expand_braces};
use regex::Regex;

/// Returns none where there are no patterns.
pub(crate) fn globs(patterns: &[String]) -> Result<Option<Globs>, String> {
    if patterns.is_empty() {
        return Ok(None);
    }
    let globs = Globs::new(patterns, Dialect::Evident);
    globs
        .map(Some)
        .map_err(|error| format!("A glob cannot be used: {error}"))
}

/// A guard comes from the repository, so it must not send the agent to a file outside.
pub(crate) fn check_is_inside(patterns: &[String]) -> Result<(), String> {
    for pattern in expand_braces(patterns).map_err(|error| error.to_string())? {
        let has_drive = pattern.chars().nth(1) == Some(':');
        let climbs = pattern.split(['/', '\\']).any(|part| part == "..");
        if pattern.starts_with(['/', '~']) || pattern.contains("://") || has_drive || climbs {
            return Err(format!("`{pattern}` is not a path inside the repository"));
        }
    }
    Ok(())
}

/// Whether a pattern has `$1` or the like, for what a wildcard of the trigger matched.
pub(crate) fn has_placeholders(pattern: &str) -> bool {
    let mut after_dollars = pattern.split('$').skip(1);
    after_dollars.any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

/// Returns what each `*` and `**` stands for in `name`, by the first of the globs that matches it.
pub(crate) fn captures(globs: &Globs, name: &str) -> Vec<String> {
    for pattern in expand_braces(&globs.patterns).unwrap_or_default() {
        let start = if pattern.contains('/') {
            "^"
        } else {
            "(?:^|/)"
        };
        let expression = regex::escape(pattern.trim_start_matches("./"))
            .replace(r"\*\*/", "(?:(.+)/)?")
            .replace(r"\*\*", "(.+)")
            .replace(r"\*", "([^/]*)")
            .replace(r"\?", "[^/]");
        let Ok(regex) = Regex::new(&format!("{start}{expression}(?:/|$)")) else {
            continue;
        };
        if let Some(found) = regex.captures(name) {
            let parts = found.iter().skip(1);
            return parts
                .map(|part| part.map_or("", |part| part.as_str()).to_owned())
                .collect();
        }
    }
    Vec::new()
}

/// Puts the captured parts in the places of `$1`, `$2` and so on.
pub(crate) fn filled(pattern: &str, captures: &[String]) -> String {
    let mut text = pattern.to_owned();
    for (index, part) in captures.iter().enumerate().rev() {
        let placeholder = format!("${}", index + 1);
        if part.is_empty() {
            text = text.replace(&format!("{placeholder}/"), "./");
        }
        // A folder such as `[id]` is a name and not a class of characters.
        text = text.replace(&placeholder, &part.replace('[', "\\[").replace(']', "\\]"));
    }
    text.replace("/./", "/")
}

/// Whether the globs cover a folder, or every file in it.
pub(crate) fn cover_folder(globs: &Globs, base: &Path, folder: &Path) -> bool {
    globs.cover(base, folder)
        || (globs.cover(base, &folder.join("*")) && !globs.except(base, folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_stands_for_what_its_wildcard_matched() {
        let table = [
            (
                "**/*.resx",
                "ui/a/Errors.resx",
                "$1/$2.Designer.cs",
                "ui/a/Errors.Designer.cs",
            ),
            (
                "**/*.resx",
                "Errors.resx",
                "$1/$2.Designer.cs",
                "./Errors.Designer.cs",
            ),
            (
                "plugins/*/**",
                "plugins/mail/a/b.php",
                "plugins/$1/README.md",
                "plugins/mail/README.md",
            ),
            (
                "src/**/*.{c,cc}",
                "src/a.cc",
                "tests/$1/$2_test.cc",
                "tests/a_test.cc",
            ),
        ];
        for (trigger, name, pattern, expected) in table {
            let globs = globs(&[trigger.to_owned()]).unwrap().unwrap();
            assert_eq!(filled(pattern, &captures(&globs, name)), expected);
        }
    }
}
