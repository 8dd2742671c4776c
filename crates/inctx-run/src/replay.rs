//! Plays a case on the installed harness, and compares the markers in its requests with the recording.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use inctx_context::Step;
use inctx_files::{OsHost, World};
use inctx_harness::Selected;
use inctx_harness::case::Case;
use inctx_session::request::Block;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::driver::{Run, write};
use crate::probe::{Options, admit};
use crate::process::{Process, program};

#[derive(Serialize, Deserialize)]
struct Recording {
    version: Option<String>,
    requests: Vec<Markers>,
}

#[derive(Serialize, Deserialize)]
struct Markers {
    after: String,
    markers: Vec<String>,
}

pub struct Replayed {
    pub case: PathBuf,
    pub harness: String,
    pub outcome: Outcome,
}

pub enum Outcome {
    Same,
    Recorded,
    /// The first step after which they differ, and the markers that were recorded and seen there.
    Drift {
        after: String,
        recorded: Vec<String>,
        seen: Vec<String>,
    },
    Skipped(String),
    Failed(String),
}

fn markers(blocks: &[Block]) -> Vec<String> {
    static MARKER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("MARK_[a-z0-9_]+").ok());
    let text: String = blocks.iter().map(|block| block.value.to_string()).collect();
    MARKER
        .iter()
        .flat_map(|marker| marker.find_iter(&text))
        .map(|found| found.as_str().to_owned())
        .collect()
}

fn observe(
    here: &World,
    case: &Case,
    selected: &Selected,
    options: &Options,
) -> Result<Result<Recording, String>, Error> {
    let folder = tempfile::Builder::new()
        .prefix("case-")
        .rand_bytes(8)
        .tempdir()
        .map_err(|cause| Error::file(std::env::temp_dir(), cause))?;
    let (root, program) = (here.real(folder.path()), program(here, selected.harness)?);
    case.lay_out(&root)
        .map_err(|cause| Error::file(&root, cause))?;
    let host = OsHost::new(root.join(&case.cwd), root.join("home"))
        .with_variables(case.variables_in(&root))
        .with_variables(
            here.environment
                .variable("PATH")
                .map(|path| ("PATH".into(), path)),
        );
    let world = World::new(Arc::new(host));
    let steps = case
        .steps_in(&root)
        .iter()
        .map(|step| Step::parse(step, &root))
        .collect::<Result<Vec<_>, _>>()
        .map_err(|cause| Error::file(&root, cause))?;
    admit(
        selected.harness,
        &steps,
        |path| world.inside(&root, path),
        true,
    )?;
    let version = Process::version(&world, &program, options.patience)?;
    if selected.label().contains('@') && version.as_deref() != selected.version {
        return Ok(Err(
            "it is for another version than the installed one".into()
        ));
    }
    let seen = Run {
        world: &world,
        harness: selected.harness,
        program,
        patience: options.patience,
        interrupt: &options.interrupt,
    }
    .play(&steps)?;
    let labels = ["start".to_owned()].into_iter().chain(case.steps.clone());
    Ok(Ok(Recording {
        version,
        requests: labels
            .zip(&seen)
            .map(|(after, blocks)| Markers {
                after,
                markers: markers(blocks),
            })
            .collect(),
    }))
}

fn compared(case: &Case, recorded: Recording, seen: Recording) -> Outcome {
    let settled = |mut markers: Vec<String>| {
        markers.sort_by(|one, other| {
            if case.ordered {
                std::cmp::Ordering::Equal
            } else {
                one.cmp(other)
            }
        });
        markers
    };
    let mut pairs = recorded
        .requests
        .into_iter()
        .zip(seen.requests)
        .map(|(old, new)| (old.after, settled(old.markers), settled(new.markers)));
    pairs
        .find(|(_, old, new)| old != new)
        .map_or(Outcome::Same, |(after, recorded, seen)| Outcome::Drift {
            after,
            recorded,
            seen,
        })
}

/// A case's hooks and commands run. With `records`, what is seen becomes its recording.
pub fn replay(
    here: &World,
    path: &Path,
    only: &[Selected],
    records: bool,
    options: &Options,
) -> Result<Vec<Replayed>, Error> {
    let text = fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    let (case, mut all) = (
        Case::parse(&text).map_err(|cause| Error::file(path, cause))?,
        Vec::new(),
    );
    let stays_inside = |name: &String| {
        Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    if let Some(name) = case
        .files
        .keys()
        .chain(case.links.keys())
        .chain(&case.git)
        .chain([&case.cwd])
        .find(|name| !stays_inside(name))
    {
        return Err(Error::file(
            path,
            format!("`{name}` lies outside the case's root"),
        ));
    }
    for name in &case.harnesses {
        let selected: Selected = name.parse().map_err(|cause| Error::file(path, cause))?;
        if !only.is_empty() && only.iter().all(|one| one.label() != selected.label()) {
            continue;
        }
        let file = path.with_extension(format!("{name}.json"));
        let observed = match () {
            () if case.files.keys().any(|name| name.starts_with("etc/")) => {
                Ok(Err("it has managed files, which need root".into()))
            }
            () => observe(here, &case, &selected, options),
        };
        let outcome = match observed {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error @ Error::Absent { .. }) => Outcome::Skipped(error.to_string()),
            Err(error) => Outcome::Failed(error.to_string()),
            Ok(Err(why)) => Outcome::Skipped(why),
            Ok(Ok(seen)) if records => write(
                &file,
                serde_json::to_string_pretty(&seen).unwrap_or_default() + "\n",
            )
            .map(|()| Outcome::Recorded)?,
            Ok(Ok(seen)) => match fs::read(&file)
                .ok()
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            {
                Some(recorded) => compared(&case, recorded, seen),
                None => Outcome::Failed("it has no recording; make one with --record".into()),
            },
        };
        all.push(Replayed {
            case: path.to_owned(),
            harness: name.clone(),
            outcome,
        });
    }
    Ok(all)
}
