//! The parameters and limits that several routes share.

use axum::Json;
use inctx_api::{MAX_PAGE, path_with_tier};
use inctx_memory::{Error, NotePath, Tier};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::failure::Failure;

pub(super) const MAX_BODY_BYTES: usize = 2 << 20;

pub(super) type Reply<T> = Result<Json<T>, Failure>;

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum View {
    Basic,
    Full,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Viewing {
    /// Only `full` has the content.
    view: Option<View>,
}

impl Viewing {
    pub(super) fn is_full(&self, usual: View) -> bool {
        self.view.unwrap_or(usual) == View::Full
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// 20 if not given, and at most that with contents.
    #[param(minimum = 1, maximum = 100)]
    limit: Option<usize>,
    pub page: Option<String>,
}

impl Paging {
    pub(super) fn limit(&self, is_full: bool) -> Result<usize, Error> {
        match self.limit.unwrap_or(20) {
            limit @ 1..=MAX_PAGE => Ok(if is_full { limit.min(20) } else { limit }),
            _ => Err(Error::Invalid(format!("`limit` is from 1 to {MAX_PAGE}"))),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Period {
    #[serde(rename = "created_at[gte]")]
    #[param(value_type = Option<String>, format = DateTime)]
    from: Option<Timestamp>,
    #[serde(rename = "created_at[lte]")]
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Timestamp>,
}

impl Period {
    pub(super) fn start(&self) -> Option<i64> {
        self.from.map(Timestamp::as_microsecond)
    }

    pub(super) fn end(&self) -> Option<i64> {
        self.until.map(Timestamp::as_microsecond)
    }
}

/// Parses a path that a client gave without its tier.
pub(super) fn path_in(tier: Tier, inner: &str) -> Result<NotePath, Error> {
    if inner.starts_with('/') {
        path_with_tier(tier, inner).parse()
    } else {
        Err(Error::Invalid("a path starts with `/`".into()))
    }
}
