//! Errors that wrap one another.

use std::error::Error;

/// The innermost one's words. An HTTP client's own say only that the request failed.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
