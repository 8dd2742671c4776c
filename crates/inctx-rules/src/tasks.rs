//! The commands that a folder's own files define: scripts of `package.json`, and targets of Make and just.

use std::collections::BTreeMap;
use std::path::Path;

use inctx_files::World;
use serde_json::Value;

/// Each lock file shows which program runs the scripts.
const PACKAGE_MANAGERS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

#[derive(Default)]
pub struct Tasks {
    pub package_manager: &'static str,
    /// Each script's name leads to what it runs.
    pub scripts: BTreeMap<String, String>,
    /// Each is a whole command, such as `make test`.
    pub targets: Vec<String>,
}

impl Tasks {
    pub fn of(world: &World, folder: &Path) -> Self {
        let text = |name: &str| {
            let path = folder.join(name);
            let is_there = world.is_file(&path) && world.inside(world.root(), &path);
            if is_there {
                world.read(&path).map(|file| file.text.clone())
            } else {
                None
            }
        };
        let mut tasks = Self {
            package_manager: "npm",
            ..Self::default()
        };
        for (lock, program) in PACKAGE_MANAGERS {
            if world.is_file(&folder.join(lock)) || world.is_file(&world.root().join(lock)) {
                tasks.package_manager = program;
            }
        }
        let package: Value = serde_json::from_str(
            text("package.json")
                .unwrap_or_default()
                .trim_start_matches('\u{feff}'),
        )
        .unwrap_or_default();
        for (name, script) in package["scripts"].as_object().into_iter().flatten() {
            tasks
                .scripts
                .insert(name.clone(), script.as_str().unwrap_or_default().to_owned());
        }
        for (file, program) in [
            ("Makefile", "make"),
            ("justfile", "just"),
            ("Justfile", "just"),
        ] {
            for line in text(file).unwrap_or_default().lines() {
                if let Some(name) = target_of(line) {
                    tasks.targets.push(format!("{program} {name}"));
                }
            }
        }
        tasks.targets.sort();
        tasks.targets.dedup();
        tasks
    }

    /// Returns the name of the script that a command such as `pnpm run lint` runs.
    fn script_of<'a>(&self, command: &'a str) -> Option<&'a str> {
        let name = match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["npm" | "pnpm" | "yarn" | "bun", "run", name] => name,
            // `bun test` is a program of bun's own.
            ["npm" | "pnpm" | "yarn", name] => name,
            _ => return None,
        };
        self.scripts.contains_key(name).then_some(name)
    }

    /// Returns the command, and then the others that do its work: its fixing twin, and the scripts that call it.
    pub(crate) fn equivalents(&self, command: &str) -> Vec<String> {
        // A tool that is run on a part of the repository has been run.
        let mut all = vec![command.strip_suffix(" .").unwrap_or(command).to_owned()];
        let Some(name) = self.script_of(command) else {
            return all;
        };
        for (other, script) in &self.scripts {
            let calls_it = script
                .split("&&")
                .any(|part| self.script_of(part) == Some(name));
            let is_a_hook = ["pre", "post"].iter().any(|start| other.starts_with(start));
            if (calls_it && !is_a_hook) || *other == format!("{name}:fix") {
                all.push(format!("{} run {other}", self.package_manager));
            }
        }
        // An agent that runs `bun test` where the script is `bun test src/` has done what the rule is for.
        let script = &self.scripts[name];
        if !script.contains(['&', '|', ';', '=', '$']) {
            let is_plain = |word: &&str| word.chars().all(|mark| mark.is_ascii_lowercase());
            let start: Vec<_> = script
                .split_whitespace()
                .take_while(is_plain)
                .take(2)
                .collect();
            let is_a_launcher = [
                "node", "bun", "npx", "bunx", "tsx", "sh", "bash", "python", "npm", "pnpm", "yarn",
                "turbo", "nx",
            ];
            let names_the_work = start
                .first()
                .is_some_and(|program| !is_a_launcher.contains(program))
                || start == ["bun", "test"];
            if names_the_work {
                all.push(start.join(" "));
            }
        }
        all
    }
}

fn target_of(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once(':')?;
    let name = head.split(' ').next()?.trim_start_matches('@');
    let is_name = name.starts_with(|mark: char| mark.is_ascii_alphabetic())
        && name
            .chars()
            .all(|mark| mark.is_ascii_alphanumeric() || "-_".contains(mark));
    let is_assignment =
        rest.starts_with('=') || head.contains(" =") || head.contains("?=") || head.contains("+=");
    (is_name && !is_assignment).then_some(name)
}
