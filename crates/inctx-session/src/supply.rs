//! What is due by the reference rules and not yet in the context, as text to append.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::clean::escaped;
use crate::log::{Entry, Passage, Row};
use crate::state::State;
use crate::{Cue, Error, Note, Source as NoteSource};
use inctx_context::Fate;
use inctx_context::holding::{Carrier, Rule, Shown};
use inctx_context::label::{about, on_one_line};
use inctx_context::{Model, Piece, Reason, Reference, Source, Step};
use inctx_files::layout::Layout;
use inctx_files::{World, sha256};

const OPENING: &str = "These are the instructions of this project and its people. Where two conflict, the narrower one holds.";
const SKILLS: &str =
    "These skills are available. When one fits the task, call load_skill with its name first.";
/// A description shorter than this tells nothing, and is left out.
const MIN_DESCRIPTION_BYTES: usize = 24;

/// The reference session after these files were touched, and those of them that brought something.
pub(super) fn reference<'a>(
    world: &World,
    files: impl IntoIterator<Item = &'a PathBuf>,
) -> (Reference, Vec<PathBuf>) {
    let mut reference = Reference::start(world, Layout::NONE);
    let mut scopes = Vec::new();
    let mut seen = BTreeSet::new();
    let mut count = reference.context().len();
    // A link may lead into a folder with other rules.
    for file in files
        .into_iter()
        .flat_map(|file| [file.clone(), world.real(file)])
        .filter(|file| seen.insert(file.clone()))
    {
        reference.step(world, &Step::Edit(file.clone()));
        let before = std::mem::replace(&mut count, reference.context().len());
        if count > before {
            scopes.push(file);
        }
    }
    (reference, scopes)
}

fn is_lacking(state: &State, piece: &Piece) -> bool {
    let version = piece
        .path()
        .and_then(|path| state.window.current.get(&(piece.source, path.to_owned())));
    let carrier = version.map(|version| {
        let shown = if version.as_deref() == piece.sha256() {
            Shown::Whole
        } else {
            Shown::OtherVersion
        };
        Carrier {
            real: piece.real_path(),
            shown,
            is_cut: false,
        }
    });
    Rule::new(piece).holding(carrier.as_slice()).fate != Fate::Delivered
        && !piece.text().trim().is_empty()
}

/// Whether the last request had every rule for these files, as it is now.
pub(super) fn has_rules_for(world: &World, state: &State, files: &[PathBuf]) -> bool {
    let due = reference(world, state.window.scopes.iter().chain(files))
        .0
        .context();
    !due.iter()
        .any(|piece| piece.source == Source::File && is_lacking(state, piece))
}

struct Reminder<'a> {
    world: &'a World,
    state: &'a State,
    passage: Passage,
}

