//! Tells a command's options from their values and from its operands.

use super::{Word, program_name};

/// What is known of the options of a program, or of one of its subcommands.
struct Options {
    /// The program and its subcommands. Alternatives are parted by `|`.
    command: &'static str,
    /// These take the next word as their value, unless it is attached.
    valued: &'static str,
    /// These take a value only if it is attached, as in `-uno`.
    attached: &'static str,
    /// Whether every other option is known to take no value.
    is_complete: bool,
}

const fn all(command: &'static str, valued: &'static str, attached: &'static str) -> Options {
    Options {
        command,
        valued,
        attached,
        is_complete: true,
    }
}

const fn some(command: &'static str, valued: &'static str) -> Options {
    Options {
        command,
        valued,
        attached: "",
        is_complete: false,
    }
}

const CONTAINER_OPTIONS: &str = "-e --env --env-file -u --user -w --workdir --index -v --volume -p --publish --name \
    --network --entrypoint --platform --mount -l --label -m --memory --cpus --add-host --pull --gpus --cap-add";
const SEARCH_OPTIONS: &str =
    "-e --regexp -f --file -m --max-count -A -B -C --after-context --before-context --context";

#[rustfmt::skip]
const OPTIONS: &[Options] = &[
    all("git", "-C -c --git-dir --work-tree --namespace --config-env", ""),
    all("git commit", "-m --message -F --file -C --reuse-message -c --reedit-message --author --date -t --template --fixup --squash --trailer --cleanup", "-u -S"),
    all("git push", "-o --push-option --repo --receive-pack", ""),
    all("git checkout", "-b -B --orphan --conflict", ""),
    all("git switch", "-c --create -C --force-create --orphan", ""),
    all("git branch", "-u --set-upstream-to --sort --format --contains --no-contains --merged --no-merged --points-at", ""),
    all("git worktree", "-b -B --reason", ""),
    all("git merge|rebase|cherry-pick|revert|pull", "-m --message -F -s --strategy -X --strategy-option --onto -x --exec --depth", "-S"),
    all("git tag|stash", "-m --message -F", ""),
    all("git clean", "-e --exclude", ""),
    all("git restore", "-s --source", ""),
    all("git add|rm|mv|reset|status", "", "-u"),
    some("git log|show|diff", "-n --max-count --author --grep -S -G -L --since --until"),
    some("git grep", SEARCH_OPTIONS),
    all("gh", "-R --repo", ""),
    all("gh pr|issue|release", "-R --repo", ""),
    all("gh pr|issue|release create|edit|merge|comment", "-t --title --subject -b --body -F --body-file -B --base -H --head -l --label -a --assignee -r --reviewer -m --milestone -p --project -T --template -R --repo -n --notes", ""),
    all("glab mr create|update", "-t --title -d --description -b --target-branch -s --source-branch -l --label -a --assignee -R --repo", ""),
    all("npm", "-w --workspace --prefix -C --loglevel --registry", ""),
    all("pnpm", "-F --filter -C --dir --reporter --workspace-concurrency --loglevel", ""),
    all("yarn", "--cwd", ""),
    all("bun", "--cwd -F --filter --env-file", ""),
    all("npx|bunx|pnpx", "-p --package -c --call -w --workspace --prefix", ""),
    all("npm|pnpm|yarn|bun exec|dlx|x|run", "-p --package -w --workspace -F --filter --cwd --prefix --env-file", ""),
    all("uv|poetry|pdm|pipenv|hatch|rye|pixi|pipx", "--directory --project -C -P", ""),
    all("uv|pipx|pixi run", "--with --with-requirements --with-editable -p --python --project --directory --package --extra --group --env-file --spec -e --environment", ""),
    all("uv tool run", "--with --from -p --python", ""),
    all("uvx", "--with --from -p --python", ""),
    all("conda|mamba|micromamba run", "-n --name -p --prefix --cwd", ""),
    all("volta run", "--node --npm --yarn --pnpm --env", ""),
    all("fnm exec", "--using", ""),
    all("python|python3|py", "-c -W -X", ""),
    all("cargo", "-C -Z --config --color", ""),
    some("cargo build|check|clippy|test|run|bench|doc", "-p --package -F --features --bin --test --example --target --manifest-path -j --jobs --profile"),
    all("make", "-C --directory -f --file -I -o -W", "-j -l"),
    all("just", "-f --justfile -d --working-directory --set", ""),
    some("pytest", "-k -m -n -p -c -o -W --maxfail --deselect --ignore --rootdir --tb --timeout --durations"),
    all("docker|podman", "-H --host -c --context --config -l --log-level", ""),
    all("docker|podman compose", "-f --file -p --project-name --profile --env-file --project-directory", ""),
    all("docker-compose", "-f --file -p --project-name --profile --env-file --project-directory", ""),
    all("docker|podman|docker-compose exec|run", CONTAINER_OPTIONS, ""),
    all("docker|podman compose exec|run", CONTAINER_OPTIONS, ""),
    some("kubectl", "-n --namespace --context --kubeconfig"),
    all("sudo|doas", "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U", ""),
    all("env", "-u --unset -C --chdir", ""),
    all("exec", "-a", ""),
    all("time", "-f --format -o --output", ""),
    all("timeout|gtimeout", "-s --signal -k --kill-after", ""),
    all("nice|ionice|watch", "-n --adjustment --interval -c", ""),
    all("stdbuf", "-i -o -e", ""),
    all("flock", "-w --timeout -E -c --command", ""),
    all("xargs", "-I -J -n --max-args -P --max-procs -d --delimiter -L -s -E -a --arg-file", "-i -l -e"),
    all("strace|xvfb-run|caffeinate", "-e -o -p -s -n -t -w --server-args", ""),
    all("dotenv", "-e -f -c -v", ""),
    all("sh|bash|zsh|dash|ksh", "-o -O", ""),
    all("rm|rmdir|unlink|cat|nl|tac|bat|less|more|tee", "", ""),
    all("cp|mv|ln|install", "-t --target-directory -S --suffix -m --mode -o -g", ""),
    all("touch|truncate", "-d -t -r -s --size", ""),
    all("head|tail", "-n --lines -c --bytes", ""),
    all("sed", "-e --expression -f --file -l", "-i"),
    all("perl", "-e -E", "-i -I -M -m -F"),
    all("awk|gawk", "-F -v -f", ""),
    all("cut|sort", "-d -f -c -k -t -o", ""),
    all("grep|egrep|fgrep", "-e --regexp -f --file -m --max-count -A -B -C --after-context --before-context --context --include --exclude --exclude-dir", ""),
    all("rg", "-e --regexp -f --file -m --max-count -A -B -C --after-context --before-context --context -g --glob -t --type -T --type-not -r --replace -M -j --max-depth", ""),
    some("curl", "-o --output -H --header -d --data -X --request -u --user -w -m -F"),
];

