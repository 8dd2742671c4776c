//! The commands that a folder's own files define, for a package manager, Make, just, Cargo or a Python runner.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use inctx_files::{World, paths};
use serde_json::Value;

/// Each lock file shows which program runs the scripts.
const PACKAGE_MANAGERS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];
/// Files that include each other are read no more often than this.
const MAX_INCLUDES: usize = 50;

/// The usual commands of a folder.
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
        let mut tasks = Self {
            package_manager: "npm",
            scripts: scripts_of(&text_of(world, &folder.join("package.json")).unwrap_or_default()),
            targets: Vec::new(),
        };
        for (lock, program) in PACKAGE_MANAGERS {
            if world.is_file(&folder.join(lock)) || world.is_file(&world.root().join(lock)) {
                tasks.package_manager = program;
            }
        }
        for (kind, program) in [(Kind::Recipe, "just"), (Kind::Target, "make")] {
            for name in Defined::in_folder(world, folder, kind)
                .unwrap_or_default()
                .names
            {
                if name.starts_with(char::is_alphabetic) && !name.contains(['.', '/']) {
                    tasks.targets.push(format!("{program} {name}"));
                }
            }
        }
        tasks
    }
}

/// What a command asks for by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Script,
    Target,
    Recipe,
    CargoPackage,
    /// A binary, an example, a test or a benchmark.
    CargoTarget,
    CargoAlias,
    PythonScript,
}

impl Kind {
    /// Returns the files that define such names, the usual one first.
    pub(crate) fn files(self) -> &'static [&'static str] {
        match self {
            Self::Script => &["package.json"],
            Self::Target => &["Makefile", "GNUmakefile", "makefile"],
            Self::Recipe => &["justfile", "Justfile", ".justfile"],
            Self::CargoPackage | Self::CargoTarget => &["Cargo.toml"],
            Self::CargoAlias => &[".cargo/config.toml", ".cargo/config"],
            Self::PythonScript => &["pyproject.toml"],
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Script | Self::PythonScript => "script",
            Self::Target | Self::CargoTarget => "target",
            Self::Recipe => "recipe",
            Self::CargoPackage => "package",
            Self::CargoAlias => "alias",
        }
    }
}

/// The names of one kind that a folder defines.
#[derive(Default)]
pub(crate) struct Defined {
    pub names: BTreeSet<String>,
    /// These may work too: a dependency's program, say, or a word in one of Make's variables.
    pub possible: BTreeSet<String>,
    /// A name with one of these beginnings and endings may work. Two empty texts admit every name.
    pub patterns: Vec<(String, String)>,
}

impl Defined {
    /// Returns none if the folder has no file for that kind.
    pub(crate) fn in_folder(world: &World, folder: &Path, kind: Kind) -> Option<Self> {
        let text = kind
            .files()
            .iter()
            .find_map(|name| text_of(world, &folder.join(name)))?;
        let mut defined = Self::default();
        match kind {
            Kind::Script => defined.add_package(&text),
            Kind::Target | Kind::Recipe => defined.add_with_includes(world, folder, text, kind),
            _ => match toml::from_str(&text) {
                Ok(manifest) => defined.add_toml(world, folder, &manifest, kind),
                Err(_) => defined.admit_all(),
            },
        }
        Some(defined)
    }

    pub(crate) fn may_have(&self, name: &str) -> bool {
        self.possible.contains(name)
            || self
                .patterns
                .iter()
                .any(|(start, end)| name.starts_with(start) && name.ends_with(end))
    }

    fn admit_all(&mut self) {
        self.patterns.push(Default::default());
    }

    fn add_package(&mut self, text: &str) {
        let Ok(package) = serde_json::from_str::<Value>(text) else {
            return self.admit_all();
        };
        for (name, script) in scripts_of(text) {
            self.names.insert(name);
            for command in script.split(['&', '|', ';']) {
                self.possible
                    .extend(command.split_whitespace().next().map(str::to_owned));
            }
        }
        for table in ["dependencies", "devDependencies", "bin"] {
            for name in keys(&package[table]) {
                self.possible.extend(words(&name));
            }
        }
    }

    fn add_with_includes(&mut self, world: &World, folder: &Path, text: String, kind: Kind) {
        let mut pending = vec![text];
        for _ in 0..MAX_INCLUDES {
            let Some(text) = pending.pop() else { return };
            let text = text.replace("\r\n", "\n").replace("\\\n", " ");
            let includes = if kind == Kind::Target {
                self.add_makefile(&text)
            } else {
                self.add_justfile(&text)
            };
            for name in includes {
                match text_of(world, &paths::resolve(folder, name)) {
                    Some(included) => pending.push(included),
                    None => self.admit_all(),
                }
            }
        }
        self.admit_all();
    }

