//! The style and the components that inctx's pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// The style that every page starts from.
pub const STYLE: &str = include_str!("style.css");

/// The head of a page.
#[derive(Default)]
pub struct Head<'a> {
    pub title: &'a str,
    /// The page's own CSS, which follows [`STYLE`].
    pub style: &'a str,
    /// The content security policy of a page that is saved as a file, and so has no header to carry one.
    pub policy: Option<&'a str>,
}

/// Returns a whole document. `body` is its `<body>` element.
pub fn document(head: &Head, body: &Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                @if let Some(policy) = head.policy {
                    meta http-equiv="Content-Security-Policy" content=(policy);
                }
                title { (head.title) }
                style { (PreEscaped(STYLE)) (PreEscaped(head.style)) }
            }
            (body)
        }
    };
    document.into_string()
}

fn line_class(line: &str) -> Option<&'static str> {
    match line.chars().next()? {
        '+' => Some("added"),
        '-' => Some("removed"),
        '@' => Some("dim"),
        _ => None,
    }
}

/// Shows a unified diff in colour, without the two lines that name its file.
pub fn diff(text: &str) -> Markup {
    html! {
        pre {
            @for (at, line) in text.lines().enumerate() {
                @let is_header = at < 2 && (line.starts_with("--- ") || line.starts_with("+++ "));
                @if !is_header {
                    span class=[line_class(line)] { (line) "\n" }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diff_is_escaped_and_loses_only_its_header() {
        assert_eq!(
            super::diff("--- a\n+++ a\n--- <b>\n same").into_string(),
            "<pre><span class=\"removed\">--- &lt;b&gt;\n</span><span> same\n</span></pre>"
        );
    }
}
