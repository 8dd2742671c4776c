//! PowerShell's commands for files, as the POSIX commands that do the same.

use super::powershell::{chain, literal, statement};
use super::syntax::{Kind, Part, Redirect, Statement, Word};

struct Cmdlet {
    /// The cmdlet's name comes first, and then its aliases.
    names: &'static str,
    posix: &'static str,
    /// These parameters may be given by position, in this order.
    positions: &'static [&'static str],
}

#[rustfmt::skip]
const CMDLETS: &[Cmdlet] = &[
    Cmdlet { names: "set-content sc", posix: "tee", positions: &["path", "value"] },
    Cmdlet { names: "add-content ac", posix: "tee -a", positions: &["path", "value"] },
    Cmdlet { names: "out-file", posix: "tee", positions: &["path", "encoding"] },
    Cmdlet { names: "tee-object tee", posix: "tee", positions: &["path"] },
    Cmdlet { names: "new-item ni", posix: "tee", positions: &["path"] },
    Cmdlet { names: "clear-content clc", posix: "truncate", positions: &["path"] },
    Cmdlet { names: "remove-item rm ri del erase rd rmdir", posix: "rm", positions: &["path"] },
    Cmdlet { names: "copy-item cp cpi copy", posix: "cp", positions: &["path", "destination"] },
    Cmdlet { names: "move-item mv mi move", posix: "mv", positions: &["path", "destination"] },
    Cmdlet { names: "get-content cat gc type", posix: "cat", positions: &["path"] },
    Cmdlet { names: "select-string sls", posix: "grep", positions: &["pattern", "path"] },
    Cmdlet { names: "set-location cd sl chdir", posix: "cd", positions: &["path"] },
    Cmdlet { names: "push-location pushd", posix: "pushd", positions: &["path"] },
    Cmdlet { names: "pop-location popd", posix: "popd", positions: &[] },
    Cmdlet { names: "write-output echo write write-host", posix: "echo", positions: &["pattern"] },
    Cmdlet { names: "invoke-expression iex", posix: "pwsh -Command", positions: &["pattern"] },
];

/// Each row has a parameter that takes a value, and the name under which it is used here.
#[rustfmt::skip]
const VALUED: &[(&str, &str)] = &[
    ("path", "path"), ("literalpath", "path"), ("filepath", "path"), ("value", "value"), ("inputobject", "value"),
    ("destination", "destination"), ("pattern", "pattern"), ("command", "pattern"), ("itemtype", "type"), ("type", "type"),
    ("totalcount", "count"), ("tail", "count"), ("head", "count"), ("first", "count"), ("encoding", "other"),
    ("erroraction", "other"), ("filter", "other"), ("include", "other"), ("exclude", "other"), ("context", "other"),
    ("name", "other"), ("foregroundcolor", "other"),
];
/// Each row has a switch, and the POSIX option for it.
const SWITCHES: [(&str, &str); 4] = [
    ("recurse", "-r"),
    ("force", "-f"),
    ("append", "-a"),
    ("whatif", "--dry-run"),
];

/// Returns the text at the start of a word.
fn start_of(word: &Word) -> &str {
    match word.parts.first() {
        Some(Part::Text(text)) => text,
        _ => "",
    }
}

pub(super) fn with_slashes(mut word: Word) -> Word {
    for part in &mut word.parts {
        if let Part::Text(text) = part {
            *text = text.replace('\\', "/");
        }
    }
    word
}

/// Returns a command as the walk is to see it. A cmdlet keeps its own name beside the translation, for guards on it.
pub(super) fn translated(mut words: Vec<Word>) -> Statement {
    let name = words
        .first()
        .map(start_of)
        .unwrap_or_default()
        .to_lowercase();
    let Some(cmdlet) = CMDLETS
        .iter()
        .find(|cmdlet| cmdlet.names.split(' ').any(|known| known == name))
    else {
        if !words.is_empty() {
            words[0] = with_slashes(words[0].clone());
        }
        return statement(Kind::Simple(words));
    };
    let Some(posix) = as_posix(cmdlet, &words[1..]) else {
        return statement(Kind::Simple(words));
    };
    if name.contains('-') && !matches!(cmdlet.posix, "echo" | "cd" | "pushd" | "popd") {
        words.retain(|word| {
            word.parts
                .iter()
                .all(|part| !matches!(part, Part::Substitution { .. }))
        });
        return statement(Kind::Group(vec![
            chain(statement(Kind::Simple(words))),
            chain(posix),
        ]));
    }
    posix
}

/// The grammar leaves a list such as `a,b` as one word.
fn list_items(list: Word) -> Vec<Word> {
    let mut items = Vec::new();
    let mut parts = Vec::new();
    for part in list.parts {
        let Part::Text(text) = part else {
            parts.push(part);
            continue;
        };
        for (index, piece) in text.split(',').enumerate() {
            if index > 0 {
                items.push(Word {
                    parts: std::mem::take(&mut parts),
                });
            }
            if !piece.is_empty() {
                parts.push(Part::Text(piece.to_owned()));
            }
        }
    }
    items.push(Word { parts });
    items.retain(|item| !item.parts.is_empty());
    items
}

/// Returns none for a call that changes no file, such as one that makes a folder.
fn as_posix(cmdlet: &Cmdlet, arguments: &[Word]) -> Option<Statement> {
    let mut words: Vec<_> = cmdlet.posix.split(' ').map(literal).collect();
    let mut named = Vec::new();
    let mut positional = Vec::new();
    let mut rest = arguments.iter();
    while let Some(word) = rest.next() {
        let Some(name) = start_of(word).strip_prefix('-').map(str::to_lowercase) else {
            positional.push(word);
            continue;
        };
        // A parameter may be shortened to any start of its name.
        if let Some((_, option)) = SWITCHES
            .iter()
            .find(|(switch, _)| switch.starts_with(&name))
        {
            words.push(literal(option));
        } else if let Some((_, key)) = VALUED.iter().find(|(valued, _)| valued.starts_with(&name)) {
            named.extend(rest.next().map(|value| (*key, value)));
        }
    }
    let mut free = cmdlet
        .positions
        .iter()
        .filter(|key| !named.iter().any(|(other, _)| other == *key))
        .collect::<Vec<_>>()
        .into_iter();
    for word in positional {
        named.push((free.next().map_or("path", |key| key), word));
    }
    let values = |wanted: &'static str| {
        named
            .iter()
            .filter(move |(key, _)| *key == wanted)
            .map(|(_, word)| (*word).clone())
    };
    let is_a_folder = values("type").any(|word| start_of(&word).to_lowercase().starts_with('d'));
    if is_a_folder || words.iter().any(|word| start_of(word) == "--dry-run") {
        return None;
    }
    if values("count").next().is_some() {
        words[0] = literal("head");
    }
    words.extend(values("pattern"));
    for path in values("path")
        .chain(values("destination"))
        .map(with_slashes)
    {
        words.extend(list_items(path));
    }
    Some(Statement {
        kind: Kind::Simple(words),
        redirects: values("value").map(Redirect::InputText).collect(),
    })
}
