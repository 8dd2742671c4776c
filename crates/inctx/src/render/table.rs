//! A table of files by harness that fits the page.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anstyle::Style;
use inctx_files::{World, paths};
use inctx_harness::survey::Survey;

use super::page::{BAD, DIM, PLAIN, Page, STRONG, WARN, WIDTH, padded, width};
use super::words;

const MAX_COLUMNS: usize = 4;
/// A longer table has its files grouped, and is then cut to twice this.
const MAX_UNGROUPED_ROWS: usize = 24;

pub(super) type Cell = (String, Style);

pub(super) fn cell(text: &str, style: Style) -> Cell {
    (text.to_owned(), style)
}

pub(super) struct Row {
    pub label: String,
    pub cells: Vec<Cell>,
}

impl Row {
    fn has_loss(&self) -> bool {
        self.cells
            .iter()
            .any(|(_, style)| [BAD, WARN].contains(style))
    }
}

/// A row for each file: the project's first, from the top down. In a long table, like files with one fate share a row.
pub(super) fn file_rows(world: &World, mut files: Vec<(PathBuf, Vec<Cell>)>) -> Vec<Row> {
    files.sort_by_cached_key(|(path, _)| {
        (
            !path.starts_with(world.root()),
            path.ends_with("SKILL.md"),
            paths::parent(path) != world.root(),
            path.clone(),
        )
    });
    if files.len() <= MAX_UNGROUPED_ROWS {
        return files
            .into_iter()
            .map(|(path, cells)| Row {
                label: world.show(&path),
                cells,
            })
            .collect();
    }
    let mut groups: BTreeMap<(String, Vec<Cell>), Vec<usize>> = BTreeMap::new();
    for (at, (path, cells)) in files.iter().enumerate() {
        groups
            .entry((family(world, path), cells.clone()))
            .or_default()
            .push(at);
    }
    let mut rows = BTreeMap::new();
    for ((family, cells), members) in groups {
        if members.len() > 2 {
            rows.insert(
                members[0],
                Row {
                    label: format!("{family} ({})", words::number(members.len())),
                    cells,
                },
            );
        } else {
            rows.extend(members.into_iter().map(|at| {
                (
                    at,
                    Row {
                        label: world.show(&files[at].0),
                        cells: cells.clone(),
                    },
                )
            }));
        }
    }
    shortened(rows.into_values().collect())
}

/// A pattern for the files like this one: its folder of rules or skills, or its name in any folder.
fn family(world: &World, path: &Path) -> String {
    let is_collection = |folder: &&Path| {
        matches!(
            paths::name(folder),
            "rules" | "instructions" | "skills" | "commands" | "agents"
        ) && paths::name(paths::parent(folder)).starts_with('.')
    };
    let name = paths::name(path);
    match path.ancestors().find(is_collection) {
        Some(folder)
            if folder.starts_with(&world.cwd) && folder.ancestors().nth(2) != Some(&world.cwd) =>
        {
            format!(
                "**/{}/{}/*",
                paths::name(paths::parent(folder)),
                paths::name(folder)
            )
        }
        Some(folder) => format!("{}/*", world.show(folder)),
        None if world.cwd.starts_with(paths::parent(path)) => world.show(path),
        None if name.starts_with(char::is_uppercase) => format!("**/{name}"),
        None => format!("{}/*", world.show(paths::parent(path))),
    }
}

/// Keeps the rows with losses in view.
fn shortened(mut rows: Vec<Row>) -> Vec<Row> {
    let limit = 2 * MAX_UNGROUPED_ROWS;
    let total = rows.len();
    if total > limit {
        rows.sort_by_key(|row| !row.has_loss());
        rows.truncate(limit);
        rows.push(Row {
            label: format!("and {} more rows, all in --format json", total - limit),
            cells: Vec::new(),
        });
    }
    rows
}

/// With more harnesses than fit side by side, the table is repeated for the rest.
pub(super) fn write(page: &mut Page, corner: &str, surveys: &[Survey], rows: &[Row]) {
    let per_table = surveys
        .len()
        .div_ceil(surveys.len().div_ceil(MAX_COLUMNS).max(1))
        .max(1);
    for (band, surveys) in surveys.chunks(per_table).enumerate() {
        let heading = |label: &str, cells| Row {
            label: label.to_owned(),
            cells,
        };
        let names = heading(
            corner,
            surveys
                .iter()
                .map(|survey| cell(survey.selected.harness.name, STRONG))
                .collect(),
        );
        let bases = heading(
            "",
            surveys
                .iter()
                .map(|survey| cell(words::basis(&survey.selected), DIM))
                .collect(),
        );
        let mut lines = vec![
            (&names.label, names.cells.as_slice()),
            (&bases.label, bases.cells.as_slice()),
        ];
        lines.extend(rows.iter().map(|row| {
            (
                &row.label,
                row.cells.chunks(per_table).nth(band).unwrap_or_default(),
            )
        }));

        let widest = |column: usize| {
            lines
                .iter()
                .filter_map(|(_, cells)| cells.get(column))
                .map(|(text, _)| width(text))
                .max()
        };
        let mut widths: Vec<_> = (0..surveys.len())
            .map(|column| widest(column).unwrap_or_default() + 2)
            .collect();
        let room = WIDTH + 2 - widths.iter().sum::<usize>();
        if let Some(last) = widths.last_mut() {
            *last = 0;
        }
        let labels = lines
            .iter()
            .filter(|(_, cells)| !cells.is_empty())
            .map(|(label, _)| width(label) + 2);
        let label_width = labels.max().unwrap_or_default().min(room);

        page.blank();
        for (at, (label, cells)) in lines.into_iter().enumerate() {
            let style = if at == 0 { STRONG } else { PLAIN };
            // A path is never shortened, so that it can be copied: a long one gets a line of its own.
            let is_alone = cells.is_empty() || width(label) + 2 > label_width;
            if is_alone {
                page.paragraph(0, label, style);
            }
            let label = (
                padded(if is_alone { "" } else { label }, label_width),
                style,
            );
            let cells = cells
                .iter()
                .zip(&widths)
                .map(|((text, style), width)| (padded(text, *width), *style));
            let parts: Vec<_> = [label].into_iter().chain(cells).collect();
            if parts[1..].iter().any(|(text, _)| !text.trim().is_empty()) {
                page.line(
                    &parts
                        .iter()
                        .map(|(text, style)| (text.as_str(), *style))
                        .collect::<Vec<_>>(),
                );
            }
        }
    }
}
