use inctx_files::layout::{Activation, Found, FoundKind, STANDARD};
use inctx_files::{Document, frontmatter};
use serde_json::{Map, Value};

use super::Rule;
use crate::project::Project;
use crate::rescope::SCOPE_KEYS;
use crate::{Finding, Severity};

pub(super) static RULE: Rule = Rule {
    name: "ignored-frontmatter",
    summary: "A block of frontmatter is not at the top, so it is read as text.",
    about: "It follows another block, a comment or a title in a rule or a skill. It is a warning where the block would \
        apply a rule that now applies only on request, and otherwise a note.",
    find,
};

fn find(project: &Project) -> Vec<Finding> {
    let kinds = [FoundKind::Rule, FoundKind::Skill];
    let files = project
        .inventory
        .found
        .iter()
        .filter(|found| kinds.contains(&found.kind));
    files.filter_map(|found| finding(project, found)).collect()
}

/// Returns where a block starts that only frontmatter, comments and a title stand before, with its fields.
fn late_block(file: &Document) -> Option<(usize, Map<String, Value>)> {
    let body = frontmatter::body_start(&file.text);
    let mut rest = file.text[body..].trim_start();
    loop {
        let end = match rest {
            _ if rest.starts_with("<!--") => "-->",
            _ if rest.starts_with("# ") => "\n",
            _ => break,
        };
        rest = rest.split_once(end)?.1.trim_start();
    }
    let start = file.text.len() - rest.len();
    // Whether a blank line may stand before frontmatter differs between harnesses, and their models know it.
    if file.text[..start]
        .trim_start_matches('\u{feff}')
        .trim()
        .is_empty()
    {
        return None;
    }
    Some((start, frontmatter::fields_at(&file.text, start)?))
}

fn applies_the_rule(key: &str, value: &Value) -> bool {
    match key {
        "alwaysApply" => value == "true",
        "trigger" => value == "always_on" || value == "glob",
        _ => SCOPE_KEYS.contains(&key) && value != "",
    }
}

fn finding(project: &Project, found: &Found) -> Option<Finding> {
    let file = project.world.read(&found.path)?;
    let (start, fields) = late_block(&file)?;
    let matters = |key: &&str| SCOPE_KEYS.contains(key) || ["name", "description"].contains(key);
    let keys: Vec<_> = fields.keys().map(String::as_str).filter(matters).collect();
    let harnesses = project
        .harnesses
        .iter()
        .map(|checked| checked.root.selected.harness);
    let readers: Vec<_> = harnesses
        .filter(|harness| harness.own.holds(&found.path) || STANDARD.holds(&found.path))
        .collect();
    if keys.is_empty() || readers.is_empty() {
        return None;
    }
    let is_loss = found.kind == FoundKind::Rule
        && found.activation == Activation::OnRequest
        && fields
            .iter()
            .any(|(key, value)| applies_the_rule(key, value));
    let effect = if is_loss {
        " The rule is not applied as the block says."
    } else {
        ""
    };
    let message = format!(
        "Only a block at the very top is frontmatter, so this one is text: `{}`.{effect}",
        keys.join("`, `")
    );
    let fix = "Keep one block of frontmatter, from the first line, with the keys that are meant.";
    Some(Finding {
        severity: if is_loss {
            Severity::Warning
        } else {
            Severity::Note
        },
        harnesses: readers.iter().map(|harness| harness.name).collect(),
        ..Finding::warning(&RULE, &file.real, Some(file.line_at(start)), message, fix)
    })
}
