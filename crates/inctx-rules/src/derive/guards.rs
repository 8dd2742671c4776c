//! Turns what a template has caught into guards, each with its examples.

use inctx_files::globs::sample;
use serde_json::{Map, Value, json};

use super::names::Names;
use super::phrases::Meaning;
use super::template::Caught;
use super::words::{Token, shell_lines};
use crate::Rule;
use crate::equivalents::equivalents;

/// A rule that speaks of changes in general does not mean those to prose.
const CODE: [&str; 4] = ["**", "!**/*.md", "!**/*.mdx", "!**/*.txt"];
const CONVENTIONAL_SUBJECT: &str = r"^([a-z]+(\(.+\))?!?: \S|Merge |Revert |fixup! |squash! )";
/// A short option counts only where its long form is known, since an agent may use either.
const LONG_FORMS: [(&str, &str, &str); 4] = [
    ("git commit", "-s", "--signoff"),
    ("git commit", "-S", "--gpg-sign"),
    ("git commit", "-n", "--no-verify"),
    ("gh pr create", "-d", "--draft"),
];

pub(super) struct Found {
    pub meaning: Meaning,
    pub caught: Caught,
}

pub(super) struct Derived {
    /// Its id is made from this.
    pub name: String,
    pub keys: Map<String, Value>,
}

fn derived(name: String, keys: Value) -> Derived {
    Derived {
        name,
        keys: keys.as_object().cloned().unwrap_or_default(),
    }
}

/// Returns one item as itself, and several as a list.
fn any_of(items: &[String]) -> Value {
    if let [one] = items {
        json!(one)
    } else {
        json!(items)
    }
}

/// Returns the words that tell a command from others, such as "lint" for `pnpm run lint`.
fn short_name(command: &str) -> &str {
    let mut name = command;
    for start in [
        "npm ", "pnpm ", "yarn ", "bun ", "uv ", "make ", "just ", "run ",
    ] {
        name = name.strip_prefix(start).unwrap_or(name);
    }
    name
}

/// Returns the pieces of code and the lines of shell in a rule.
fn code_in(rule: &Rule) -> Vec<&str> {
    let mut code: Vec<_> = rule.directive.prose.split('`').skip(1).step_by(2).collect();
    for block in &rule.directive.blocks {
        code.extend(shell_lines(block).iter().map(|line| line.command));
    }
    code
}

impl Found {
    /// In "`dist/` is generated. Do not edit it." the path is in another sentence. It must be the rule's only code.
    pub(super) fn take_subject_from(&mut self, tokens: &[Token], names: &Names) {
        let mut code = tokens
            .iter()
            .filter(|token| matches!(token, Token::Code(_)));
        if self.meaning == Meaning::NoWrite
            && self.caught.paths.is_empty()
            && let (Some(only), None) = (code.next(), code.next())
            && tokens.first() == Some(only)
        {
            self.caught.paths.extend(names.glob(only.text()));
        }
    }

