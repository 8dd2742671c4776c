//! Matches the globs that have only names, `*` and `**`.
//!
//! Nearly all rules have such globs, and compiling one to a regular expression costs more than the rest of a command.

#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    segments: Vec<String>,
}

impl Wildcard {
    /// Returns `None` for a glob that needs the full syntax.
    pub(crate) fn new(glob: &str) -> Option<Self> {
        if glob.contains(['?', '[', ']', '{', '}', '\\']) || glob.contains("**/**") {
            return None;
        }
        let mut segments = Vec::new();
        for segment in glob.split('/') {
            if segment.is_empty() || (segment != "**" && segment.contains("**")) {
                return None;
            }
            segments.push(segment.to_owned());
        }
        // `src/**` needs something below `src`.
        if glob.ends_with("**") {
            segments.push("*".into());
        }
        Some(Self { segments })
    }

    /// Whether it matches a path that has these names between its slashes.
    pub(crate) fn matches(&self, names: &[&str]) -> bool {
        let matches_name = |segment: &String, name: &&str| {
            matches_sequence(
                segment.as_bytes(),
                name.as_bytes(),
                |byte| *byte == b'*',
                u8::eq,
            )
        };
        matches_sequence(
            &self.segments,
            names,
            |segment| segment == "**",
            matches_name,
        )
    }
}

/// A star stands for any number of items. Only the last star is ever tried again, so no pattern takes exponential time.
fn matches_sequence<P, T>(
    pattern: &[P],
    items: &[T],
    is_star: impl Fn(&P) -> bool,
    matches: impl Fn(&P, &T) -> bool,
) -> bool {
    let mut in_pattern = 0;
    let mut in_items = 0;
    let mut after_star = None;
    let mut star_end = 0;
    while let Some(item) = items.get(in_items) {
        let part = pattern.get(in_pattern);
        if part.is_some_and(&is_star) {
            in_pattern += 1;
            after_star = Some(in_pattern);
            star_end = in_items;
        } else if part.is_some_and(|part| matches(part, item)) {
            in_pattern += 1;
            in_items += 1;
        } else if let Some(after_star) = after_star {
            star_end += 1;
            in_pattern = after_star;
            in_items = star_end;
        } else {
            return false;
        }
    }
    pattern[in_pattern..].iter().all(is_star)
}

#[cfg(test)]
mod tests {
    use globset::GlobBuilder;

    use super::*;

    fn joined(parts: &[&str], most: usize) -> Vec<String> {
        let mut all: Vec<String> = parts.iter().map(|part| (*part).to_owned()).collect();
        if most > 1 {
            for rest in joined(parts, most - 1) {
                all.extend(parts.iter().map(|part| format!("{part}/{rest}")));
            }
        }
        all
    }

    #[test]
    fn it_agrees_with_the_full_syntax() {
        let mut paths = joined(&["a", "ab", "a.b.b"], 4);
        paths.extend(["/a", "/a/ab", "/ab/a/a"].map(String::from));
        for glob in joined(&["a", "*", "**", "*.b", "a*b"], 3) {
            let Some(wildcard) = Wildcard::new(&glob) else {
                assert!(glob.contains("**/**"), "{glob}");
                continue;
            };
            let full = GlobBuilder::new(&glob).literal_separator(true).build();
            let full = full.unwrap().compile_matcher();
            for path in &paths {
                let names: Vec<_> = path.split('/').collect();
                assert_eq!(
                    wildcard.matches(&names),
                    full.is_match(path),
                    "{glob} {path}"
                );
            }
        }
    }
}
