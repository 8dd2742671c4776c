use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use inctx_check::index;
use inctx_edit::{Checkout, Draft, Node};
use inctx_files::Document;

use crate::render::json;
use crate::render::page::{PLAIN, Page};
use crate::writing::{self, Files};
use crate::{Format, Global, machine};

/// Write a compact index of a folder of documents into AGENTS.md
#[derive(clap::Args)]
#[command(
    after_help = "Only the text between its two markers is ever replaced.\n\nExample:\n  inctx index docs"
)]
pub(crate) struct Args {
    /// The folder of documents
    dir: PathBuf,
    /// The most that the index may take; folders are folded to fit [default: as before, or 8000]
    #[arg(long, value_name = "BYTES")]
    budget: Option<usize>,
}

pub(crate) fn run(global: &Global, args: &Args) -> Result<String> {
    let transaction = writing::begin(global, Files::Repository)?;
    let draft = Draft::for_writing(machine::shared_host(global)?);
    let mut draft = Checkout::read(draft.world().root()).with_links(draft);
    let world = inctx_check::world_of(&draft);
    let path = world.root().join("AGENTS.md");
    let context = || format!("cannot update {}", world.show(&path));
    let file = match world.read(&path) {
        None if path.symlink_metadata().is_err() => {
            Document::new(path.clone(), path.clone(), Vec::new(), 0).into()
        }
        found => found
            .context("it is not a readable file")
            .with_context(context)?,
    };
    ensure!(
        world.inside(world.root(), &path),
        "{}: it is a link out of the repository",
        context()
    );
    ensure!(
        file.is_utf8() && file.unread_bytes() == 0,
        "{}: it is not UTF-8, or is over 8 MiB",
        context()
    );

    let (text, index) = index::updated(
        &world,
        &file,
        &machine::locate(&world, &args.dir),
        args.budget,
    )
    .with_context(context)?;
    let changed = text != file.text;
    // Where AGENTS.md is a link, its target is written.
    draft.put(&file.real, Some(Node::file(text)));
    transaction.commit(&draft.changes()).with_context(context)?;
    let pages = index.pages;
    let folded = index.folded;
    let bytes = index.text.len();
    if global.format == Format::Json {
        let fields = json::setup::IndexOutput {
            path: json::path(&file.real),
            changed,
            pages,
            folded,
            bytes,
        };
        return Ok(json::document(&world, fields));
    }
    let mut page = Page::default();
    let done = if changed {
        "now has an index"
    } else {
        "already has the current index"
    };
    page.paragraph(
        0,
        &format!(
            "{} {done} of {pages} pages, in {bytes} bytes.",
            world.show(&file.real)
        ),
        PLAIN,
    );
    if folded > 0 {
        page.paragraph(
            0,
            &format!("To fit, {folded} of them are only counted, in folded folders. --budget gives more room."),
            PLAIN,
        );
    }
    page.paragraph(
        0,
        "Run `inctx check` to see that it reaches each harness.",
        PLAIN,
    );
    Ok(page.finish())
}
