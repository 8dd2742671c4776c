//! An experiment as one page, with a mark for every run. It has no script, and loads nothing.

use inctx_files::paths;
use inctx_run::eval::record::{Outcome, Record};
use inctx_run::eval::report::{Cell, Figure, Measure, Report, Table};
use inctx_run::eval::stats::{Scale, Verdict};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Results, amount, delivery, figure, names, tables, title, verdict};
use crate::render::words::{count, name_of};

/// The interval and the mean on an axis from 0 to `top`, and for a mean each run's own value.
fn plot(measure: &Measure, own: &Figure, top: f64) -> Markup {
    let at = |value: f64| (value / top * 100.0).clamp(0.0, 100.0);
    html! {
        div.plot {
            @if let Some([low, high]) = own.estimate.and_then(|one| one.interval) { i.interval style=(format!("left:{:.2}%;right:{:.2}%", at(low), 100.0 - at(high))) {} }
            @for (number, value) in own.values.iter().enumerate().filter(|_| measure.scale() != Scale::Rate) {
                i.dot style=(format!("left:{:.2}%;top:{}px", at(*value), 3 + number * 5 % 12)) title=(amount(measure, *value)) {}
            }
            @if let Some(one) = own.estimate { i.mean style=(format!("left:{:.2}%", at(one.value))) {} }
        }
    }
}

fn mark(run: &Record, cell: &Cell, is_offline: bool) -> Markup {
    let (outcome, lacks_text) = (
        if is_offline {
            "offline".into()
        } else {
            name_of(run.outcome())
        },
        cell.arm.text.is_some() && run.delivery.is_none(),
    );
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
    let (label, is_offline) = (report.agent.label(), results.experiment.is_offline);
    let runs = |cell: &Cell| {
        let is_own = |run: &&&Record| {
            run.agent == label
                && run.arm == cell.arm.name
                && table.task.is_none_or(|task| task == run.task)
                && run.outcome() != Outcome::Stopped
        };
        html! { @for run in results.records.iter().filter(is_own) { (mark(run, cell, is_offline)) } }
    };
    html! {
        section {
            h2 { (title(report, table)) }
            h3 { "runs and delivery" }
            @for cell in &table.cells { div.line { span { (cell.arm.name) } div.runs { (runs(cell)) } span.wide.dim { (delivery(cell, is_offline)) } } }
            @for (at, measure) in report.measures.iter().enumerate().filter(|(at, _)| table.cells.iter().any(|cell| cell.figures[*at].estimate.is_some())) {
                @let is_share = measure.scale() == Scale::Rate || *measure == Measure::CacheUse;
                @let top = if is_share { 1.0 } else { table.cells.iter().flat_map(|cell| &cell.figures[at].values).fold(1e-9, |top, value| value.max(top)) * 1.1 };
                h3 { (names(measure).0) " " small { "(0 to " (amount(measure, top)) ")" } }
                @for (cell, own) in table.cells.iter().map(|cell| (cell, &cell.figures[at])) {
                    @let kind = own.comparison.map(|one| one.verdict);
                    div.line {
                        span { (cell.arm.name) }
                        (plot(measure, own, top))
                        span { (figure(measure, own, &table.cells[0].figures[at])) }
                        span.good[kind == Some(Verdict::Better)].bad[kind == Some(Verdict::Worse)].dim[kind == Some(Verdict::CannotTell)] { (own.comparison.map(verdict).unwrap_or_default()) }
                    }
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
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "inctx eval" }
                style { (PreEscaped(inctx_server::STYLE)) (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (paths::name(&results.experiment.path)) }
                p.dim { (results.summary()) }
                p.lead.dim { @for (class, words) in keys.iter().filter(|_| !results.experiment.is_offline) { span.key { i class={ "sample " (class) } {} (words) } } }
                @for report in &results.reports {
                    @if !report.remarks.is_empty() { section.remarks { @for remark in &report.remarks { p { (remark) } } } }
                    @for table in tables(report) { (section(results, report, table)) }
                }
            }
        }
    };
    page.into_string()
}
