//! The reference rules as a harness. Its transcript is the log of an `inctx_core::Session`.

mod transcript;

use inctx_context::{Evidence, Reference};
use inctx_files::layout::Layout;

use crate::Harness;
use crate::bridge::Bridges;
use crate::conventions::Conventions;

pub static REFERENCE: Harness = Harness {
    name: "reference",
    title: "The reference",
    versions: &[],
    evidence: Evidence::Predicted,
    own: Layout::NONE,
    signs: &[],
    conventions: Conventions::NONE,
    start: |world, _| Box::new(Reference::start(world, Layout::NONE)),
    dead_settings: |_| Vec::new(),
    bridges: Bridges::NONE,
    hook: None,
    transcripts: Some(&transcript::FORMAT),
    launcher: None,
    advice: |_| None,
    beyond_reach: &[],
};
