//! Phrases that several views share.

use std::ops::Range;

use inctx_context::Evidence;
use inctx_files::{Document, ranges};
use inctx_harness::Selected;
use serde::Serialize;

/// A number with commas between its thousands.
pub(super) fn number(value: usize) -> String {
    if value < 1000 {
        value.to_string()
    } else {
        format!("{},{:03}", number(value / 1000), value % 1000)
    }
}

pub(super) fn count(value: usize, one: &str, many: &str) -> String {
    format!("{} {}", number(value), if value == 1 { one } else { many })
}

/// The first `limit` items, and how many more there are.
pub(super) fn some_of(items: &[String], limit: usize) -> String {
    match items.len().checked_sub(limit) {
        Some(more @ 2..) => format!("{} and {} more", items[..limit].join(", "), number(more)),
        _ => items.join(", "),
    }
}

/// A cause or a reason, as JSON names it.
pub(super) fn name_of(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// How claims about a harness are known: the version that its model was tested on, or that it is only documented.
pub(super) fn basis(selected: &Selected) -> &'static str {
    if selected.harness.evidence == Evidence::Documented {
        "documented"
    } else {
        selected.version.unwrap_or_default()
    }
}

/// A harness's name, marked if it is only documented.
pub(super) fn harness(selected: &Selected) -> String {
    selected.label()
        + if selected.harness.evidence == Evidence::Documented {
            " (documented)"
        } else {
            ""
        }
}

/// The headings of the sections that have lost text.
pub(super) fn lost_headings(document: &Document, lost: &[Range<usize>]) -> Vec<String> {
    let mut titles = Vec::new();
    for range in lost {
        let text = document.slice(range.clone());
        let range = range.start + text.len() - text.trim_start().len()..range.end;
        for heading in document.outline().sections_in(&range) {
            let title: String = heading.title.chars().take(60).collect();
            titles.push(if heading.offset < range.start {
                format!("the rest of \"{title}\"")
            } else {
                format!("\"{title}\"")
            });
        }
    }
    titles
}

/// The lines, bytes and headings that a cut removes.
pub(super) fn lost_text(document: &Document, lost: &[Range<usize>]) -> String {
    let (Some(first), Some(last)) = (lost.first(), lost.last()) else {
        return String::new();
    };
    let from = *document.lines_of(first).start();
    let to = *document.lines_of(last).end();
    let lines = match document.unread_bytes() {
        0 if from == to => format!("line {from}"),
        0 => format!("lines {from}-{to}"),
        _ => format!("from line {from} on"),
    };
    let bytes = count(
        ranges::total(lost) + document.unread_bytes(),
        "byte",
        "bytes",
    );
    match lost_headings(document, lost).as_slice() {
        [] => format!("{lines} ({bytes})"),
        headings => format!("{lines} ({bytes}): {}", some_of(headings, 12)),
    }
}
