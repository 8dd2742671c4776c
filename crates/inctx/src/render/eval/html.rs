//! An experiment as one page, with a mark for every run. It has no script, and loads nothing.

use inctx_files::paths;
use inctx_html::Head;
use inctx_run::eval::record::{Record, RunOutcome};
use inctx_run::eval::report::{Cell, Figure, Measure, Report, Table};
use inctx_run::eval::stats::{Scale, Verdict};
use maud::{Markup, html};

use super::phrases::{amount, delivery, figure, measured, name, tables, title, verdict};
use super::results::Results;
use crate::render::words::{count, name_of};

/// Plots the interval and the mean on an axis from 0 to `top`, and for a mean each run's own value.
fn plot(measure: &Measure, own: &Figure, top: f64) -> Markup {
    let at = |value: f64| (value / top * 100.0).clamp(0.0, 100.0);
    html! {
        div.plot {
            @if let Some([low, high]) = own.estimate.and_then(|one| one.interval) {
                i.interval style=(format!("left:{:.2}%;right:{:.2}%", at(low), 100.0 - at(high))) {}
            }
            @if measure.scale() != Scale::Rate {
                @for (number, value) in own.values.iter().enumerate() {
                    @let position = format!("left:{:.2}%;top:{}px", at(*value), 3 + number * 5 % 12);
                    i.dot style=(position) title=(amount(measure, *value)) {}
                }
            }
            @if let Some(one) = own.estimate {
                i.mean style=(format!("left:{:.2}%", at(one.value))) {}
            }
        }
    }
}

fn mark(run: &Record, cell: &Cell, is_offline: bool) -> Markup {
    let outcome = if is_offline {
        "offline".into()
    } else {
        name_of(run.outcome())
    };
    let lacks_text = cell.arm.text.is_some() && run.delivery.is_none();
    let about = format!(
        "{}, repeat {}: {outcome}, {}{}",
        run.task,
        run.repeat + 1,
        count(run.turns(), "turn", "turns"),
        if lacks_text { ", not delivered" } else { "" }
    );
    html! { i.run.(outcome).hollow[lacks_text] title=(about) role="img" aria-label=(about) {} }
}

fn section(results: &Results, report: &Report, table: &Table) -> Markup {
    let label = report.agent.label();
    let is_offline = results.experiment.is_offline;
    let runs = |cell: &Cell| {
        let is_own = |run: &&&Record| {
            run.agent == label
                && run.arm == cell.arm.name
                && table.task.is_none_or(|task| task == run.task)
                && run.outcome() != RunOutcome::Stopped
        };
        html! { @for run in results.records.iter().filter(is_own) { (mark(run, cell, is_offline)) } }
    };
    html! {
        section {
            h2 { (title(report, table)) }
            h3 { "runs and delivery" }
            @for cell in &table.cells {
                div.line {
                    span { (cell.arm.name) }
                    div.runs { (runs(cell)) }
                    span.wide.dim { (delivery(cell, is_offline)) }
                }
            }
            @for (at, measure) in measured(report, table) {
                (measure_rows(table, at, measure))
            }
        }
    }
}

/// Returns the end of a measure's axis.
fn axis_top(table: &Table, at: usize, measure: &Measure) -> f64 {
    if measure.scale() == Scale::Rate || *measure == Measure::CacheUse {
        return 1.0;
    }
    let values = table.cells.iter().flat_map(|cell| &cell.figures[at].values);
    values.fold(1e-9, |top, value| value.max(top)) * 1.1
}

fn measure_rows(table: &Table, at: usize, measure: &Measure) -> Markup {
    let top = axis_top(table, at, measure);
    html! {
        h3 { (name(measure)) " " small { "(0 to " (amount(measure, top)) ")" } }
        @for cell in &table.cells {
            @let own = &cell.figures[at];
            @let kind = own.comparison.map(|one| one.verdict);
            div.line {
                span { (cell.arm.name) }
                (plot(measure, own, top))
                span { (figure(measure, own, &table.cells[0].figures[at])) }
                span.good[kind == Some(Verdict::Better)]
                    .bad[kind == Some(Verdict::Worse)]
                    .dim[kind == Some(Verdict::CannotTell)] {
                    (own.comparison.map(verdict).unwrap_or_default())
                }
            }
        }
    }
}

pub(crate) fn page(results: &Results) -> String {
    let keys = [
        ("passed", "passed"),
        ("failed", "failed"),
        ("failed hollow", "hollow: the text was not delivered"),
        ("infrastructure", "infrastructure failure, left out"),
    ];
    let body = html! {
        body {
            h1 { (paths::name(&results.experiment.path)) }
            p.dim { (results.summary()) }
            p.lead.dim {
                @if !results.experiment.is_offline {
                    @for (class, words) in keys {
                        span.key { i class={ "sample " (class) } {} (words) }
                    }
                }
            }
            @for report in &results.reports {
                @if !report.remarks.is_empty() {
                    section.remarks { @for remark in &report.remarks { p { (remark) } } }
                }
                @for table in tables(report) { (section(results, report, table)) }
            }
        }
    };
    let head = Head {
        title: "inctx eval",
        style: include_str!("page.css"),
        policy: Some("default-src 'none'; style-src 'unsafe-inline'"),
    };
    inctx_html::document(&head, &body)
}
