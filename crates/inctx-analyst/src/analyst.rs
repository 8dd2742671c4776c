//! Puts questions to whoever the user chose.

use std::path::PathBuf;

use crate::{Error, Question, Reply, folder};

pub struct Analyst {
    folder: PathBuf,
}

impl Analyst {
    pub fn folder(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// Returns one reply for each question, in order.
    pub fn answer(&self, questions: &[Question]) -> Result<Vec<Reply>, Error> {
        questions
            .iter()
            .map(|question| folder::ask(&self.folder, question))
            .collect()
    }
}
