//! Proposals, with their diffs and evidence.

use inctx_files::World;
use inctx_memory::proposal::{Proposal, Status};
use serde_json::{Value, json};

use super::memory::write_diff;
use super::page::{BAD, DIM, PLAIN, Page, STRONG};
use super::words::{count, name_of};

/// A rule file's is absolute, as all files' are in JSON.
pub(super) fn path(world: &World, Proposal { draft, .. }: &Proposal) -> Value {
    if draft.path.starts_with('/') {
        draft.path.as_str().into()
    } else {
        super::json::path(&world.root().join(&draft.path))
    }
}

pub(crate) fn json(world: &World, proposal: &Proposal) -> Value {
    let (draft, grounds) = (
        &proposal.draft,
        proposal.draft.grounds.clone().unwrap_or_default(),
    );
    json!({
        "id": Some(proposal.id).filter(|id| *id > 0), "path": path(world, proposal), "target": if draft.path.starts_with('/') { "note" } else { "file" }, "diff": draft.diff(), "why": draft.why,
        "sessions": grounds.sessions.len(), "of": grounds.of, "evidence": grounds.evidence,
        "resident_tokens": grounds.resident_tokens, "untrusted": grounds.is_untrusted, "pattern": draft.grounds.as_ref().map(|grounds| &grounds.pattern),
        "status": proposal.status, "author": proposal.author, "agent": proposal.agent, "time": proposal.created, "decided_by": proposal.decided_by,
    })
}

pub(super) fn write(page: &mut Page, proposal: &Proposal) {
    let (draft, number) = (
        &proposal.draft,
        if proposal.id > 0 {
            format!("{}. ", proposal.id)
        } else {
            String::new()
        },
    );
    let state = proposal
        .decided_by
        .as_ref()
        .map(|by| format!(", {} by {by}", name_of(proposal.status)))
        .unwrap_or_default();
    page.blank();
    page.line(&[
        (&format!("{number}{}", draft.path), STRONG),
        (&format!("  proposed by {}{state}", proposal.sender()), DIM),
    ]);
    (!draft.why.is_empty()).then(|| page.paragraph(2, &draft.why, PLAIN));
    let diff = draft.diff();
    write_diff(
        page,
        "    ",
        diff.find("@@ ")
            .filter(|_| draft.move_to.is_none())
            .map_or(&diff, |at| &diff[at..]),
    );
    if let Some(grounds) = &draft.grounds {
        page.paragraph(2, &grounds.extent(), PLAIN);
        proposal
            .warning()
            .iter()
            .for_each(|warning| page.paragraph(2, warning, BAD));
        for one in &grounds.evidence {
            page.labelled(
                &[(&format!("  {:.8} turn {:<4}", one.session, one.turn), DIM)],
                &one.quote.split_whitespace().collect::<Vec<_>>().join(" "),
                PLAIN,
            );
        }
    }
}

pub(crate) fn queue(proposals: &[Proposal]) -> String {
    let mut page = Page::default();
    proposals
        .iter()
        .for_each(|proposal| write(&mut page, proposal));
    page.blank();
    match proposals
        .iter()
        .filter(|one| one.status == Status::Pending)
        .count()
    {
        0 if proposals.is_empty() => page.paragraph(
            0,
            "Nothing waits for review. `inctx dream` looks for what past sessions can teach.",
            PLAIN,
        ),
        0 => {}
        waiting => page.paragraph(
            0,
            &format!(
                "{}. Decide with `inctx memory review ID` and --accept, --edit or --reject.",
                count(waiting, "proposal waits", "proposals wait")
            ),
            PLAIN,
        ),
    }
    page.finish()
}

pub(crate) fn decided(
    Proposal {
        id, status, draft, ..
    }: &Proposal,
) -> String {
    let path = &draft.path;
    Page::saying(&match status {
        Status::Pending => format!(
            "{path} has since been moved, removed or changed in the same lines, so nothing was done. Settle it with `inctx memory review {id} --edit`, or reject it."
        ),
        Status::Rejected => format!("Proposal {id} is rejected."),
        Status::Accepted if path.starts_with('/') => {
            format!("Proposal {id} is accepted. `inctx memory restore {path}` takes it back.")
        }
        Status::Accepted => {
            format!(
                "Proposal {id} is accepted, and {path} is changed. Run `inctx sync`, and commit it."
            )
        }
    })
}