impl Reminder<'_> {
    fn paragraph(&mut self, text: &str) {
        self.passage.text += &format!("{text}\n\n");
    }

    fn add(&mut self, entry: Entry, text: &str) {
        let start = self.passage.text.len();
        let reason = self.reason(&entry);
        self.passage.text += &escaped(text);
        self.passage.loads.push(Entry {
            range: start..self.passage.text.len(),
            reason,
            ..entry
        });
    }

    fn replaces(&self, entry: &Entry) -> bool {
        self.state
            .window
            .current
            .contains_key(&(entry.source, entry.path.clone()))
    }

    fn reason(&self, entry: &Entry) -> Reason {
        match entry.reason {
            _ if self.state.is_fresh() && self.state.turn > 0 => Reason::Compact,
            _ if self.replaces(entry) => Reason::Changed,
            Reason::Start if self.state.turn > 0 => Reason::Changed,
            reason => reason,
        }
    }

    fn attribute(text: &str) -> String {
        on_one_line(text)
            .replace('"', "&quot;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    }

    fn add_file(&mut self, entry: Entry, about: &str, text: &str) {
        let [path, about] = [&self.world.show(&entry.path), about].map(Self::attribute);
        let replaces = if self.replaces(&entry) {
            " note=\"This version replaces the one above.\""
        } else {
            ""
        };
        self.passage.text +=
            &format!("<context-file path=\"{path}\" about=\"{about}\"{replaces}>\n");
        self.add(entry, text.trim());
        self.paragraph("\n</context-file>");
    }

    /// Descriptions give way evenly, and then the last names.
    fn add_listing(&mut self, entries: &[(Entry, String)], budget: usize) {
        let name = |entry: &Entry| entry.name.as_ref().map_or(0, String::len);
        let size = |most: usize| {
            entries
                .iter()
                .map(|(entry, text)| text.len().min(name(entry) + most) + 3)
                .sum::<usize>()
        };
        let longest = entries
            .iter()
            .map(|(_, text)| text.len())
            .max()
            .unwrap_or(0)
            .min(budget);
        let mut most = Vec::from_iter(0..=longest)
            .partition_point(|most| size(*most) <= budget)
            .saturating_sub(1);
        if most < MIN_DESCRIPTION_BYTES && size(longest) > budget {
            most = 0;
        }
        let mut left = budget;
        self.passage.text += SKILLS;
        for (at, (entry, text)) in entries.iter().enumerate() {
            let shown = &text[..text.floor_char_boundary(name(entry) + most)];
            let Some(rest) = left.checked_sub(shown.len() + 3) else {
                self.passage.text += &format!(
                    "\nThere are {} more. load_skill with an empty name lists all.",
                    entries.len() - at
                );
                break;
            };
            left = rest;
            self.passage.text += "\n- ";
            self.add(
                Entry {
                    cut: (shown.len() < text.len()).then_some((shown.len(), text.len())),
                    ..entry.clone()
                },
                shown,
            );
        }
        self.paragraph("");
    }

    fn add_note(&mut self, note: &Note, reason: Reason, trigger: Option<&Path>) {
        let version = Some(sha256(note.text.as_bytes()));
        let is_sent = self
            .passage
            .loads
            .iter()
            .any(|entry| entry.source == Source::Note && entry.path == note.path);
        if !is_sent
            && !note.text.trim().is_empty()
            && self
                .state
                .window
                .current
                .get(&(Source::Note, note.path.clone()))
                != Some(&version)
        {
            let trigger = trigger.map(Path::to_owned);
            let entry = Entry {
                source: Source::Note,
                path: note.path.clone(),
                name: None,
                reason,
                trigger,
                sha256: version,
                cut: None,
                range: 0..0,
            };
            self.add_file(entry, "a note, for reference", &note.text);
        }
    }

    fn add_notes(&mut self, sources: &[Arc<dyn NoteSource>]) -> Result<(), Error> {
        let news = &self.state.news;
        let start = self
            .state
            .is_fresh()
            .then_some((Cue::Start, Reason::Start, None));
        let prompts = news
            .prompts
            .iter()
            .map(|text| (Cue::Prompt(text), Reason::Retrieved, None));
        let files = BTreeSet::from_iter(&news.files)
            .into_iter()
            .map(|file| (Cue::File(file), Reason::PathMatch, Some(&**file)));
        for note in news.notes.iter().rev() {
            self.add_note(note, Reason::Retrieved, None);
        }
        for (cue, reason, trigger) in start.into_iter().chain(prompts).chain(files) {
            for source in sources {
                for note in source.notes(cue).map_err(Error::Extension)? {
                    self.add_note(&note, reason, trigger);
                }
            }
        }
        Ok(())
    }
}

/// The row for the next request. `budget` is the bytes that a list of skills may take.
pub(super) fn next_request(
    world: &World,
    state: &State,
    sources: &[Arc<dyn NoteSource>],
    budget: usize,
) -> Result<Row, Error> {
    let (mut reference, scopes) =
        reference(world, state.window.scopes.iter().chain(&state.news.files));
    for name in &state.skills {
        reference.step(world, &Step::Skill(name.clone()));
    }
    for text in &state.news.prompts {
        reference.step(world, &Step::Prompt(text.trim_start().into()));
    }
    let due = reference.context();
    let entry = |piece: &Piece| {
        let path = piece.path().unwrap_or(Path::new("")).to_owned();
        let skill = reference
            .skills()
            .iter()
            .find(|skill| skill.path() == path && piece.source != Source::File);
        let cut = piece
            .document()
            .filter(|file| file.unread_bytes() > 0)
            .map(|file| (file.text.len(), file.size as usize));
        let trigger = piece.trigger.clone();
        let sha256 = piece.sha256().map(str::to_owned);
        Entry {
            source: piece.source,
            name: skill.map(|skill| skill.name.clone()),
            path,
            reason: piece.reason,
            trigger,
            sha256,
            cut,
            range: 0..0,
        }
    };
    let lacking = |source: Source| {
        due.iter()
            .filter(move |piece| piece.source == source && is_lacking(state, piece))
    };

    let mut reminder = Reminder {
        world,
        state,
        passage: Passage::default(),
    };
    let opening = if state.is_fresh() && lacking(Source::File).next().is_some() {
        format!("{OPENING}\n\n")
    } else {
        String::new()
    };
    reminder.passage.text = format!("<system-reminder>\n{opening}");
    let empty = reminder.passage.text.len();
    for piece in lacking(Source::File) {
        let entry = entry(piece);
        reminder.add_file(
            entry.clone(),
            &about(world, piece, &entry.path),
            &piece.text(),
        );
    }
    let entries: Vec<_> = lacking(Source::SkillEntry)
        .map(|piece| (entry(piece), on_one_line(piece.text().trim())))
        .collect();
    // Those that did not fit the first list are not offered again at every request.
    let listed_bytes = due
        .iter()
        .filter(|piece| piece.source == Source::SkillEntry)
        .filter_map(|piece| entry(piece).name)
        .map(|name| name.len() + 3);
    if !entries.is_empty() && (state.is_fresh() || listed_bytes.sum::<usize>() <= budget) {
        reminder.add_listing(&entries, budget);
    }
    for piece in lacking(Source::SkillBody) {
        let entry = entry(piece);
        let about = format!(
            "the skill {}; load_skill reads its further files",
            entry.name.as_deref().unwrap_or_default()
        );
        reminder.add_file(entry, &about, &piece.text());
    }
    let is_due = |(source, path): &&(Source, PathBuf)| {
        *source == Source::Note
            || due.iter().any(|piece| {
                piece.source == *source
                    && piece.path() == Some(path)
                    && !piece.text().trim().is_empty()
            })
    };
    let withdrawn: Vec<_> = state
        .window
        .current
        .keys()
        .filter(|source| !is_due(source))
        .cloned()
        .collect();
    for path in BTreeSet::from_iter(withdrawn.iter().map(|(_, path)| path)) {
        reminder.paragraph(&format!(
            "\"{}\", above, no longer applies.",
            Reminder::attribute(&world.show(path))
        ));
    }
    for tool in &state.news.tools {
        let text = format!(
            "The tool `{}` is available through call_tool. {}\nIts arguments: {}",
            tool.name, tool.description, tool.schema
        );
        reminder.paragraph(&escaped(&text));
    }
    reminder.add_notes(sources)?;

    let mut late = reminder.passage;
    late.text = if late.text.len() == empty {
        String::new()
    } else {
        format!("{}\n</system-reminder>", late.text.trim_end())
    };
    Ok(Row::Request {
        late,
        withdrawn,
        scopes: (scopes != state.window.scopes).then_some(scopes),
    })
}
