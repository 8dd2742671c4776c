//! Tells a damaged SQLite file from one that is only busy or out of reach.

use std::error::Error;

use rusqlite::ErrorCode;

use crate::Cause;

fn is_damage(error: &rusqlite::Error) -> bool {
    let has_bad_pages = matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    );
    let has_bad_value = matches!(
        error,
        rusqlite::Error::FromSqlConversionFailure(..)
            | rusqlite::Error::InvalidColumnType(..)
            | rusqlite::Error::Utf8Error(..)
    );
    // SQLite has no error code of its own for this.
    let lacks_table = error.to_string().starts_with("no such table");
    has_bad_pages || has_bad_value || lacks_table
}

/// Adds the way to recover to a failure that comes from damage, and leaves any other as it is.
pub fn with_recovery(cause: Cause, recovery: &str) -> Cause {
    let mut next: Option<&(dyn Error + 'static)> = Some(&*cause);
    while let Some(error) = next {
        if error.downcast_ref().is_some_and(is_damage) {
            return format!(
                "it is damaged ({error}). Stop whatever uses it, and move it aside with its -wal and -shm files. {recovery}"
            )
            .into();
        }
        next = error.source();
    }
    cause
}