    /// Returns the files that it includes.
    fn add_makefile<'a>(&mut self, text: &'a str) -> Vec<&'a str> {
        let mut includes = Vec::new();
        let mut values = Vec::new();
        let mut has_computed_targets = false;
        for line in text.lines().filter(|line| !line.starts_with('\t')) {
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some(("include" | "-include" | "sinclude", names)) = line.split_once(' ') {
                // A file of settings defines no targets.
                includes.extend(
                    names
                        .split_whitespace()
                        .filter(|name| !name.contains(".env")),
                );
                continue;
            }
            if line.contains("$(eval") || line.starts_with(".DEFAULT:") {
                self.admit_all();
            }
            let (head, rest) = line.split_once(':').unwrap_or((line, "="));
            if head.contains('=') || rest.trim_start_matches(':').starts_with('=') {
                values.extend(words(line));
                continue;
            }
            for target in head.split_whitespace() {
                let Some(at) = target.find(['%', '$']) else {
                    self.names.insert(target.to_owned());
                    continue;
                };
                if target.starts_with('$') {
                    has_computed_targets = true;
                } else {
                    let end = target.rsplit(['%', ')', '}']).next().unwrap_or_default();
                    self.patterns
                        .push((target[..at].to_owned(), end.to_owned()));
                }
            }
        }
        if has_computed_targets {
            self.possible.extend(values);
        }
        includes
    }

    /// Returns the files that it imports.
    fn add_justfile<'a>(&mut self, text: &'a str) -> Vec<&'a str> {
        let mut imports = Vec::new();
        for line in text
            .lines()
            .filter(|line| !line.starts_with([' ', '\t', '#', '[']))
        {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["import" | "import?", file, ..] => imports.push(file.trim_matches(['\'', '"'])),
                ["alias" | "mod" | "mod?", name, ..] => {
                    self.possible.insert(name.to_owned());
                }
                [first, ..] if line.contains(':') && !line.contains(":=") => {
                    self.names.extend(words(first).next());
                }
                _ => {}
            }
        }
        imports
    }

    fn add_toml(&mut self, world: &World, folder: &Path, manifest: &Value, kind: Kind) {
        let name_of = |table: &Value| table["name"].as_str().map(str::to_owned);
        let locked = |file: &str| {
            let text = text_of(world, &folder.join(file)).unwrap_or_default();
            let names = text.lines().filter_map(|line| line.strip_prefix("name = "));
            names.flat_map(words).collect::<Vec<_>>()
        };
        match kind {
            Kind::CargoAlias => self.names.extend(keys(&manifest["alias"])),
            Kind::CargoPackage => {
                self.names.extend(name_of(&manifest["package"]));
                self.possible.extend(keys(&manifest["dependencies"]));
                self.possible.extend(locked("Cargo.lock"));
            }
            Kind::CargoTarget => {
                self.names.extend(name_of(&manifest["package"]));
                for (table, usual) in [
                    ("bin", "src/bin"),
                    ("example", "examples"),
                    ("test", "tests"),
                    ("bench", "benches"),
                ] {
                    self.names.extend(
                        manifest[table]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .filter_map(name_of),
                    );
                    for path in world.list(&folder.join(usual)) {
                        self.names
                            .insert(paths::name(&path).trim_end_matches(".rs").to_owned());
                    }
                }
            }
            _ => {
                let tables = "/project/scripts /project/gui-scripts /tool/poetry/scripts /tool/pdm/scripts /tool/rye/scripts \
                    /tool/poe/tasks /tool/taskipy/tasks /tool/pixi/tasks /tool/hatch/envs/default/scripts";
                for table in tables.split_whitespace() {
                    self.names
                        .extend(keys(&manifest.pointer(table).cloned().unwrap_or_default()));
                }
                if !manifest["tool"]["poe"]["include"].is_null() {
                    self.admit_all();
                }
                // A dependency's programs are mostly named after it, as `sphinx-build` is.
                let own = name_of(&manifest["project"]).or(name_of(&manifest["tool"]["poetry"]));
                let lists = [
                    &manifest["project"]["dependencies"],
                    &manifest["project"]["optional-dependencies"],
                    &manifest["dependency-groups"],
                    &manifest["tool"],
                ];
                let mut named: Vec<_> = words(&serde_json::json!(lists).to_string()).collect();
                for lock in ["uv.lock", "poetry.lock", "pdm.lock"] {
                    named.extend(locked(lock));
                }
                for name in named.into_iter().filter(|name| Some(name) != own.as_ref()) {
                    self.patterns.push((format!("{name}-"), String::new()));
                    self.possible
                        .extend(name.split('-').next().map(str::to_owned));
                    self.possible.insert(name);
                }
            }
        }
    }
}

/// Returns the scripts in the text of a `package.json`.
pub(crate) fn scripts_of(text: &str) -> BTreeMap<String, String> {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts
        .map(|(name, script)| (name.clone(), script.as_str().unwrap_or_default().to_owned()))
        .collect()
}

fn text_of(world: &World, path: &Path) -> Option<String> {
    if !world.is_file(path) || !world.inside(world.root(), path) {
        return None;
    }
    Some(
        world
            .read(path)?
            .text
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}

fn keys(table: &Value) -> Vec<String> {
    table
        .as_object()
        .into_iter()
        .flat_map(|table| table.keys().cloned())
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|mark: char| !mark.is_alphanumeric() && !"-_".contains(mark))
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
}
