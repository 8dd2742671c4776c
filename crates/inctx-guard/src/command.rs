//! Patterns over shell commands.

use globset::{GlobBuilder, GlobMatcher};

use crate::shell::{self, Command, base_name};

/// Stands for `$$$` while the pattern is read as a shell command.
const ANY_WORDS: &str = "inctx_any_words";

/// Commands that must follow one another, as in `curl | sh`. Mostly there is one.
pub(crate) struct Commands(Vec<Pattern>);

struct Pattern {
    program: GlobMatcher,
    is_after_pipe: bool,
    assignments: Vec<String>,
    outputs: Vec<GlobMatcher>,
    /// Each may stand anywhere.
    options: Vec<String>,
    /// In order. None is any number of words.
    operands: Vec<Option<GlobMatcher>>,
}

fn glob(word: &str) -> Option<GlobMatcher> {
    // `$A` is any word, and `$HOME` is itself.
    let is_variable =
        word.strip_prefix('$').is_some_and(|name| name.len() == 1 && name.starts_with(char::is_uppercase));
    Some(GlobBuilder::new(if is_variable { "*" } else { word }).build().ok()?.compile_matcher())
}

impl Commands {
    pub(crate) fn new(source: &str) -> Option<Self> {
        shlex::split(source)?;
        let pattern = |command: Command| {
            let words = [command.wrappers, command.words].concat();
            let (program, rest) = words.split_first()?;
            let (options, operands): (Vec<_>, Vec<_>) = rest.iter().cloned().partition(|word| word.starts_with('-'));
            let operand = |word: &String| if word.starts_with(ANY_WORDS) { Some(None) } else { glob(word).map(Some) };
            Some(Pattern {
                program: glob(base_name(program))?,
                is_after_pipe: command.is_after_pipe,
                assignments: command.assignments,
                outputs: command.outputs.iter().map(|(file, _)| glob(file)).collect::<Option<_>>()?,
                options,
                operands: operands.iter().map(operand).collect::<Option<_>>()?,
            })
        };
        let patterns: Vec<_> =
            shell::parse(&source.replace("$$$", ANY_WORDS)).into_iter().map(pattern).collect::<Option<_>>()?;
        (!patterns.is_empty()).then_some(Self(patterns))
    }

    /// The text of each run of commands that matches.
    pub(crate) fn matches(&self, commands: &[Command]) -> Vec<String> {
        // A substitution among a command's words does not part it from the next one.
        let run = |at: usize| {
            let peers = commands[at..].iter().filter(|one| one.is_substituted == commands[at].is_substituted);
            let run: Vec<_> =
                self.0.iter().zip(peers).map_while(|(pattern, one)| pattern.fits(one).then_some(one)).collect();
            (run.len() == self.0.len()).then_some(run)
        };
        let runs = (0..commands.len()).filter_map(run);
        let text = |command: &Command| [&*command.wrappers, &command.words].concat().join(" ");
        runs.map(|run| run.into_iter().map(text).collect::<Vec<_>>().join(" | ")).collect()
    }
}

impl Pattern {
    fn fits(&self, command: &Command) -> bool {
        let words = [&*command.wrappers, &command.words].concat();
        (command.is_after_pipe || !self.is_after_pipe)
            && self.assignments.iter().all(|one| command.assignments.contains(one) || command.wrappers.contains(one))
            && self.outputs.iter().all(|glob| command.outputs.iter().any(|(file, _)| glob.is_match(file)))
            && (0..words.len().min(command.wrappers.len() + 1)).any(|start| {
                let rest = &words[start + 1..];
                self.program.is_match(base_name(&words[start]))
                    && self.options.iter().all(|option| has_option(rest, option))
                    && self.operands_fit(rest)
            })
    }

    /// Further words may follow. A word may be passed over only if it is an option, or could be an option's value.
    fn operands_fit(&self, words: &[String]) -> bool {
        let can_skip = |at: usize| words[at.saturating_sub(1)..=at].iter().any(|word| word.starts_with('-'));
        // Whether the operands so far can end just before each word.
        let mut reached: Vec<_> = (0..=words.len()).map(|at| at == 0).collect();
        for operand in &self.operands {
            for at in 0..words.len() {
                reached[at + 1] |= reached[at] && (operand.is_none() || can_skip(at));
            }
            if let Some(glob) = operand {
                let fits = |at: usize| reached[at] && !words[at].starts_with('-') && glob.is_match(&words[at]);
                reached = (0..=words.len()).map(|end| end > 0 && fits(end - 1)).collect();
            }
        }
        reached.contains(&true)
    }
}

/// `-rf` is also `-fr` and `-r -f`, and `--depth` is also `--depth=1`.
fn has_option(words: &[String], option: &str) -> bool {
    let is_short = |word: &str| {
        word.strip_prefix('-').is_some_and(|letters| !letters.is_empty() && letters.chars().all(char::is_alphanumeric))
    };
    let has_letter = |letter: char| words.iter().any(|word| is_short(word) && word.contains(letter));
    words.iter().any(|word| word == option || word.split('=').next() == Some(option))
        || (is_short(option) && option.len() <= 4 && option.chars().skip(1).all(has_letter))
}
