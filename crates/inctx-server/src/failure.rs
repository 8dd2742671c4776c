//! The memory's errors as Anthropic's API words them, and back.

use std::error::Error as _;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use inctx_memory::{Error, Tier};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::wire;

const STALE: &str = "memory_precondition_failed_error";
const TAKEN: &str = "memory_path_conflict_error";

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct ErrorBody {
    r#type: String,
    pub error: Detail,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Detail {
    r#type: String,
    message: String,
    /// In a conflict, the path that it is about.
    conflicting_path: Option<String>,
    conflicting_memory_id: Option<String>,
    /// The note as it is now, if the change was stale and the note is still there.
    current: Option<wire::Note>,
    /// The change was not made, and waits for review under this id.
    pub proposal_id: Option<i64>,
}

pub(crate) struct Failure {
    pub status: StatusCode,
    detail: Box<Detail>,
    /// For the log alone, since it may name the database.
    cause: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        Self {
            status,
            detail: Detail {
                r#type: kind.into(),
                message: message.into(),
                ..Detail::default()
            }
            .into(),
            cause: None,
        }
    }

    /// An SDK would take any success for a note that is there.
    pub(crate) fn proposed(id: i64) -> Self {
        let mut failure = Self::new(
            StatusCode::FORBIDDEN,
            format!("nothing has changed yet: this is proposal {id}, and waits for review"),
        );
        failure.detail.proposal_id = Some(id);
        failure
    }

    pub(crate) fn message(&self) -> &str {
        &self.detail.message
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let conflict = |kind: &str, path: &str, id: Option<i64>, current| {
            let (conflicting_path, conflicting_memory_id) = (
                Some(wire::inner(path)),
                id.map(|id| wire::id(wire::NOTE, id)),
            );
            let detail = Detail {
                r#type: kind.into(),
                message: message.clone(),
                conflicting_path,
                conflicting_memory_id,
                current,
                proposal_id: None,
            };
            Self {
                status: StatusCode::CONFLICT,
                detail: detail.into(),
                cause: None,
            }
        };
        match error {
            Error::Invalid(_) => Self::new(StatusCode::BAD_REQUEST, message),
            Error::Denied(_) => Self::new(StatusCode::FORBIDDEN, message),
            Error::NotFound(_) => Self::new(StatusCode::NOT_FOUND, message),
            Error::Stale { path, current } => conflict(
                STALE,
                &path,
                current.as_ref().map(|note| note.id),
                current.map(|note| wire::Note::new(*note, true)),
            ),
            Error::Taken { path, id } => conflict(TAKEN, &path, Some(id), None),
            Error::Store(_) | Error::Server(_) | Error::File { .. } => {
                let causes = std::iter::successors(error.source(), |cause| (*cause).source());
                let cause = Some(causes.fold(message, |all, cause| format!("{all}: {cause}")));
                Self {
                    cause,
                    ..Self::new(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "its store failed; the server's log says why",
                    )
                }
            }
        }
    }
}

impl IntoResponse for Failure {
    /// The SDKs would send a conflict or a failed write again, unless told not to.
    fn into_response(self) -> Response {
        let body = Json(ErrorBody {
            r#type: "error".into(),
            error: *self.detail,
        });
        (
            self.status,
            [("x-should-retry", "false")],
            self.cause.map(axum::Extension),
            body,
        )
            .into_response()
    }
}

impl Detail {
    pub(crate) fn into_error(self, tier: Tier) -> Error {
        let path = wire::whole(tier, &self.conflicting_path.unwrap_or_default());
        match &*self.r#type {
            STALE => Error::Stale {
                path,
                current: self.current.map(|note| note.into_note(tier).into()),
            },
            TAKEN => Error::Taken {
                path,
                id: wire::number(wire::NOTE, &self.conflicting_memory_id.unwrap_or_default()),
            },
            "invalid_request_error" | "request_too_large" => Error::Invalid(self.message),
            "permission_error" => Error::Denied(self.message),
            "not_found_error" if self.message.starts_with("there is no ") => {
                Error::NotFound(self.message.replacen("there is no ", "", 1))
            }
            "authentication_error" => Error::Server(format!("{}; set INCTX_TOKEN", self.message)),
            _ => Error::Server(self.message),
        }
    }
}
