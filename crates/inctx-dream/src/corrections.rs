//! What people keep telling the agent, in English or Chinese.

use std::path::Path;

use inctx_core::internal::paths;
use inctx_harness::transcript::{Speech, Thread};

use crate::known::Known;
use crate::patterns::{Group, Lesson};
use crate::sessions::{Kind, Sighting, path_in};
use crate::words::{are_alike, pattern, quote, terms};

/// A short message is one correction. A longer one may hold several, and a very long one is pasted.
const MAX_SHORT_CHARS: usize = 240;
const MAX_CHARS: usize = 1_500;
/// Words that say how things are to be done, and not only what to do now.
const CUE: &str = r"(?i)\A(?:no|nope|wrong|again|remember)[,.!:]|(?:\A|[,.;!-] *|please |you |we |and |but )(?:don['’]?t|do not|stop|avoid|prefer|use)\s|\b(?:never|always|instead of|rather than|must|told you|shouldn['’]?t|should not|should be|should (?:go|live|use)|goes in|belongs? in|not allowed)\b|, not\s|不要|别用|别再|别直接|不是|不对|不能|应该|必须|请用|改用|要用|说过|总是|永远|一律|禁止|记住|记得|统一";
/// The same words where they only describe, as in "it never returns".
const DESCRIPTION: &str = r"(?i)\b(?:always|never) (?:\w+[^su\W]s|\w{3,}ed|been|nice|good|great|fine|mind)\b";
/// It is about this moment, or only asks.
const PASSING: &str = r"(?i)\b(?:yet|still|for now|this time|option|approach)\b|还是(?:报错|不|有|没)|先别|先不|暂时|这次|\A(?:why|what|how|is|are|does|did|should|do)\b.*\?\z|[吗呢]？\z";
/// What harnesses and hooks put in the user's place.
const NO_PERSON: &str = r"\A(?:[<\[/#]|(?i:error|fatal|warning):|Caveat:|This session is being continued|Stop hook|A previous agent|Another language model)";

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
        let parts: Vec<_> = match text.chars().count() {
            length if length > MAX_CHARS || said.turn < 2 || pattern!(NO_PERSON).is_match(&text) => continue,
            ..=MAX_SHORT_CHARS if !text.contains('\n') => vec![&*text],
            _ => pattern!(r"(?:[^.!?。！？\n]|\.\S)+[.!?。！？]?")
                .find_iter(&text)
                .map(|found| found.as_str().trim())
                .collect(),
        };
        let is_correction = |part: &&str| {
            pattern!(CUE).is_match(&pattern!(DESCRIPTION).replace_all(part, ""))
                && !pattern!(PASSING).is_match(part)
                && (2..=30).contains(&terms(part).len())
        };
        let sighting = |part: &str| Sighting {
            kind: Kind::Correction,
            key: part.into(),
            turn: said.turn,
            quote: part.into(),
            details: vec![written.clone()],
            is_untrusted: false,
        };
        sightings.extend(parts.into_iter().filter(is_correction).map(sighting));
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
    let all: Vec<_> = group.seen.iter().take(50).map(|(_, one)| (terms(&one.key), &one.quote)).collect();
    let (_, text) = all
        .iter()
        .min_by_key(|(own, text)| (all.iter().filter(|(other, _)| !are_alike(own, other)).count(), text.len()))?;
    let line = pattern!(r"(?i)\A(?:(?:no|nope|wrong|again|actually|wait|I (?:already )?told you(?: before)?)[,.!:-]+\s*|(?:不对|不是|我?说过了?)[，,。！：])+").replace(text, "");
    let line = line.chars().take(1).flat_map(char::to_uppercase).chain(line.chars().skip(1)).collect::<String>();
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
