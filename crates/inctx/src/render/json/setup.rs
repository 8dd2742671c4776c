//! What `index`, `init` and `eval --init` print.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub(crate) struct IndexOutput {
    pub path: String,
    pub changed: bool,
    pub pages: usize,
    /// The number of pages that the index does not name.
    pub folded: usize,
    pub bytes: usize,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct InitOutput {
    pub written: Vec<String>,
    pub kept: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct EvalInitOutput {
    pub path: String,
}
