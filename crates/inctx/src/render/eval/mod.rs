//! An experiment's results, as text and as a page.

pub(crate) mod html;
pub(crate) mod results;
pub(crate) mod text;

mod phrases;
