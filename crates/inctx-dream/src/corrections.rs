//! What people keep telling the agent, in English or Chinese.

use std::collections::BTreeSet;
use std::path::Path;

use inctx_files::{paths, sha256};
use inctx_harness::transcript::{Speech, Thread};

use crate::known::Known;
use crate::patterns::{Group, Lesson};
use crate::sessions::{self, Kind, Session, Sighting, path_in};
use crate::words::{Terms, pattern, quote, terms};

/// A short message is one correction. A longer one may hold several, and a very long one is pasted.
const MAX_SHORT_CHARS: usize = 240;
const MAX_CHARS: usize = 1_500;
const MAX_HINT_TERMS: usize = 14;
/// Words that say how things are to be done, and not only what to do now.
const CUE: &str = r"(?ix)\Aremember[,.!:] | (?:\A|[,.;:!-]\s*|(?:please|pls|you|we|and|but)\s)(?:don['’]?t|do\snot|stop|avoid|prefer|use)\s
    | \b(?:never|always|instead\sof|rather\s(?:than|not)|must|told\syou|shouldn['’]?t|should\s(?:not|be|go|live|use)|goes\s(?:in|through)|belongs?\sin|not\sallowed
        |remember\sto|forgot\sto|from\snow\son|next\stime|convention|(?:ha(?:s|ve)|needs?)\sto\s(?:go|be|use))\b
    | ,\snot\s | (?:\A|[,.:]\s|please\s)no\s(?:more\s)?(?:[\w-]+\s)?[\w-]{2,}(?:s|ing)\b | \A(?:\S+\s){1,3}only(?:[,.!]|\splease|\z)
    | 不要|(?:\A|[^分区特识类级性个告差])别[^的人名处]|不许|不准|不该|不能|不允许|只能|以后|下次|怎么又|应该|必须|请用|改用|要用|得用|要走|说过|总是|永远|一律|禁止|记住|记得|统一|规范";
/// Words of a complaint or a wish. Such a remark counts only beside one that states the rule.
const HINT: &str = r"(?ix)\b(?:no|not|nope|don['’]?t|doesn['’]?t|again|instead|only|without|swap|drop|remove|replace|rid|keep|we|our|should|who\ssaid)\b
    | \b(?:why\s(?:did|is|are)|you(?:['’]re|\s\w+ed|\sput|\sleft))\b | [不别又]|谁让|怎么|麻烦|我们|改成|换成|忘";
/// What follows it is that day's next task.
const NEXT_TASK: &str = r"(?i)(?:[.!?\n]\s*(?:and )?(?:then|also|after that|afterwards|next[,:]|now|once that|anyway|btw)\b|[。！？，\n]\s*(?:然后|另外|接着|顺便|接下来))";
/// It objects, and what follows may be a rule.
const OBJECTION: &str = r"(?i)\A(?:no|nope|wrong|again)[,.!: -]*[,.!:-]|\A(?:不是|不对)";
/// After an objection, these only say what is wanted now.
const WISH: &str = r"(?i)\b(?:fine|ok|okay|good|all|carry on|go on|continue|leave (?:it|that)|I (?:meant?|want(?:ed)?)|make (?:the|it|that)|the other)\b|我是说|我的意思|继续";
/// One word is enough where it names a tool.
const CHOICE: &str = r"(?i)(?:\buse |用 ?)[a-z][a-z0-9_.-]+[.!。！]?\z";
/// The same words where they only describe or ask, as in "it never returns".
const DESCRIPTION: &str = r"(?i)\b(?:can|could) you use\b|\w (?:always|never) (?:\w+[^su\W]s|\w{3,}ed)\b|\b(?:always|never) (?:been|nice|good|great|fine|mind)\b";
/// It is about this moment, or only asks.
const PASSING: &str = r"(?i)\b(?:yet|still|for now|this time|option|approach)\b|还是(?:报错|不|有|没)|先别|先不|暂时|这次|\Ado [0-9]|\A(?:why|what|how|is|are|does|did|should|do)\b.*\?\z|[吗呢]？\z";
/// Thinking aloud about the product, which is most of what people say to an agent.
const MUSING: &str = r"(?ix)\A\W*(?:so|but|and|now|ok|okay|oh|ah|hm+|yeah|yes|q|question|if|when|maybe|let['’]?s|[0-9]+[.)])\b
    | \b(?:maybe|perhaps|probably|I\s(?:think|guess|wonder|understand|see)|wondering|not\ssure|(?:can|could|should|shouldn['’]?t|do|don['’]?t)\swe)\b
    | \b(?:is|are)n['’]?t\s(?:it|this|that)\b | \b(?:right|or|no)\?\z | \Ano\s(?:worries|thanks|need|rush|.*\b(?:found|were|was)\b)";
/// What harnesses and hooks put in the user's place.
const NO_PERSON: &str = r"\A(?:[<\[/#]|(?i:error|fatal|warning):|Caveat:|This session is being continued|Stop hook|A previous agent|Another language model)";

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"(?:[^.!?。！？\n]|\.\S)+[.!?。！？]?")
        .find_iter(text)
        .map(|found| found.as_str().trim())
}

fn is_meant(text: &str) -> bool {
    !pattern!(PASSING).is_match(text) && !pattern!(MUSING).is_match(text)
}

fn is_correction(text: &str) -> bool {
    let has_cue = pattern!(CUE).is_match(&pattern!(DESCRIPTION).replace_all(text, ""))
        || (pattern!(OBJECTION).is_match(text) && !pattern!(WISH).is_match(text));
    let least = if pattern!(CHOICE).is_match(text) {
        1
    } else {
        2
    };
    has_cue && is_meant(text) && (least..=30).contains(&terms(text).len())
}

fn states_rule(text: &str) -> bool {
    is_correction(text) || sentences(text).any(is_correction)
}

fn is_hint(text: &str) -> bool {
    pattern!(HINT).is_match(text)
        && is_meant(text)
        && !text.ends_with(['?', '？'])
        && (2..=MAX_HINT_TERMS).contains(&terms(text).len())
}

/// The parts of a prompt that may be corrections.
fn remarks(text: &str) -> Vec<&str> {
    let end = pattern!(NEXT_TASK)
        .find(text)
        .map_or(text.len(), |task| text.ceil_char_boundary(task.start() + 1));
    let (first, rest) = (
        text[..end].trim_end_matches([',', '，', '\n']),
        &text[end..],
    );
    let is_one = first.chars().count() <= MAX_SHORT_CHARS && !first.contains('\n');
    if is_one && terms(first).len() <= MAX_HINT_TERMS && (states_rule(first) || is_hint(first)) {
        return [first]
            .into_iter()
            .chain(sentences(rest).filter(|sentence| is_correction(sentence)))
            .collect();
    }
    sentences(text)
        .filter(|sentence| is_correction(sentence))
        .collect()
}

pub(crate) fn sight(thread: &Thread) -> Vec<Sighting> {
    let (mut sightings, mut written) = (Vec::new(), String::new());
    for said in &thread.talk {
        if said.kind == Speech::Write {
            written = path_in(thread, &said.text).unwrap_or_default();
        }
        if said.kind != Speech::Prompt {
            continue;
        }
        let (text, written) = (
            quote(&said.text, MAX_CHARS + 1),
            std::mem::take(&mut written),
        );
        if text.chars().count() > MAX_CHARS || said.turn < 2 || pattern!(NO_PERSON).is_match(&text)
        {
            continue;
        }
        sightings.extend(remarks(&text).into_iter().map(|remark| Sighting {
            kind: Kind::Correction,
            key: remark.into(),
            turn: said.turn,
            quote: remark.into(),
            details: vec![written.clone()],
            is_untrusted: false,
        }));
    }
    sightings
}

fn fingerprint(term: &str) -> u32 {
    u32::from_str_radix(&sha256(term.as_bytes())[..8], 16).unwrap_or_default()
}

/// The words of the prompts that are no corrections, as short hashes.
pub(crate) fn vocabulary(thread: &Thread) -> BTreeSet<u32> {
    let prompts = thread
        .talk
        .iter()
        .filter(|said| said.kind == Speech::Prompt)
        .map(|said| quote(&said.text, MAX_CHARS));
    let ordinary = prompts.filter(|text| remarks(text).is_empty());
    ordinary
        .flat_map(|text| terms(&text))
        .map(|term| fingerprint(&term))
        .collect()
}

/// Remarks that are worded apart may share only what the project is about, as its other prompts do.
fn is_one_matter(remarks: &[&Terms], sessions: &[Session]) -> bool {
    let is_telling = |term: &&String| {
        let (own, hash) = (
            remarks.iter().filter(|other| other.contains(*term)).count(),
            fingerprint(term),
        );
        let elsewhere = sessions
            .iter()
            .filter(|session| session.digest.vocabulary.contains(&hash));
        own * 2 > remarks.len() && sessions::count(elsewhere) <= own
    };
    let is_repeated = |own: &&Terms| {
        let is_same = |other: &&&Terms| own.symmetric_difference(other).count() * 2 <= own.len();
        remarks.iter().filter(is_same).count() * 2 > remarks.len()
    };
    remarks.iter().any(is_repeated)
        || remarks
            .iter()
            .copied()
            .flatten()
            .collect::<BTreeSet<_>>()
            .iter()
            .any(is_telling)
}

/// The deepest folder that holds all these files, unless that is the top.
pub(crate) fn shared_folder<'a>(mut files: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = paths::parent(Path::new(files.next()?));
    let folder = files.fold(first, |folder, file| {
        folder
            .ancestors()
            .find(|above| Path::new(file).starts_with(above))
            .unwrap_or(folder)
    });
    Some(paths::slashed(folder)).filter(|folder| !folder.is_empty())
}

/// In the words of the one that states the rule, and has most of what the others say.
pub(crate) fn lesson(group: &Group, known: &Known, sessions: &[Session]) -> Option<Lesson> {
    let all: Vec<_> = group
        .seen
        .iter()
        .take(50)
        .map(|(_, one)| (terms(&one.key), &one.key))
        .collect();
    let others =
        |term: &String| all.iter().filter(|(other, _)| other.contains(term)).count() as i64 - 1;
    let rules: Vec<_> = all.iter().filter(|(_, text)| states_rule(text)).collect();
    if rules.len() * 3 < all.len()
        || !is_one_matter(&Vec::from_iter(all.iter().map(|(own, _)| own)), sessions)
    {
        return None;
    }
    let (_, best) = rules.iter().min_by_key(|(own, text)| {
        (
            own.iter().map(|term| 1 - 3 * others(term)).sum::<i64>(),
            text.len(),
        )
    })?;
    // The rest of the message is that day's, unless others say it too.
    let is_kept = |sentence: &&str| {
        let own = terms(sentence);
        is_correction(sentence)
            || own.iter().filter(|term| others(term) > 0).count() * 2 >= own.len().max(1)
    };
    let text = sentences(best)
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join(" ");
    let text = if text.is_empty() {
        best.to_string()
    } else {
        text
    };
    let line = pattern!(r"(?i)\A(?:(?:no|nope|wrong|again|actually|wait|I (?:already )?told you(?: before)?)[,.!:-]+\s*|(?:不对|不是|我?说过了?)[，,。！：])+").replace(&text, "");
    // The name of a tool keeps its spelling.
    let capitals = usize::from(terms(line.split(' ').next().unwrap_or_default()).is_empty());
    let line: String = line
        .chars()
        .take(capitals)
        .flat_map(char::to_uppercase)
        .chain(line.chars().skip(capitals))
        .collect();
    // One folder, such as `src`, is most of a project, and says nothing of where it applies.
    let folder = shared_folder(
        group
            .seen
            .iter()
            .flat_map(|(_, one)| one.details.first())
            .map(String::as_str),
    );
    let folder = folder.filter(|folder| {
        folder.contains('/') && known.world.is_folder(&known.world.root().join(folder))
    });
    let lesson = Lesson::note(
        &line,
        line.clone(),
        "People keep saying this to the agent.".into(),
    );
    Some(match folder {
        Some(folder) => Lesson {
            why: format!("People keep saying this after the agent has written in {folder}."),
            ..lesson.for_paths(&format!("{folder}/**"))
        },
        None => lesson,
    })
}
