//! What every subcommand of `inctx memory` has, and how it answers.

use inctx_files::World;
use inctx_memory::Report;
use serde::Serialize;

use crate::render::json::{self, memory::ReportsOutput};
use crate::render::memory as render;
use crate::store::Place;
use crate::{Answer, Format, Global};

pub(super) struct Context<'a> {
    pub global: &'a Global,
    pub world: &'a World,
    pub place: &'a Place,
}

impl Context<'_> {
    /// Answers with `fields` or with `text`, whichever format was asked for.
    pub(super) fn answer(&self, fields: impl Serialize, text: impl FnOnce() -> String) -> Answer {
        if self.global.format == Format::Json {
            json::document(self.world, fields).into()
        } else {
            text().into()
        }
    }

    /// Answers with `fields`, or with a user's own text, which a pipe gets byte for byte.
    pub(super) fn raw_answer(&self, fields: impl Serialize, text: &str) -> Answer {
        if self.global.format == Format::Json {
            json::document(self.world, fields).into()
        } else {
            Answer::raw(text.into())
        }
    }

    pub(super) fn reports(&self, reports: &[Report]) -> Answer {
        Answer {
            code: reports.iter().any(Report::needs_a_person).into(),
            ..self.answer(ReportsOutput::new(reports), || render::reports(reports))
        }
    }
}
