//! YAML in block style, edited by lines. Each result is parsed again, and refused unless it is just what was meant.

use std::ops::Range;

use inctx_files::frontmatter::parse_yaml;
use serde_json::Value;

use super::{Error, Setting, Syntax};

pub(super) struct Yaml;

/// Returns `None` for a blank line or a comment.
fn indent(line: &str) -> Option<usize> {
    line.find(|mark: char| !mark.is_whitespace())
        .filter(|at| !line[*at..].starts_with('#'))
}

fn is_item(line: &str) -> bool {
    line.split_whitespace().next() == Some("-")
}

/// The lines of each key or item that lies directly in `within`.
fn entries(lines: &[String], within: Range<usize>) -> Vec<Range<usize>> {
    let mut entries: Vec<Range<usize>> = Vec::new();
    for at in within.filter(|at| indent(&lines[*at]).is_some()) {
        // A list may stand as far left as its key.
        let continues = |first: &str| {
            indent(&lines[at]) > indent(first) || (is_item(&lines[at]) && !is_item(first))
        };
        match entries.last_mut() {
            Some(entry) if continues(&lines[entry.start]) => entry.end = at + 1,
            _ => entries.push(at..at + 1),
        }
    }
    entries
}

fn find(lines: &[String], within: Range<usize>, name: &str) -> Option<Range<usize>> {
    let is_named = |line: &str| {
        line.split_once(':')
            .is_some_and(|(key, _)| key.trim().trim_matches(['"', '\'']) == name)
    };
    entries(lines, within)
        .into_iter()
        .find(|entry| is_named(&lines[entry.start]))
}

fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(|line| format!("{line}\n")).collect()
}

impl Yaml {
    /// `lines`, if they hold what `text` does after `change`.
    fn checked(
        &self,
        text: &str,
        lines: &[String],
        key: &[String],
        change: impl FnOnce(&mut Value),
    ) -> Result<String, Error> {
        let mut expected = self.parse(text)?;
        let edited = lines.concat();
        change(&mut expected);
        let is_right = self.parse(&edited).is_ok_and(|all| all == expected);
        if is_right {
            Ok(edited)
        } else {
            Err(Error::Form(key.join(".")))
        }
    }
}

impl Syntax for Yaml {
    fn parse(&self, text: &str) -> Result<Value, Error> {
        let mut all = parse_yaml(text, false).map_err(|error| Error::Syntax(error.to_string()))?;
        drop_nulls(&mut all);
        Ok(if all.is_null() {
            Value::Object(Default::default())
        } else {
            all
        })
    }

    fn add(&self, text: &str, setting: &Setting) -> Result<String, Error> {
        let mut lines = lines_of(text);
        let mut within = 0..lines.len();
        let mut depth = 0;
        let inner_depth = |lines: &[String], within: &Range<usize>| {
            lines[within.clone()].iter().find_map(|line| indent(line))
        };
        for name in &setting.key {
            depth = inner_depth(&lines, &within).unwrap_or(depth);
            within = match find(&lines, within.clone(), name) {
                Some(entry) => {
                    let line = &mut lines[entry.start];
                    *line = [": {}", ": []", ": null", ": ~"]
                        .iter()
                        .fold(line.clone(), |line, empty| line.replacen(empty, ":", 1));
                    entry.start + 1..entry.end
                }
                None => {
                    lines.insert(within.end, format!("{:depth$}{name}:\n", ""));
                    within.end + 1..within.end + 1
                }
            };
            depth += 2;
        }
        depth = inner_depth(&lines, &within).unwrap_or(depth);
        lines.insert(
            within.end,
            format!(
                "{:depth$}{}{}\n",
                "",
                if setting.is_item { "- " } else { "" },
                setting.value
            ),
        );
        self.checked(text, &lines, &setting.key, |all| {
            let place = setting.key.iter().fold(all, |table, name| &mut table[name]);
            let items = place
                .as_array()
                .into_iter()
                .flatten()
                .chain([&setting.value])
                .cloned()
                .collect();
            *place = if setting.is_item {
                items
            } else {
                setting.value.clone()
            };
        })
    }

    fn remove(&self, text: &str, key: &[String], item: Option<usize>) -> Result<String, Error> {
        let mut lines = lines_of(text);
        let form = || Error::Form(key.join("."));
        let mut entry = 0..0;
        let mut within = 0..lines.len();
        for name in key {
            entry = find(&lines, within, name).ok_or_else(form)?;
            within = entry.start + 1..entry.end;
        }
        if let Some(index) = item {
            entry = entries(&lines, within)
                .into_iter()
                .nth(index)
                .ok_or_else(form)?;
        }
        lines.drain(entry);
        self.checked(text, &lines, key, |all| {
            let place = key.iter().fold(&mut *all, |table, name| &mut table[name]);
            match place.as_array_mut().zip(item) {
                Some((list, index)) => {
                    list.remove(index);
                }
                None => *place = Value::Null,
            }
            drop_nulls(all);
        })
    }
}

/// A key with nothing after it is as good as none.
fn drop_nulls(value: &mut Value) {
    if let Some(table) = value.as_object_mut() {
        table.retain(|_, value| !value.is_null());
        for value in table.values_mut() {
            drop_nulls(value);
        }
    }
}
