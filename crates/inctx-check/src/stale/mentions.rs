//! Finds the paths, links and commands that a Markdown text speaks of as if they were there.

use std::ops::Range;
use std::sync::LazyLock;

use inctx_files::frontmatter;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::names::{self, Name};

/// What follows these words in a sentence is an example, is still to be made, or need not exist.
static HEDGE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) (?-u:\b) (?: e\.g | eg | i\.e | examples? | for\ instance | such\ as | like | say | suppose | imagine
          | creat(?:e|es|ed|ing) | generates? | produces? | emits? | scaffolds? | outputs? | new
          | (?:writ(?:e|es|ten)|sav(?:e|es|ed)|cop(?:y|ies|ied)|download(?:s|ed)?|extract(?:s|ed)?) (?-u:\b) .* (?-u:\b)(?:to|into|as|in|under|at)
          | (?:never|not|don['’]t|avoid)\ (?:\w+\ )?(?:commit|add|put|check\ in|use|import|run|\w*introduce|recreate)\w*
          | if | unless | whether | optional(?:ly)? | would | will | planned | todo | future
          | formerly | previously | old | legacy | removed | deleted | renamed | no\ longer | used\ to | upstream | bad | wrong
        ) (?-u:\b)
        | (?-u:\b) (?: no | not | never | an? | add | write | of\ the\ form | than | instead\ of | from\ the\ old ) [\ *_]* \z
        | 例如 | 比如 | 示例 | 新建 | 创建 | 生成 | 如果 | 不要 | 已删除 | ❌",
    )
});
/// The same holds for what comes before these words.
static HEDGE_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) (?-u:\b) (?: (?:if|when|where)\ (?:it\ |they\ |one\ )?(?:is\ )?(?:exists?|present|available|needed|missing|any)
          | (?:is|are|was|were|be|been|gets?)\ (?:\w+ly\ |now\ )?(?:created|generated|written|removed|deleted|renamed|moved|replaced|gone)
          | no\ longer | (?:not|n't)\ (?:yet\ )?(?:exist|committed|tracked|checked\ in) | (?:git-?)?ignored | untracked | optional | planned
          | (?:is|are)\ (?:an?\ |the\ )?(?:\w+\ )?(?:fallback|legacy|deprecated) | create\ it | for\ example
        ) (?-u:\b) | 已删除 | 不存在",
    )
});
/// A sentence with these words speaks of another repository.
static ELSEWHERE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(?:that|other|another|their|separate|sibling|external|target|user's|in the \S+) (?:_ )?(?:repo|repository|project|checkout)(?-u:\b)",
    )
});
/// A heading or a lead-in with these words makes examples of all that stands under it.
static EXAMPLES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(?:examples?|e\.g|samples?|for instance|such as|templates?|planned|roadmap|removed)(?-u:\b)|示例|例如",
    )
});

static ASIDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\([^()]*\)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub(super) struct Mention {
    pub offset: usize,
    pub name: Name,
    /// The prose of its sentence, without any code.
    before: String,
    after: String,
    /// The headings above it, and the words that introduce its list or its block.
    context: String,
}

impl Mention {
    /// Whether the words around it show that it need not exist.
    pub(super) fn is_hypothetical(&self) -> bool {
        // A link is there to be followed, whatever its sentence says.
        if matches!(self.name, Name::Link(_)) {
            return false;
        }
        // What a closed parenthesis says is about the words before it.
        let before = ASIDE.replace_all(&self.before, "");
        HEDGE_BEFORE.is_match(&before)
            || HEDGE_AFTER.is_match(&self.after)
            || EXAMPLES.is_match(&self.context)
            || [&self.before, &self.after, &self.context]
                .iter()
                .any(|words| ELSEWHERE.is_match(words))
    }
}

/// A name in the paragraph that is being read.
struct Pending {
    offset: usize,
    /// It stands at this byte of the paragraph's prose.
    place: usize,
    name: Name,
}

#[derive(Default)]
struct Reader {
    mentions: Vec<Mention>,
    prose: String,
    pending: Vec<Pending>,
    /// Each has its level.
    headings: Vec<(usize, String)>,
    /// The last paragraph, which may introduce a list or a block.
    previous: String,
    /// There is one for each list that is open.
    lead_ins: Vec<String>,
    is_in_link: bool,
}