/// The subcommands that each package manager has itself. Any other word there names a script or a package's program.
const BUILT_IN: &[(&str, &str)] = &[
    (
        "pnpm",
        "add install i update up upgrade remove rm uninstall un link ln unlink import rebuild rb prune fetch dedupe patch audit list ls outdated why licenses run exec dlx create env publish pack init store root bin config setup deploy doctor view info help version approve-builds self-update",
    ),
    (
        "yarn",
        "add install up upgrade remove link unlink info why list run exec dlx create init publish pack config cache workspace workspaces set npm global bin audit outdated dedupe patch plugin version help node",
    ),
    (
        "bun",
        "add a install i update remove rm link unlink pm run x create init publish build test upgrade outdated audit patch why info repl help exec",
    ),
];

/// These are other spellings of a subcommand or an option: the command, the spelling, and what it stands for.
const ALIASES: &[(&str, &str, &str)] = &[
    ("npm|pnpm|bun", "i", "install"),
    ("npm", "add", "install"),
    ("npm", "run-script", "run"),
    ("npm|pnpm", "t", "test"),
    ("git push|clean|checkout|branch|add|rm", "-f", "--force"),
    ("git commit", "-n", "--no-verify"),
    ("git commit", "-s", "--signoff"),
    ("git commit", "-S", "--gpg-sign"),
    ("git commit", "-a", "--all"),
    ("git add", "-A", "--all"),
    ("gh pr create", "-d", "--draft"),
    (
        "cargo build|check|clippy|test|run|bench|doc",
        "-p",
        "--package",
    ),
    ("rm", "-R", "--recursive"),
    ("rm", "-r", "--recursive"),
    ("rm", "-f", "--force"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A cluster such as `-am` gives one for each letter, all with the same `index`.
    Option {
        name: String,
        value: Option<Word>,
        index: usize,
    },
    /// `may_be_value` is set after an option that may, for all that is known, take a value.
    Operand {
        word: Word,
        index: usize,
        may_be_value: bool,
    },
}

/// A program's arguments, in their order. An index is that of the word, where the program has 0.
#[derive(Debug, Default)]
pub struct Arguments {
    pub all: Vec<Argument>,
    /// The program, and the operands that may be its subcommands.
    command: Vec<String>,
}

/// Whether `command` is spelt by `pattern`, word for word.
fn is_named(pattern: &str, command: &[String]) -> bool {
    starts_with(pattern, command) && pattern.split(' ').count() == command.len()
}

fn starts_with(pattern: &str, command: &[String]) -> bool {
    // Nearly every row of a table is turned down by this, which is quicker than splitting it.
    if command
        .first()
        .is_some_and(|program| !pattern.contains(program.as_str()))
    {
        return false;
    }
    let mut words = command.iter();
    pattern.split(' ').all(|names| {
        words
            .next()
            .is_some_and(|word| names.split('|').any(|name| name == word))
    })
}

fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Returns the name under which a program is known here, so that `python3.12` is `python3`.
pub(super) fn table_name(word: &str) -> &str {
    let name = program_name(word);
    if name.starts_with("python3.") {
        "python3"
    } else {
        name
    }
}

/// Whether `word` after this package manager names a script or a package's program.
pub(super) fn names_a_script(program: &str, word: &str) -> bool {
    let is_a_file = word.contains('/')
        || [".js", ".ts", ".mjs", ".tsx"]
            .iter()
            .any(|ending| word.ends_with(ending));
    BUILT_IN
        .iter()
        .any(|(manager, built_in)| *manager == program && !has_word(built_in, word) && !is_a_file)
}

impl Arguments {
    /// `words` starts with the program.
    pub fn of(words: &[Word]) -> Self {
        let Some(program) = words.first() else {
            return Self::default();
        };
        let mut arguments = Self {
            all: Vec::new(),
            command: vec![table_name(program).to_owned()],
        };
        let known = |command: &[String]| {
            OPTIONS
                .iter()
                .find(|options| is_named(options.command, command))
        };
        let mut options = known(&arguments.command);
        let mut may_be_value = false;
        let mut has_ended = false;
        let mut index = 1;
        while let Some(word) = words.get(index) {
            if &**word == "--" && !has_ended {
                // A script's own options follow `--`, as in `npm test -- --watch`. A file's name may look like one.
                has_ended = matches!(&*arguments.command[0], "git" | "rm" | "grep" | "rg");
                may_be_value = false;
                arguments.all.push(Argument::Option {
                    name: "--".into(),
                    value: None,
                    index,
                });
            } else if word.len() > 1 && word.starts_with('-') && !has_ended {
                let has_value = arguments.add_options(words, &mut index, options);
                may_be_value = !has_value && !options.is_some_and(|options| options.is_complete);
            } else {
                arguments.all.push(Argument::Operand {
                    word: word.clone(),
                    index,
                    may_be_value,
                });
                may_be_value = false;
                if arguments.command.len() < 3 && !word.starts_with('+') {
                    arguments.command.push(word.text.clone());
                    // A subcommand that is not in the table has options that its program's row knows nothing about.
                    let has_subcommands =
                        arguments.command.len() == 2 && has_subcommands(&arguments.command[0]);
                    options =
                        known(&arguments.command).or(if has_subcommands { None } else { options });
                }
            }
            index += 1;
        }
        arguments
    }

    /// Adds the options in the word at `index`, and moves on to a value that follows. Returns whether there was a value.
    fn add_options(
        &mut self,
        words: &[Word],
        index: &mut usize,
        options: Option<&Options>,
    ) -> bool {
        let first = *index;
        let word = &words[first];
        let is_valued = |name: &str| options.is_some_and(|options| has_word(options.valued, name));
        let mut add = |name: &str, value: Option<Word>| {
            self.all.push(Argument::Option {
                name: name.to_owned(),
                value,
                index: first,
            });
        };
        let mut next_word = || {
            *index += 1;
            words.get(*index).cloned()
        };
        // Some programs, such as `find` and `go`, have long options with one dash.
        let is_cluster = !word.starts_with("--")
            && (options.is_some() || word[1..].chars().all(char::is_alphanumeric));
        if !is_cluster {
            let (name, value) = match word.find('=') {
                Some(at) => (&word[..at], Some(word.after(at + 1))),
                None if is_valued(word) => (&**word, next_word()),
                None => (&**word, None),
            };
            let has_value = value.is_some();
            add(name, value);
            return has_value;
        }
        if options.is_none() && word.len() > 2 {
            add(word, None);
        }
        for (at, letter) in word.char_indices().skip(1) {
            let name = format!("-{letter}");
            let rest = word.after(at + letter.len_utf8());
            let takes_the_rest = is_valued(&name)
                || options.is_some_and(|options| has_word(options.attached, &name));
            if takes_the_rest && !rest.is_empty() {
                add(&name, Some(rest));
                return true;
            }
            if is_valued(&name) {
                add(&name, next_word());
                return true;
            }
            add(&name, None);
        }
        false
    }

    pub fn operands(&self) -> impl Iterator<Item = &Word> {
        self.all.iter().filter_map(|argument| match argument {
            Argument::Operand { word, .. } => Some(word),
            Argument::Option { .. } => None,
        })
    }

    /// Returns the usual spelling of one of this command's options or subcommands.
    pub fn usual<'a>(&self, spelling: &'a str) -> &'a str {
        let alias = ALIASES
            .iter()
            .find(|(command, alias, _)| *alias == spelling && starts_with(command, &self.command));
        alias.map_or(spelling, |(.., usual)| usual)
    }

    /// Whether it has any of these options, in any spelling. They are parted by spaces.
    pub fn has(&self, names: &str) -> bool {
        self.all.iter().any(|argument| match argument {
            Argument::Option { name, .. } => names
                .split(' ')
                .any(|wanted| self.usual(wanted) == self.usual(name)),
            Argument::Operand { .. } => false,
        })
    }

    /// Returns the values that these options are known to have, in order.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.all.iter().filter_map(move |argument| match argument {
            Argument::Option { name, value, .. } if has_word(names, name) => value.as_ref(),
            _ => None,
        })
    }

    /// Spells a package manager's command in one way, so that `pnpm test` is `pnpm run test` and `npm i` is
    /// `npm install`. `bun test` is Bun's own, and so is not `bun run test`.
    pub fn spelt_out(mut self) -> Self {
        let Some(at) = self
            .all
            .iter()
            .position(|argument| matches!(argument, Argument::Operand { .. }))
        else {
            return self;
        };
        let Argument::Operand { word, index, .. } = self.all[at].clone() else {
            return self;
        };
        let name = self.usual(&word).to_owned();
        let program = self.command[0].as_str();
        let is_a_script = names_a_script(program, &name)
            || (program == "npm" && matches!(&*name, "test" | "start" | "stop" | "restart"));
        self.all[at] = Argument::Operand {
            word: Word { text: name, ..word },
            index,
            may_be_value: false,
        };
        if is_a_script {
            self.all.insert(
                at,
                Argument::Operand {
                    word: Word::known("run"),
                    index,
                    may_be_value: false,
                },
            );
        }
        self
    }
}

fn has_subcommands(program: &str) -> bool {
    let is_below = |options: &Options| {
        options.command.contains(program)
            && options
                .command
                .split_once(' ')
                .is_some_and(|(names, _)| names.split('|').any(|name| name == program))
    };
    OPTIONS.iter().any(is_below)
        || matches!(program, "python" | "python3" | "py" | "sh" | "bash" | "zsh")
}
