use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use inctx_context::{Model, Reference, Source, Step};
use inctx_files::World;
use inctx_files::layout::Layout;
use inctx_memory::reads::ProcessReads;
use inctx_memory::tool::ToolReply;
use inctx_server::mcp::{Call, Tools};

use super::rules::add;
use crate::store::Place;
use crate::{Global, machine, session_tools};

/// Serve the memory, the rules and past sessions to an agent, over standard input and output
#[derive(clap::Args)]
#[command(after_help = "`inctx install --mcp` registers this with each harness.")]
pub(crate) struct Args {
    /// Whose /project it is [default: INCTX_PROJECT, or this repository's remote]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

/// Returns the rules for a file. It gives only the repository's own files, since a harness may have been told to keep any other from the model.
fn rules_for(world: &World, name: &str) -> Result<String> {
    let file = machine::locate(world, name.as_ref());
    ensure!(
        file.starts_with(world.root()),
        "{name} is outside the repository"
    );
    let mut reference = Reference::start(world, Layout::NONE);
    reference.step(world, &Step::Edit(file));
    let is_own = |path: &std::path::Path| {
        world.inside(world.root(), path) && !path.starts_with(world.root().join(".git"))
    };
    let pieces = reference
        .context()
        .into_iter()
        .filter(|piece| piece.source == Source::File && piece.real_path().is_some_and(is_own));
    let text: String = pieces
        .filter_map(|piece| {
            Some(format!(
                "--- {} ---\n{}\n\n",
                world.show(piece.path()?),
                piece.text().trim()
            ))
        })
        .collect();
    Ok(if text.is_empty() {
        "No rule covers that file.".into()
    } else {
        text
    })
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<String> {
    let host = machine::shared_host(global)?;
    let mut place = Place::new(&machine::plain_world(global)?, args.project.as_deref());
    place
        .caller
        .stamp
        .session
        .get_or_insert(inctx_memory::tokens::random()?[..32].into());
    let reads = ProcessReads::default();
    // A client's calls take turns, or each would find the note changed by its sibling.
    let turn = Mutex::new(());
    let run = move |call: Call| {
        let _turn = turn.lock();
        let mut place = place.clone();
        place.caller.stamp.agent = Some(call.client.clone());
        place.caller.stamp.reason.clone_from(&call.reason);
        let world = World::new(host.clone());
        let reply = if let Some(request) = call.session_request() {
            session_tools::answer(&host, &place, &request).map(ToolReply::success)
        } else if let Some(rule) = call.new_rule() {
            add::propose(&world, &place, &rule.text, rule.paths.as_slice()).map(ToolReply::success)
        } else if let Some(name) = call.rules_for() {
            rules_for(&world, name).map(ToolReply::success)
        } else {
            place.with(|memory| Ok(call.run(memory, &reads)?))
        };
        reply.unwrap_or_else(|error| ToolReply::refusal(format!("Error: {error:#}")))
    };
    Tools {
        run: Arc::new(run),
        has_rules: true,
    }
    .over_stdio()
    .context("the MCP client broke off")?;
    Ok(String::new())
}
