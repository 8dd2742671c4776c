//! A version as an export holds it. The fields and their order are a stored format.

use inctx_store::{NoteId, Operation, ProposalId, Stamp, Version};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(expecting = "struct Version")]
pub struct ExportedVersion {
    /// The note's id in the store that made the export. It only tells one note's versions from another's.
    pub note: NoteId,
    pub version: i64,
    pub operation: Operation,
    pub path: Option<String>,
    pub sha256: Option<String>,
    pub size: Option<i64>,
    #[serde(flatten)]
    pub stamp: Stamp,
    pub proposal: Option<ProposalId>,
    pub time: i64,
    pub redacted: Option<i64>,
    pub redacted_by: Option<String>,
    pub text: Option<String>,
}

impl From<Version> for ExportedVersion {
    fn from(version: Version) -> Self {
        Self {
            note: version.note,
            version: version.version,
            operation: version.operation,
            path: version.path,
            sha256: version.sha256,
            size: version.size,
            stamp: version.stamp,
            proposal: version.proposal,
            time: version.time,
            redacted: version.redacted,
            redacted_by: version.redacted_by,
            text: version.text,
        }
    }
}
