use inctx_context::Source;
use inctx_files::Document;
use inctx_files::markdown::Heading;

use super::Rule;
use crate::Finding;
use crate::project::Project;

pub(super) static RULE: Rule = Rule {
    name: "heavy-file",
    summary: "A file that is in every request is long.",
    about: "It has over 200 lines, or more tokens than `max_file_tokens` under `[check]` in `inctx.toml`. The finding \
        names its heaviest sections, each with its subsections.",
    find,
};

const MAX_LINES: usize = 200;

/// The three largest sections with their subsections, and each one's share of the bytes.
fn heaviest(file: &Document) -> String {
    let mut headings = &file.outline().headings[..];
    // A title stands above all the rest, so its share would say nothing.
    while let [first, rest @ ..] = headings
        && !rest.is_empty()
        && rest.iter().all(|heading| heading.level > first.level)
    {
        headings = rest;
    }
    let mut outermost: Vec<&Heading> = Vec::new();
    for heading in headings {
        if outermost
            .last()
            .is_none_or(|open| heading.level <= open.level)
        {
            outermost.push(heading);
        }
    }
    let ends = outermost
        .iter()
        .skip(1)
        .map(|next| next.offset)
        .chain([file.text.len()]);
    let mut sections: Vec<_> = outermost
        .iter()
        .zip(ends)
        .map(|(heading, end)| (end - heading.offset, &heading.title))
        .collect();
    sections.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    let named: Vec<_> = sections
        .iter()
        .take(3)
        .map(|(size, title)| format!("{title} ({}%)", size * 100 / file.text.len()))
        .collect();
    if named.is_empty() {
        String::new()
    } else {
        format!(" Its heaviest sections are {}.", named.join(", "))
    }
}

fn find(project: &Project) -> Vec<Finding> {
    let mut findings = Vec::new();
    for checked in &project.harnesses {
        for outcome in checked
            .root
            .outcomes
            .values()
            .filter(|outcome| outcome.at_start)
        {
            // The whole file is judged, so that harnesses that cut it agree with those that do not.
            let Some(piece) = outcome
                .meant
                .as_ref()
                .filter(|piece| piece.source == Source::File)
            else {
                continue;
            };
            let Some(file) = piece.document() else {
                continue;
            };
            let lines = piece.text().lines().count();
            let tokens = piece.tokens();
            let limit = match project.options.max_file_tokens {
                Some(budget) if tokens > budget => format!("the budget of {budget} tokens"),
                _ if lines > MAX_LINES => format!("{MAX_LINES} lines"),
                _ => continue,
            };
            let message = format!(
                "It loads in every session, and at {lines} lines and about {tokens} tokens is over {limit}.{}",
                heaviest(file)
            );
            let finding = Finding::warning(
                &RULE,
                &file.real,
                None,
                message,
                "Move what is not always needed into scoped rules or skills.",
            );
            findings.push(Finding {
                harnesses: vec![checked.root.selected.harness.name],
                ..finding
            });
        }
    }
    findings
}
