//! The ids of the store's records. Each kind has its own type, so that one cannot be passed for another.

use std::fmt;

use inctx_sqlite::Cause;
use serde::{Deserialize, Serialize};

use crate::backend::{FromColumn, Parameter, Row, ToParameter};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }

        impl ToParameter for $name {
            fn to_parameter(&self) -> Parameter<'_> {
                Parameter::Integer(self.0)
            }
        }

        impl FromColumn for $name {
            fn from_column(row: &dyn Row, column: &str) -> Result<Option<Self>, Cause> {
                Ok(row.integer(column)?.map(Self))
            }
        }
    };
}

id! {
    /// The id of one owner's part of a tier.
    SpaceId
}
id! {
    /// The id of a note, which it keeps when it is moved, removed or restored.
    NoteId
}
id! {
    /// The id of a version. A later version has a higher id, whichever note it belongs to.
    VersionId
}
id! {
    /// The id of a proposal, which reviewers see as its number.
    ProposalId
}
