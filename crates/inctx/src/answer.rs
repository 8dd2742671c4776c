//! A command's answer, and how it reaches standard output.

use std::io::{self, IsTerminal, Write};

use crate::render::page::Page;

/// What a command prints, and how it exits.
#[derive(Default)]
pub(crate) struct Answer {
    pub output: String,
    pub code: u8,
    /// Whether the output is a user's own text, which a pipe gets byte for byte.
    pub is_raw: bool,
}

impl Answer {
    pub(crate) fn new(output: String, has_findings: bool) -> Self {
        Self {
            output,
            code: has_findings.into(),
            is_raw: false,
        }
    }

    pub(crate) fn raw(text: String) -> Self {
        if !io::stdout().is_terminal() {
            return Self {
                is_raw: true,
                ..text.into()
            };
        }
        let mut page = Page::default();
        page.quote(&text);
        page.finish().into()
    }
}

impl From<String> for Answer {
    fn from(output: String) -> Self {
        Self::new(output, false)
    }
}

pub(crate) fn print(output: &str) -> anyhow::Result<()> {
    write(anstream::stdout().lock(), output)
}

/// A reader that has seen enough, such as `head`, is no failure.
fn write(mut stdout: impl Write, output: &str) -> anyhow::Result<()> {
    match stdout
        .write_all(output.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot print"))
        }
        _ => Ok(()),
    }
}

/// Prints an answer, and returns its exit code.
pub(crate) fn show(answer: Answer) -> anyhow::Result<u8> {
    if answer.is_raw {
        write(io::stdout(), &answer.output)?;
    } else {
        print(&answer.output)?;
    }
    Ok(answer.code)
}