    /// Whether rules nearby show a longer form of a banned command. Then only the bare form may be meant.
    pub(super) fn is_contradicted_by<'a>(&self, section: impl Iterator<Item = &'a Rule>) -> bool {
        let banned = match self.meaning {
            Meaning::NoCommand => self.caught.commands.clone(),
            Meaning::Never(command) => vec![command.to_owned()],
            _ => return false,
        };
        let extends = |code: &str| {
            !banned.iter().any(|command| command == code)
                && banned
                    .iter()
                    .any(|command| code.starts_with(&format!("{command} ")))
        };
        section.flat_map(code_in).any(extends)
    }

    pub(super) fn guards(&self, rule: &Rule, names: &Names) -> Vec<Derived> {
        match self.meaning {
            Meaning::Then | Meaning::First(_) => self.runs(rule, names),
            Meaning::ReadFirst => self.reads(rule),
            Meaning::NoWrite => Vec::from_iter(self.ban_on_files("path", "no edit")),
            Meaning::NoRead => Vec::from_iter(self.ban_on_files("read", "no read")),
            // `paths` does not limit a guard on commands.
            _ if !rule.scope().is_empty() => Vec::new(),
            _ => Vec::from_iter(self.on_command()),
        }
    }

    fn ban_on_files(&self, key: &str, name: &str) -> Option<Derived> {
        let first = self.caught.paths.first()?;
        // "Never edit migrations" is about those that exist, and new ones are welcome.
        if self.caught.paths.iter().any(|path| path.contains("migrat")) {
            return None;
        }
        let keys = json!({key: any_of(&self.caught.paths), "examples": {"block": [sample(first)]}});
        Some(derived(format!("{name} {first}"), keys))
    }

    fn on_command(&self) -> Option<Derived> {
        let commands = &self.caught.commands;
        let on_commit = |name: &str, require: Value, block: &str, allow: &str| {
            let examples = json!({"block": [format!("git commit {block}")], "allow": [format!("git commit {allow}")]});
            derived(
                name.into(),
                json!({"command": "git commit", "require": require, "examples": examples}),
            )
        };
        Some(match self.meaning {
            Meaning::NoCommand => {
                let keys = json!({"command": any_of(commands), "examples": {"block": commands}});
                derived(format!("no {}", commands.first()?), keys)
            }
            Meaning::Never(command) => {
                let keys = json!({"command": command, "examples": {"block": [command.replace("$$$", "commit")]}});
                derived(format!("no {command}"), keys)
            }
            Meaning::Option => return self.option(),
            Meaning::SignOff => on_commit(
                "sign off",
                json!({"option": ["-s", "--signoff"]}),
                "-m Fix",
                "-s -m Fix",
            ),
            Meaning::ConventionalCommits => on_commit(
                "conventional commits",
                json!({"subject": CONVENTIONAL_SUBJECT}),
                "-m 'Round the total'",
                "-m 'fix(cart): round the total'",
            ),
            Meaning::NoCoAuthor => on_commit(
                "no co-author",
                json!({"not": {"message": "(?i)co-authored-by:"}}),
                "-m Fix -m 'Co-Authored-By: An Agent'",
                "-m Fix",
            ),
            _ => return None,
        })
    }

    fn option(&self) -> Option<Derived> {
        let option = &self.caught.option;
        let command = match &self.caught.commands[..] {
            [] => "git commit",
            [one] => one,
            _ => return None,
        };
        let is_it = |(known, short, long): &&(&str, &str, &str)| {
            *known == command && (short == option || long == option)
        };
        let forms = match LONG_FORMS.iter().find(is_it) {
            Some((_, short, long)) => json!([short, long]),
            None if option.split(' ').next()?.len() > 2 => json!(option),
            None => return None,
        };
        let examples = json!({"block": [command], "allow": [format!("{command} {option}")]});
        let keys = json!({"command": command, "require": {"option": forms}, "examples": examples});
        Some(derived(
            format!("{} with {option}", command.trim_start_matches("git ")),
            keys,
        ))
    }

    /// Returns the files whose change sets the rule off, and one of them.
    fn changes(&self, rule: &Rule) -> (Vec<String>, String) {
        for globs in [&self.caught.paths[..], rule.scope()] {
            if let Some(first) = globs.iter().find(|glob| !glob.starts_with('!')) {
                let first = inctx_files::globs::spelled_out(first)
                    .into_iter()
                    .next()
                    .unwrap_or_default();
                return (globs.to_vec(), sample(&first));
            }
        }
        (CODE.map(String::from).into(), "src/main.c".into())
    }

    /// Returns the lists of which one item each must be done.
    fn demands<'a>(&self, items: &'a [String]) -> std::slice::Chunks<'a, String> {
        items.chunks(if self.caught.is_choice {
            items.len().max(1)
        } else {
            1
        })
    }

    fn runs(&self, rule: &Rule, names: &Names) -> Vec<Derived> {
        let (globs, file) = self.changes(rule);
        let write = format!("write {file}");
        let mut all = Vec::new();
        for choices in self.demands(&self.caught.commands) {
            // These stand in a checklist as steps of the work, and are no tests of it.
            if choices[0].starts_with("git ") {
                continue;
            }
            let commands: Vec<_> = choices
                .iter()
                .flat_map(|command| equivalents(names.tasks, command))
                .collect();
            let step = json!({"run": any_of(&commands)});
            let run = format!("run {}", choices[0]);
            let name = short_name(&choices[0]);
            all.push(if let Meaning::First(trigger) = self.meaning {
                let last = format!("run {trigger}");
                let examples = json!({"block": [[write, last]], "allow": [[write, run, last]]});
                let keys = json!({"command": trigger, "if_changed": any_of(&globs), "first": step, "examples": examples});
                derived(format!("{name} before {}", trigger.split(' ').nth(1).unwrap_or_default()), keys)
            } else {
                let examples = json!({"block": [[write]], "allow": [[write, run]]});
                derived(format!("{name} after changes"), json!({"path": any_of(&globs), "then": step, "examples": examples}))
            });
        }
        all
    }

    fn reads(&self, rule: &Rule) -> Vec<Derived> {
        let (globs, file) = self.changes(rule);
        let write = format!("write {file}");
        let mut all = Vec::new();
        for choices in self.demands(&self.caught.documents) {
            // The harness sends such a file by itself, so the agent has no need to read it.
            if ["AGENTS.md", "CLAUDE.md"]
                .iter()
                .any(|name| choices[0].ends_with(name))
            {
                continue;
            }
            let examples =
                json!({"block": [[write]], "allow": [[format!("read {}", choices[0]), write]]});
            let keys = json!({"path": any_of(&globs), "first": {"read": any_of(choices)}, "examples": examples});
            all.push(derived(
                format!("read {}", choices[0].trim_end_matches(".md")),
                keys,
            ));
        }
        all
    }
}
