//! What can happen between two requests of a session.

use std::fmt;
use std::path::{Path, PathBuf};

use inctx_files::paths;

/// One thing that the agent, its user or someone else does. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The agent reads a file.
    Read(PathBuf),
    /// The agent writes a whole file.
    Write(PathBuf),
    /// The agent edits part of a file.
    Edit(PathBuf),
    /// The agent searches a file or folder.
    Grep(PathBuf),
    /// The agent runs a shell command.
    Bash(String),
    /// A skill is called by name.
    Skill(String),
    /// The user sends a message.
    Prompt(String),
    /// Someone else replaces a file's text. Nothing is written.
    Change(PathBuf, String),
    /// The history is compacted.
    Compact,
    /// The process ends, and a new one continues the session.
    Resume,
    /// The agent starts a subagent of this type. The request after this step is the subagent's first.
    Subagent(String),
}

/// Why some text is not a step.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// The first word is no verb.
    #[error(
        "`{0}` is not a step; use read|write|edit|grep PATH, bash COMMAND, skill NAME, prompt TEXT, \
         change PATH TEXT, compact, resume or subagent TYPE"
    )]
    UnknownVerb(String),
    /// The verb has too few or too many words after it.
    #[error("write this step as `{0}`")]
    Usage(String),
}

impl Step {
    /// Reads a step such as `write src/a.ts`. A relative path starts at `folder`. In `change PATH TEXT`, a path with
    /// spaces goes in double quotes.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, StepError> {
        let (verb, rest) = text
            .trim_start()
            .split_once(' ')
            .unwrap_or((text.trim(), ""));
        let usage = |form: &str| StepError::Usage(format!("{verb} {form}").trim().to_owned());
        let words = |form| match rest.trim() {
            "" => Err(usage(form)),
            words => Ok(words.to_owned()),
        };
        let path = || words("PATH").map(|name| paths::resolve(folder, unquote(&name)));
        Ok(match verb {
            "read" => Self::Read(path()?),
            "write" => Self::Write(path()?),
            "edit" => Self::Edit(path()?),
            "grep" => Self::Grep(path()?),
            "bash" => Self::Bash(words("COMMAND")?),
            "skill" => Self::Skill(words("NAME")?),
            "prompt" => Self::Prompt(words("TEXT")?),
            "subagent" => Self::Subagent(words("TYPE")?),
            "change" => {
                let quoted = rest
                    .strip_prefix('"')
                    .and_then(|rest| rest.split_once("\" "));
                let (name, text) = quoted
                    .or_else(|| rest.split_once(' '))
                    .ok_or_else(|| usage("PATH TEXT"))?;
                Self::Change(paths::resolve(folder, name), format!("{text}\n"))
            }
            "compact" | "resume" if !rest.trim().is_empty() => return Err(usage("")),
            "compact" => Self::Compact,
            "resume" => Self::Resume,
            _ => return Err(StepError::UnknownVerb(verb.to_owned())),
        })
    }

    /// The file that a tool call names.
    pub fn target(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write(path) | Self::Edit(path) | Self::Grep(path) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// Whether the agent changes a file with its own tools.
    pub fn writes(&self) -> bool {
        matches!(self, Self::Write(_) | Self::Edit(_))
    }
}

fn unquote(text: &str) -> &str {
    text.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(text)
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path) => write!(out, "read {}", path.display()),
            Self::Write(path) => write!(out, "write {}", path.display()),
            Self::Edit(path) => write!(out, "edit {}", path.display()),
            Self::Grep(path) => write!(out, "grep {}", path.display()),
            Self::Bash(command) => write!(out, "bash {command}"),
            Self::Skill(name) => write!(out, "skill {name}"),
            Self::Prompt(text) => write!(out, "prompt {text}"),
            Self::Change(path, text) => write!(
                out,
                "change {} {}",
                path.display(),
                text.trim_end_matches('\n')
            ),
            Self::Compact => out.write_str("compact"),
            Self::Resume => out.write_str("resume"),
            Self::Subagent(kind) => write!(out, "subagent {kind}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Step, StepError> {
        Step::parse(text, Path::new("/repo"))
    }

    #[test]
    fn paths_may_hold_spaces() {
        assert_eq!(
            parse("read my docs/../a b.md"),
            Ok(Step::Read("/repo/a b.md".into()))
        );
        assert_eq!(
            parse("change \"a b.md\" new text"),
            Ok(Step::Change("/repo/a b.md".into(), "new text\n".into()))
        );
    }

    #[test]
    fn a_malformed_step_shows_its_form() {
        assert_eq!(parse("read"), Err(StepError::Usage("read PATH".into())));
        assert_eq!(
            parse("change a.md"),
            Err(StepError::Usage("change PATH TEXT".into()))
        );
        assert_eq!(
            parse("compact now"),
            Err(StepError::Usage("compact".into()))
        );
        assert_eq!(
            parse("open a.md"),
            Err(StepError::UnknownVerb("open".into()))
        );
    }
}
