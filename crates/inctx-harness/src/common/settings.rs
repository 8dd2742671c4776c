//! Settings files, read into one shape and layered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inctx_context::{Piece, Reason, Source, Via};
use inctx_files::{Document, Excerpt, World, frontmatter};
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Json,
    /// JSON with comments, but without trailing commas.
    CommentedJson,
    /// JSON with comments and trailing commas.
    Jsonc,
    Toml,
    Yaml,
}

/// One settings file.
pub(crate) struct Layer {
    pub document: Arc<Document>,
    pub value: Value,
}

impl Layer {
    /// A file that does not parse is noted, and counts as absent.
    pub(crate) fn read(world: &World, path: &Path, format: Format) -> Option<Self> {
        let document = world.read(path).filter(|document| !document.is_blank())?;
        match parse(document.text.trim_start_matches('\u{feff}'), format) {
            Ok(value) => Some(Self { document, value }),
            Err(error) => {
                world.diagnostics.fault(
                    path,
                    format!("It does not parse ({error}), so its settings are left out here."),
                );
                None
            }
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.document.path
    }

    pub(crate) fn via(&self, key: &'static str) -> Via {
        Via::Setting {
            file: self.path().to_owned(),
            key,
        }
    }
}

pub fn parse(text: &str, format: Format) -> Result<Value, String> {
    match format {
        Format::Json => serde_json::from_str(text).map_err(|error| error.to_string()),
        Format::Jsonc | Format::CommentedJson => {
            let options = jsonc_parser::ParseOptions {
                allow_loose_object_property_names: false,
                allow_missing_commas: false,
                allow_trailing_commas: matches!(format, Format::Jsonc),
                allow_single_quoted_strings: false,
                ..Default::default()
            };
            jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())
        }
        Format::Toml => toml::from_str(text).map_err(|error| {
            let line = text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))]
                .split('\n')
                .count();
            format!("{} at line {line}", error.message())
        }),
        Format::Yaml => frontmatter::parse_yaml(text, true).map_err(|error| error.to_string()),
    }
}

/// Settings files in rising precedence. Keys are JSON pointers.
#[derive(Default)]
pub(crate) struct Settings {
    pub layers: Vec<Layer>,
}

impl Settings {
    pub(crate) fn read(
        world: &World,
        format: Format,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self {
            layers: paths
                .into_iter()
                .filter_map(|path| Layer::read(world, &path, format))
                .collect(),
        }
    }

    /// Returns each file's value for a key, lowest precedence first.
    pub(crate) fn each<'a>(
        &'a self,
        key: &str,
    ) -> impl DoubleEndedIterator<Item = (&'a Value, &'a Layer)> {
        self.layers
            .iter()
            .filter_map(move |layer| Some((layer.value.pointer(key)?, layer)))
    }

    pub(crate) fn last(&self, key: &str) -> Option<(&Value, &Layer)> {
        self.each(key).next_back()
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        self.last(key)?.0.as_bool()
    }

    pub(crate) fn count(&self, key: &str) -> Option<usize> {
        self.last(key)?
            .0
            .as_u64()
            .map(|count| count.min(u32::MAX.into()) as usize)
    }

    /// The items of a list that is merged over all files.
    pub(crate) fn merged<'a>(&'a self, key: &str) -> impl Iterator<Item = (&'a str, &'a Layer)> {
        self.each(key)
            .flat_map(|(value, layer)| texts(value).map(move |text| (text, layer)))
    }

    /// The piece for instructions that are written in a top-level setting.
    pub(crate) fn instructions(&self, name: &'static str) -> Option<Piece> {
        let (value, layer) = self.last(&format!("/{name}"))?;
        let text = value.as_str().filter(|text| !text.trim().is_empty())?;
        let file = &layer.document.text;
        let excerpt = Excerpt::rendered(
            &layer.document,
            text,
            file.find(name).unwrap_or_default()..file.len(),
        );
        Some(Piece::new(Source::Setting, excerpt, Reason::Start).via(layer.via(name)))
    }
}

/// The texts in a list, or one text.
pub(crate) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}
