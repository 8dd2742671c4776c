//! The commit message, branch name and pull request that a command gives, however it spells them.

use inctx_actions::shell::{Arguments, Command, Word, program_name};

/// A text that a command may give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NamedText {
    Message,
    Subject,
    Branch,
    Title,
    Body,
}

/// With one of these options `git branch` makes no new name.
const BRANCH_QUERIES: &str = "-d -D --delete -l --list -a --all -r --remotes -u --set-upstream-to --unset-upstream \
    --show-current --contains --no-contains --merged --no-merged --points-at --edit-description -v --verbose";

/// Returns the text of a file that the command names, where that is known.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&Command, &Word) -> Option<String>;

impl NamedText {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Message => "the commit message",
            Self::Subject => "the commit message's first line",
            Self::Branch => "the branch's name",
            Self::Title => "the title",
            Self::Body => "the description",
        }
    }

    /// Returns none if the command gives no such text, or one that cannot be known.
    pub(crate) fn given_by(self, command: &Command, read_file: ReadFile) -> Option<String> {
        let words = command.inner_words();
        let arguments = Arguments::of(words);
        let is_git = program_name(words.first()?) == "git";
        let from_file = |options: &str| {
            let file = arguments.values(options).last()?;
            if matches!(&**file, "-" | "/dev/stdin") {
                match &command.input_file {
                    Some(file) => read_file(command, file),
                    None => known(command.input.as_ref()?),
                }
            } else {
                read_file(command, file)
            }
        };
        match self {
            Self::Message if is_git => {
                let mut paragraphs: Vec<_> = arguments
                    .values("-m --message")
                    .map(known)
                    .collect::<Option<_>>()?;
                if paragraphs.is_empty() {
                    paragraphs.push(from_file("-F --file")?);
                }
                // Git writes the first line of these itself.
                if arguments.has("--fixup --squash") {
                    return None;
                }
                for trailer in arguments.values("--trailer") {
                    paragraphs.push(known(trailer)?);
                }
                Some(paragraphs.join("\n\n").trim().to_owned())
            }
            Self::Subject => Some(
                Self::Message
                    .given_by(command, read_file)?
                    .lines()
                    .next()?
                    .to_owned(),
            ),
            Self::Branch if is_git => known(new_branch(&arguments)?),
            Self::Title => arguments.values("-t --title").last().and_then(known),
            Self::Body => {
                let option = if command.program() == "glab" {
                    "-d --description"
                } else {
                    "-b --body"
                };
                match arguments.values(option).last() {
                    Some(body) => known(body),
                    None => from_file("-F --body-file"),
                }
            }
            Self::Message | Self::Branch => None,
        }
    }
}

fn known(word: &Word) -> Option<String> {
    word.is_known().then(|| word.text.clone())
}

fn new_branch(arguments: &Arguments) -> Option<&Word> {
    let operands: Vec<_> = arguments.operands().collect();
    match &***operands.first()? {
        "checkout" | "worktree" => arguments.values("-b -B --orphan").last(),
        "switch" => arguments
            .values("-c -C --create --force-create --orphan")
            .last(),
        "branch" if arguments.has(BRANCH_QUERIES) => None,
        "branch" if arguments.has("-m -M --move -c -C --copy") => operands[1..].last().copied(),
        // With `--force` it mostly moves a branch that is there already.
        "branch" if arguments.has("--force") => None,
        "branch" => operands.get(1).copied(),
        _ => None,
    }
}