pub(super) fn mentions(text: &str) -> Vec<Mention> {
    let start = frontmatter::body_start(text);
    let mut reader = Reader::default();
    let mut events = Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let range = start + range.start..start + range.end;
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                reader.end_paragraph();
                events.find(|(event, _)| matches!(event, Event::End(TagEnd::CodeBlock)));
                if let CodeBlockKind::Fenced(language) = kind
                    && ["", "sh", "bash", "zsh", "shell", "console"].contains(&&*language)
                {
                    reader.add_block(text, range);
                }
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                reader.is_in_link = true;
                let path = dest_url.split(['#', '?']).next().unwrap_or_default();
                reader.add(
                    range.start,
                    names::link(&percent_decode_str(path).decode_utf8_lossy()),
                );
            }
            Event::End(TagEnd::Link | TagEnd::Image) => reader.is_in_link = false,
            Event::Code(code) => {
                if !reader.is_in_link {
                    reader.add(range.start, names::in_span(&code));
                }
                reader.prose.push('_');
            }
            Event::Text(words) => reader.add_words(text, &words, range),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::TableCell) => {
                reader.prose.push(' ')
            }
            Event::Start(Tag::List(_)) => {
                reader.end_paragraph();
                reader.lead_ins.push(std::mem::take(&mut reader.previous));
            }
            Event::End(TagEnd::List(_)) => {
                reader.lead_ins.pop();
                reader.previous.clear();
            }
            Event::End(TagEnd::Heading(level)) => {
                reader.headings.retain(|(above, _)| *above < level as usize);
                reader.headings.push((level as usize, reader.prose.clone()));
                reader.end_paragraph();
                reader.previous.clear();
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow | TagEnd::TableHead) => {
                reader.end_paragraph()
            }
            _ => {}
        }
    }
    reader.mentions
}

/// Returns the last sentence of a text, as far as it goes.
fn last_sentence(text: &str) -> &str {
    let ends = text.rmatch_indices(". ").chain(text.rmatch_indices('。'));
    let mut ends =
        ends.filter(|(at, _)| !text[..*at].ends_with("e.g") && !text[..*at].ends_with("i.e"));
    ends.next()
        .map_or(text, |(at, mark)| &text[at + mark.len()..])
}

impl Reader {
    fn add(&mut self, offset: usize, names: impl IntoIterator<Item = Name>) {
        for name in names {
            self.pending.push(Pending {
                offset,
                place: self.prose.len(),
                name,
            });
        }
    }

    fn add_words(&mut self, text: &str, words: &str, range: Range<usize>) {
        if self.is_in_link || !words.contains('/') {
            self.prose.push_str(words);
            return;
        }
        let mut offset = range.start;
        for word in words.split_inclusive(' ') {
            // The parser ends a run of text at markup, which may stand in the middle of a word.
            let is_whole =
                offset > range.start || !text[..offset].ends_with(['>', ']', '_', '*', '[', '<']);
            match names::in_prose(word) {
                Some(name) if is_whole => {
                    self.add(offset.min(range.end), [name]);
                    self.prose
                        .push_str(if word.ends_with(". ") { "_. " } else { "_ " });
                }
                _ => self.prose.push_str(word),
            }
            offset += word.len();
        }
    }

    fn context(&self) -> String {
        // The title of a whole page says little about one of its lines.
        let headings = self
            .headings
            .iter()
            .filter(|(level, _)| *level > 1 || self.headings.len() == 1);
        let mut parts: Vec<_> = headings.map(|(_, title)| title.as_str()).collect();
        parts.extend(self.lead_ins.iter().map(|words| last_sentence(words)));
        parts.join("\n")
    }

    fn add_block(&mut self, text: &str, block: Range<usize>) {
        let context = format!("{}\n{}", self.context(), last_sentence(&self.previous));
        let mut offset = block.start;
        let mut comment_above = "";
        let mut is_continued = false;
        for line in text[block].split_inclusive('\n') {
            let (command, comment) = line.split_once('#').unwrap_or((line, ""));
            // What follows runs in another project, or is a file's text.
            if command.contains("git clone") || command.contains("<<") {
                break;
            }
            if command.trim().is_empty() {
                comment_above = comment;
            } else if !is_continued {
                for name in names::in_command(command.trim().trim_start_matches("$ ")) {
                    let context = format!("{context}\n{comment_above}\n{comment}");
                    self.mentions.push(Mention {
                        offset,
                        name,
                        before: String::new(),
                        after: String::new(),
                        context,
                    });
                }
            }
            is_continued = command.trim_end().ends_with('\\');
            offset += line.len();
        }
    }

    fn end_paragraph(&mut self) {
        /// No sentence is longer, and a bound keeps a paragraph of many names from being copied for each.
        const REACH: usize = 400;
        for Pending {
            offset,
            place,
            name,
        } in std::mem::take(&mut self.pending)
        {
            let before =
                &self.prose[self.prose.floor_char_boundary(place.saturating_sub(REACH))..place];
            let after = &self.prose[place..self.prose.floor_char_boundary(place + REACH)];
            self.mentions.push(Mention {
                offset,
                name,
                before: last_sentence(before).to_owned(),
                after: after.split(". ").next().unwrap_or_default().to_owned(),
                context: self.context(),
            });
        }
        if !self.prose.is_empty() {
            self.previous = std::mem::take(&mut self.prose);
        }
    }
}
