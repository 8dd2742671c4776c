//! What became of each note in a restore, a redaction, a sync or an import.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReportAction {
    Conflict,
    Imported,
    Merged,
    Proposed,
    Pulled,
    Pushed,
    Redacted,
    Refused,
    Removed,
    RemovedHere,
    RemovedThere,
    Restored,
    Skipped,
    Unchanged,
    /// A newer server reported an action that this release does not know.
    #[serde(untagged)]
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub path: String,
    /// What became of it, in a word. `conflict` and `refused` need a person.
    #[schema(value_type = String)]
    pub action: ReportAction,
    pub why: Option<String>,
}

impl Report {
    pub fn new(path: impl ToString, action: ReportAction) -> Self {
        Self {
            path: path.to_string(),
            action,
            why: None,
        }
    }

    pub fn because(self, why: impl ToString) -> Self {
        Self {
            why: Some(why.to_string()),
            ..self
        }
    }

    pub fn needs_a_person(&self) -> bool {
        matches!(self.action, ReportAction::Conflict | ReportAction::Refused)
    }

    /// Turns an error that concerns one note into a report, so that it does not stop the other notes.
    pub(crate) fn of_error(path: &str, error: Error) -> Result<Self> {
        let action = match error {
            Error::Invalid(_) | Error::Denied(_) | Error::File { .. } => ReportAction::Refused,
            Error::Stale { .. } | Error::Taken { .. } | Error::NotFound(_) => {
                ReportAction::Conflict
            }
            Error::Store(_) | Error::Server(_) => return Err(error),
        };
        Ok(Self::new(path, action).because(error))
    }
}
