//! Tells whether a piece of code in a rule names a command or a path of the repository.

use std::path::Path;

use inctx_files::World;

use super::words::Token;
use crate::Tasks;

/// After "use", a word in backticks is taken for a command only if it is one of these.
const PROGRAMS: &str = "bazel black brew bun bundle bunx cargo cmake composer conda dart deno docker docker-compose dotnet eslint \
    flutter gh git go gofmt golangci-lint gradle helm jest just kubectl make mise mix mvn mypy node npm npx nx php pip pip3 pipenv \
    pnpm poetry pre-commit prek prettier pytest python python3 rails rake rm rspec rubocop ruff sudo swift swiftlint task terraform tox \
    tsc turbo uv uvx vitest xcodebuild yarn";
/// People write these without backticks.
pub(super) const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun pip poetry uv conda pipenv";
/// A heading with such a word is about an activity, although a folder has the name.
const ACTIVITIES: &str = "agents build ci code commands config development dev docs git hooks rules scripts test testing tests tools workflow workflows";

pub(super) struct Names<'a> {
    pub world: &'a World,
    pub base: &'a Path,
    pub tasks: &'a Tasks,
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

impl Names<'_> {
    /// Whether a word names a part of the repository, as "frontend" does where there is such a folder.
    pub(super) fn is_a_part(&self, token: &Token) -> bool {
        let name = token.text();
        let is_name =
            name.len() > 1 && !name.starts_with(['/', '.', '~']) && !is_among(name, ACTIVITIES);
        is_name && self.world.is_folder(&self.base.join(name))
    }

    /// Returns the command that follows a word such as "run". It has no placeholder, and no syntax of the shell's.
    pub(super) fn command(&self, code: &str) -> Option<String> {
        let code = code.trim();
        let is_plain = |mark: char| mark.is_ascii_alphanumeric() || " -_./:=@,+".contains(mark);
        let has_placeholder = code.contains("path/to") || code.replace("/...", "").contains("...");
        if !code.chars().all(is_plain) || has_placeholder || code.contains("://") {
            return None;
        }
        let program = code.split(' ').next()?;
        if is_among(program, PROGRAMS)
            || program.starts_with("./")
            || (program.contains('/') && self.world.is_file(&self.base.join(program)))
        {
            return Some(code.to_owned());
        }
        if self.tasks.scripts.contains_key(code) {
            return Some(format!("{} run {code}", self.tasks.package_manager));
        }
        let is_a_name = program.starts_with(|mark: char| mark.is_ascii_lowercase())
            && program
                .chars()
                .all(|mark| mark.is_ascii_lowercase() || mark.is_ascii_digit() || mark == '-');
        (is_a_name && program != code && program != "cd").then(|| code.to_owned())
    }

    /// Returns a command that is one whatever the words around it.
    pub(super) fn known_command(&self, code: &str) -> Option<String> {
        let command = self.command(code)?;
        let program = command.split(' ').next()?;
        // A script called `build` is also a word.
        let is_certain = (is_among(program, PROGRAMS) || program.starts_with("./"))
            && (code.starts_with(program) || code.contains(':'));
        is_certain.then_some(command)
    }

    /// Returns the glob for a file, a folder or an ending.
    pub(super) fn glob(&self, code: &str) -> Option<String> {
        let path = code.trim_start_matches("./").trim_start_matches('/');
        let is_plain = |mark: char| mark.is_alphanumeric() || "-_./*@".contains(mark);
        if path.is_empty() || !path.chars().all(is_plain) || path.contains("..") {
            return None;
        }
        let place = self.base.join(path);
        if path.contains('*') {
            return Some(if path.contains('/') {
                path.to_owned()
            } else {
                format!("**/{path}")
            });
        }
        if self.world.is_folder(&place) || path.ends_with('/') {
            return Some(format!("{}/**", path.trim_end_matches('/')));
        }
        if self.world.is_file(&place) || path.starts_with(".env") {
            return Some(path.to_owned());
        }
        match path.rsplit_once('.') {
            _ if path.contains('/') => None,
            Some(_) if path.starts_with('.') => Some(format!("**/*{path}")),
            Some((_, ending)) if (1..=5).contains(&ending.len()) => Some(format!("**/{path}")),
            _ => None,
        }
    }

    /// Returns the path of a file that is there to be read.
    pub(super) fn document(&self, code: &str) -> Option<String> {
        self.glob(code)
            .filter(|path| self.world.is_file(&self.base.join(path)))
    }
}
