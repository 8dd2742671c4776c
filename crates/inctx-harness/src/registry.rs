//! The list of harnesses, and the choice of one at a version.

use std::str::FromStr;

use inctx_context::{Evidence, Model};
use inctx_files::World;
use inctx_files::layout::Layout;

use crate::bridge::Bridges;
use crate::conventions::Conventions;
use crate::dead_settings::DeadSetting;
use crate::hook::Dialect;
use crate::launch::Launcher;
use crate::transcript::Format;
use crate::unread::Role;
use crate::version::Version;

/// What inctx knows of one harness.
#[derive(Debug)]
pub struct Harness {
    pub name: &'static str,
    pub title: &'static str,
    /// The versions on which the cases were verified, newest first. A harness that is only documented has none.
    pub versions: &'static [&'static str],
    pub evidence: Evidence,
    /// The files that a project writes for this harness in particular.
    pub own: Layout,
    /// Paths, from any folder of a project, whose presence shows that the team uses it.
    pub signs: &'static [&'static str],
    pub conventions: Conventions,
    pub(crate) start: fn(&World, version: &str) -> Box<dyn Model>,
    /// Finds the entries of its settings that do nothing.
    pub dead_settings: fn(&World) -> Vec<DeadSetting>,
    pub bridges: Bridges,
    /// A harness has no dialect unless its hook was tested.
    pub hook: Option<&'static Dialect>,
    pub transcripts: Option<&'static Format>,
    pub launcher: Option<&'static Launcher>,
    /// How to get a kind of file to the model when the harness does not read it.
    pub(crate) advice: fn(Role) -> Option<&'static str>,
    /// The kinds of file that nothing in a repository can get to it with their scope kept.
    pub(crate) beyond_reach: &'static [Role],
}

pub static HARNESSES: [&Harness; 12] = [
    &crate::claude_code::HARNESS,
    &crate::codex::HARNESS,
    &crate::gemini_cli::HARNESS,
    &crate::copilot_cli::HARNESS,
    &crate::opencode::HARNESS,
    &crate::kilo::HARNESS,
    &crate::pi::HARNESS,
    &crate::hermes::HARNESS,
    &crate::cursor::HARNESS,
    &crate::windsurf::HARNESS,
    &crate::vscode::HARNESS,
    &crate::reference::REFERENCE,
];

/// A harness at the modelled version that stands for the one asked for.
#[derive(Clone, Debug)]
pub struct Selected {
    pub harness: &'static Harness,
    pub version: Option<&'static str>,
    /// The version asked for, where it is not the modelled one.
    pub asked: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum UnknownHarness {
    #[error("`{0}` is not a harness; use one of {names}", names = HARNESSES.map(|harness| harness.name).join(", "))]
    Name(String),
    #[error("`{0}` is not a version; write it as in claude-code@2.1.281")]
    Version(String),
}

impl From<&'static Harness> for Selected {
    fn from(harness: &'static Harness) -> Self {
        Self {
            harness,
            version: harness.versions.first().copied(),
            asked: None,
        }
    }
}

impl FromStr for Selected {
    type Err = UnknownHarness;

    fn from_str(text: &str) -> Result<Self, UnknownHarness> {
        let (name, asked) = text
            .split_once('@')
            .map_or((text, None), |(name, version)| (name, Some(version)));
        let harness = HARNESSES.iter().find(|harness| harness.name == name);
        let harness = *harness.ok_or_else(|| UnknownHarness::Name(name.to_owned()))?;
        let Some(asked) = asked.filter(|asked| *asked != "latest") else {
            return Ok(harness.into());
        };
        let wanted =
            Version::parse(asked).ok_or_else(|| UnknownHarness::Version(asked.to_owned()))?;
        // Nothing is known of the time before the oldest verified version, so that one stands for it.
        let version = harness
            .newest_up_to(wanted)
            .or(harness.versions.last().copied());
        Ok(Self {
            harness,
            version,
            asked: (version != Some(asked)).then(|| asked.to_owned()),
        })
    }
}

impl Selected {
    /// The name as `--harness` takes it.
    pub fn label(&self) -> String {
        match self.version {
            Some(version) if Some(&version) != self.harness.versions.first() => {
                format!("{}@{version}", self.harness.name)
            }
            _ => self.harness.name.to_owned(),
        }
    }

    /// Says so if the version asked for is not the one shown.
    pub fn substitution(&self) -> Option<String> {
        let title = self.harness.title;
        let asked = self.asked.as_ref()?;
        Some(match self.version {
            Some(version) if Version::parse(version) <= Version::parse(asked) => format!(
                "{title} {asked} is not modelled; this is the nearest earlier version that is, {version}."
            ),
            Some(version) => {
                format!(
                    "{title} {asked} is not modelled; this is the nearest version that is, {version}."
                )
            }
            None => format!(
                "{title} {asked} is not modelled; the nearest is one model for all its versions."
            ),
        })
    }

    pub fn start(&self, world: &World) -> Box<dyn Model> {
        (self.harness.start)(world, self.version.unwrap_or_default())
    }
}

impl Harness {
    /// Returns the newest verified version that is not later than `wanted`.
    fn newest_up_to(&self, wanted: Version) -> Option<&'static str> {
        let mut versions = self.versions.iter().copied();
        versions.find(|version| Version::parse(version) <= Some(wanted))
    }

    pub fn can_have_path_rules(&self) -> bool {
        !self.beyond_reach.contains(&Role::Rule)
    }

    pub fn can_have_project_skills(&self) -> bool {
        !self.beyond_reach.contains(&Role::Skill)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_gets_the_newest_model_that_is_not_later() {
        let table = [
            ("claude-code@2.1.281", "2.1.281"),
            ("claude-code@2.1.320", "2.1.281"),
            ("claude-code@2.1.357", "2.1.281"),
            ("claude-code@v2.1.358", "2.1.358"),
            ("claude-code@1.0.999", "2.1.281"),
            ("pi@1.10.5-beta", "1.10.0"),
        ];
        for (asked, expected) in table {
            let selected: Selected = asked.parse().unwrap();
            assert_eq!(selected.version, Some(expected), "{asked}");
        }
    }

    #[test]
    fn verified_versions_are_listed_newest_first() {
        for harness in HARNESSES {
            let versions = harness.versions.iter();
            let versions = versions.map(|version| Version::parse(version).unwrap());
            assert!(versions.is_sorted_by(|a, b| a > b), "{}", harness.name);
        }
    }
}
