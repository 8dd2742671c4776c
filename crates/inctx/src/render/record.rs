//! Where the proxy listens, and what it recorded.

use inctx_files::World;
use inctx_run::proxy::{Recorded, variables};
use serde_json::{Value, json};

use super::json::document;
use super::page::{PLAIN, Page, STRONG, WARN};
use super::words;

pub(crate) fn listening(world: &World, address: &str, is_json: bool) -> String {
    if is_json {
        return document(
            world,
            json!({"url": address, "variables": variables(address).into_iter().collect::<Value>()}),
        );
    }
    let mut page = Page::default();
    page.paragraph(
        0,
        &format!("Recording at {address} until Ctrl-C. Start the program in this folder, with:"),
        STRONG,
    );
    page.blank();
    variables(address)
        .iter()
        .for_each(|(name, value)| page.line(&[(&format!("  export {name}={value}"), PLAIN)]));
    page.finish()
}

pub(crate) fn recorded(world: &World, recorded: &Recorded, is_json: bool) -> String {
    if is_json {
        recorded
            .faults
            .iter()
            .for_each(|fault| world.diagnostics.remark(fault.clone()));
        let sessions = recorded
            .sessions
            .iter()
            .map(|(id, turns)| json!({"id": id, "turns": turns}));
        return document(world, json!({"sessions": sessions.collect::<Value>()}));
    }
    let mut page = Page::default();
    recorded
        .faults
        .iter()
        .for_each(|fault| page.labelled(&[("inctx: ", WARN)], fault, PLAIN));
    let turns = words::count(recorded.sessions.values().sum(), "turn", "turns");
    let text = match recorded.sessions.keys().collect::<Vec<_>>()[..] {
        [] if !recorded.faults.is_empty() => return page.finish(),
        [] => "No turn was recorded. If the program's own settings name an address, give that as --upstream, and point them to --listen's.".into(),
        [id] => format!("Recorded {turns}. Next: inctx audit {id}"),
        ref many => format!("Recorded {turns} in {} sessions. Next: inctx audit", many.len()),
    };
    page.labelled(&[("inctx: ", STRONG)], &text, PLAIN);
    page.finish()
}
