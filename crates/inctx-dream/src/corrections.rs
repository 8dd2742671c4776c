//! What people keep telling the agent, in English or Chinese.

use std::path::Path;

use inctx_core::internal::paths;
use inctx_harness::transcript::{Speech, Thread};

use crate::known::Known;
use crate::patterns::{Group, Lesson};
use crate::sessions::{Kind, Sighting, path_in};
use crate::words::{Terms, are_alike, pattern, quote, terms};

/// A short message is one correction. A longer one may hold several, and a very long one is pasted.
const MAX_SHORT_CHARS: usize = 240;
const MAX_CHARS: usize = 1_500;
/// Words that say how things are to be done, and not only what to do now.
const CUE: &str = r"(?i)\Aremember[,.!:]|(?:\A|[,.;!-] *|please |you |we |and |but )(?:don['’]?t|do not|stop|avoid|prefer|use)\s|\b(?:never|always|instead of|rather than|must|told you|shouldn['’]?t|should not|should be|should (?:go|live|use)|goes in|belongs? in|not allowed|remember to|forgot to|from now on|next time)\b|, not\s|不要|别[用再直往在把改动写加]|不许|不准|不该|不能|以后|怎么又|应该|必须|请用|改用|要用|说过|总是|永远|一律|禁止|记住|记得|统一";
/// It objects, and what follows may be a rule.
const OBJECTION: &str = r"(?i)\A(?:no|nope|wrong|again)[,.!:]|不是|不对";
/// After an objection, these only say what is wanted now.
const WISH: &str = r"(?i)\b(?:fine|ok|okay|good|all|carry on|go on|continue|leave (?:it|that)|I (?:meant?|want(?:ed)?)|make (?:the|it|that)|the other)\b|我是说|我的意思|继续";
/// One word is enough where it names a tool.
const CHOICE: &str = r"(?i)(?:\buse |用 ?)[a-z][a-z0-9_.-]+[.!。！]?\z";
/// The same words where they only describe, as in "it never returns".
const DESCRIPTION: &str = r"(?i)\b(?:always|never) (?:\w+[^su\W]s|\w{3,}ed|been|nice|good|great|fine|mind)\b";
/// It is about this moment, or only asks.
const PASSING: &str = r"(?i)\b(?:yet|still|for now|this time|option|approach)\b|还是(?:报错|不|有|没)|先别|先不|暂时|这次|\A(?:why|what|how|is|are|does|did|should|do)\b.*\?\z|[吗呢]？\z";
/// What harnesses and hooks put in the user's place.
const NO_PERSON: &str = r"\A(?:[<\[/#]|(?i:error|fatal|warning):|Caveat:|This session is being continued|Stop hook|A previous agent|Another language model)";

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"(?:[^.!?。！？\n]|\.\S)+[.!?。！？]?").find_iter(text).map(|found| found.as_str().trim())
}

fn is_correction(text: &str) -> bool {
    let has_cue = pattern!(CUE).is_match(&pattern!(DESCRIPTION).replace_all(text, ""))
        || (pattern!(OBJECTION).is_match(text) && !pattern!(WISH).is_match(text));
    let least = if pattern!(CHOICE).is_match(text) { 1 } else { 2 };
    has_cue && !pattern!(PASSING).is_match(text) && (least..=30).contains(&terms(text).len())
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
        let (text, written) = (quote(&said.text, MAX_CHARS + 1), std::mem::take(&mut written));
        let length = text.chars().count();
        if length > MAX_CHARS || said.turn < 2 || pattern!(NO_PERSON).is_match(&text) {
            continue;
        }
        let own: Vec<_> = sentences(&text).filter(|sentence| is_correction(sentence)).collect();
        let parts = match () {
            () if length > MAX_SHORT_CHARS || text.contains('\n') => {
                own.iter().map(|part| (part.to_string(), *part)).collect()
            }
            () if !own.is_empty() => vec![(own.join(" "), &*text)],
            () => Vec::from_iter(is_correction(&text).then(|| (text.clone(), &*text))),
        };
        sightings.extend(parts.into_iter().map(|(key, quote)| Sighting {
            kind: Kind::Correction,
            key,
            turn: said.turn,
            quote: quote.into(),
            details: vec![written.clone()],
            is_untrusted: false,
        }));
    }
    sightings
}

/// The deepest folder that holds all these files, unless that is the top.
pub(crate) fn shared_folder<'a>(mut files: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = paths::parent(Path::new(files.next()?));
    let folder = files.fold(first, |folder, file| {
        folder.ancestors().find(|above| Path::new(file).starts_with(above)).unwrap_or(folder)
    });
    Some(paths::slashed(folder)).filter(|folder| !folder.is_empty())
}

/// In the words of the one that is most like the others.
pub(crate) fn lesson(group: &Group, known: &Known) -> Option<Lesson> {
    let all: Vec<_> = group.seen.iter().take(50).map(|(_, one)| (terms(&one.key), terms(&one.quote), one)).collect();
    let (.., best) = all.iter().min_by_key(|(own, _, one)| {
        (all.iter().filter(|(other, ..)| !are_alike(own, other)).count(), one.quote.len())
    })?;
    // The rest of the message is that day's task, unless most say it too.
    let is_common = |own: Terms| {
        all.iter().filter(|(_, other, _)| own.difference(other).count() * 2 <= own.len()).count() * 2 > all.len()
    };
    let is_kept = |sentence: &&str| {
        best.key.contains(sentence) || Some(terms(sentence)).filter(|own| !own.is_empty()).is_some_and(is_common)
    };
    let text = sentences(&best.quote).filter(is_kept).collect::<Vec<_>>().join(" ");
    let line = pattern!(r"(?i)\A(?:(?:no|nope|wrong|again|actually|wait|I (?:already )?told you(?: before)?)[,.!:-]+\s*|(?:不对|不是|我?说过了?)[，,。！：])+").replace(&text, "");
    // The name of a tool keeps its spelling.
    let capitals = usize::from(terms(line.split(' ').next().unwrap_or_default()).is_empty());
    let line: String =
        line.chars().take(capitals).flat_map(char::to_uppercase).chain(line.chars().skip(capitals)).collect();
    // One folder, such as `src`, is most of a project, and says nothing of where it applies.
    let folder = shared_folder(group.seen.iter().flat_map(|(_, one)| one.details.first()).map(String::as_str));
    let folder =
        folder.filter(|folder| folder.contains('/') && known.world.is_folder(&known.world.root().join(folder)));
    let lesson = Lesson::note(&line, line.clone(), "People keep saying this to the agent.".into());
    Some(match folder {
        Some(folder) => Lesson {
            why: format!("People keep saying this after the agent has written in {folder}."),
            ..lesson.for_paths(&format!("{folder}/**"))
        },
        None => lesson,
    })
}
