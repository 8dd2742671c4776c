//! Adds a note's history from an export.

use inctx_store::NewVersion;
use serde_json::json;

use super::transaction::Local;
use crate::{Error, ExportedVersion, NotePath, Report, ReportAction, Result, Space, Tier, content};

fn parsed_path(version: &ExportedVersion) -> Result<Option<NotePath>> {
    version.path.as_deref().map(str::parse).transpose()
}

/// Refuses a history that may not be stored, and returns the last path that the note had.
fn check_history(tier: Tier, versions: &[ExportedVersion]) -> Result<NotePath> {
    let mut last_path = None;
    let mut is_well_placed = true;
    for version in versions {
        match parsed_path(version)? {
            Some(path) => {
                is_well_placed &= path.tier == tier;
                last_path = Some(path);
            }
            None => is_well_placed &= version.text.is_none(),
        }
    }
    let path = match last_path {
        Some(path) if is_well_placed => path,
        _ => {
            return Err(Error::Invalid(
                "a history needs paths, all in its own tier".into(),
            ));
        }
    };
    for version in versions {
        if let Some(text) = &version.text {
            content::check(&format!("version {} of {path}", version.version), text)?;
        }
        // The names are checked as one text. JSON escapes a NUL, which the check must still see.
        let names = json!([version.stamp, version.redacted_by]).to_string();
        content::check("an author or a reason", &names.replace("\\u0000", "\0"))?;
    }
    Ok(path)
}

impl Local<'_> {
    /// A history that the store has the start of is continued, so an import can be run again.
    pub(super) fn import_history(
        &self,
        space: &Space,
        tier: Tier,
        versions: &[ExportedVersion],
    ) -> Result<Report> {
        let path = check_history(tier, versions)?;
        let first = &versions[0];
        let mut note = self
            .store
            .note_begun(space.id, first.time, first.path.as_deref())?;
        let stored = match note {
            Some(note) => self.history(space, note)?,
            None => Vec::new(),
        };
        if stored
            .iter()
            .rev()
            .zip(versions)
            .any(|(old, new)| old.time != new.time)
        {
            return Ok(
                Report::new(path, ReportAction::Conflict).because("it has changed here and there")
            );
        }
        let missing = versions.get(stored.len()..).unwrap_or_default();
        let Some(last) = missing.last() else {
            return Ok(Report::new(path, ReportAction::Unchanged));
        };
        // A history that ends in a removal needs no room.
        if last.text.is_some() {
            match self.check_free(space, path.as_str(), note) {
                Err(error @ Error::Taken { .. }) => {
                    return Ok(Report::new(path, ReportAction::Conflict).because(error));
                }
                checked => checked?,
            }
        }
        for version in missing {
            let path = parsed_path(version)?;
            let new = NewVersion {
                note,
                operation: version.operation,
                path: path.as_ref().map(NotePath::as_str),
                text: version.text.as_deref(),
                stamp: &version.stamp,
                // The id would name another proposal in this store.
                proposal: None,
                time: version.time,
                redacted: version.redacted,
                redacted_by: version.redacted_by.as_deref(),
            };
            note = Some(self.add_version(space, &new)?);
        }
        Ok(Report::new(path, ReportAction::Imported))
    }
}
