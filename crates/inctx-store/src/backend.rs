//! What a database must offer, and how values pass to it and back.

use inctx_sqlite::Cause;

/// A value for one of a statement's placeholders.
#[derive(Clone, Copy)]
pub(crate) enum Parameter<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
}

pub(crate) trait ToParameter {
    fn to_parameter(&self) -> Parameter<'_>;
}

impl ToParameter for i64 {
    fn to_parameter(&self) -> Parameter<'_> {
        Parameter::Integer(*self)
    }
}

impl ToParameter for &str {
    fn to_parameter(&self) -> Parameter<'_> {
        Parameter::Text(self)
    }
}

impl ToParameter for String {
    fn to_parameter(&self) -> Parameter<'_> {
        Parameter::Text(self)
    }
}

impl<T: ToParameter> ToParameter for Option<T> {
    fn to_parameter(&self) -> Parameter<'_> {
        self.as_ref().map_or(Parameter::Null, T::to_parameter)
    }
}

/// The values of `?1`, `?2` and so on.
pub(crate) type Parameters<'a> = &'a [&'a dyn ToParameter];

/// One row of a result. Each method returns `None` for a null.
pub(crate) trait Row {
    fn integer(&self, column: &str) -> Result<Option<i64>, Cause>;
    fn text(&self, column: &str) -> Result<Option<String>, Cause>;
}

pub(crate) trait FromColumn: Sized {
    fn from_column(row: &dyn Row, column: &str) -> Result<Option<Self>, Cause>;
}

impl FromColumn for i64 {
    fn from_column(row: &dyn Row, column: &str) -> Result<Option<Self>, Cause> {
        row.integer(column)
    }
}

impl FromColumn for String {
    fn from_column(row: &dyn Row, column: &str) -> Result<Option<Self>, Cause> {
        row.text(column)
    }
}

impl dyn Row + '_ {
    /// Reads a column that may be null.
    pub(crate) fn optional<T: FromColumn>(&self, column: &str) -> Result<Option<T>, Cause> {
        T::from_column(self, column)
    }

    /// Reads a column that is never null.
    pub(crate) fn get<T: FromColumn>(&self, column: &str) -> Result<T, Cause> {
        self.optional(column)?
            .ok_or_else(|| format!("a record has no {column}").into())
    }
}

/// A note that matches a search.
pub(crate) struct Match {
    pub note: i64,
    /// The note's BM25 score, which is higher for a better match.
    pub score: f64,
}

/// What differs between the two databases. All other SQL is the same for both, with `?1` for a parameter.
pub(crate) trait Backend: Send {
    /// Runs a statement, and passes each row of its result to `on_row`.
    fn query(
        &self,
        sql: &str,
        parameters: Parameters,
        on_row: &mut dyn FnMut(&dyn Row) -> Result<(), Cause>,
    ) -> Result<(), Cause>;

    /// Starts a transaction that makes all other writers wait.
    fn begin(&self) -> Result<(), Cause>;

    /// Replaces a note's terms in the search index. A note with no terms leaves the index.
    fn index(&self, space: i64, note: i64, terms: &[String]) -> Result<(), Cause>;

    /// Returns the notes that have any of the terms, the best first.
    fn search(&self, spaces: &[i64], terms: &[String], limit: usize) -> Result<Vec<Match>, Cause>;

    /// Rewrites the storage, so that what was removed is gone from its bytes. Returns whether it did. A rewrite that
    /// would make readers wait is done only if it `may_block` them.
    fn scrub(&self, may_block: bool) -> Result<bool, Cause>;
}
