//! TOML.

use serde::Serialize;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table};

use super::{Error, Setting, Syntax};

pub(super) struct Toml;

fn tree(text: &str) -> Result<DocumentMut, Error> {
    text.parse()
        .map_err(|error: toml_edit::TomlError| Error::Syntax(error.message().to_owned()))
}

impl Syntax for Toml {
    fn parse(&self, text: &str) -> Result<Value, Error> {
        toml::from_str(text).map_err(|error| Error::Syntax(error.message().to_owned()))
    }

    fn add(&self, text: &str, setting: &Setting) -> Result<String, Error> {
        let value = setting
            .value
            .serialize(toml_edit::ser::ValueSerializer::new());
        let value = value.map_err(|error| Error::Syntax(error.to_string()))?;
        let mut document = tree(text)?;
        let mut place = document.as_item_mut();
        for (at, name) in setting.key.iter().enumerate() {
            let has_header = place.is_table();
            place = &mut place[name.as_str()];
            if place.is_none() && has_header && at + 1 < setting.key.len() {
                let mut table = Table::new();
                table.set_implicit(true);
                *place = table.into();
            }
        }
        let is_taken = !place.is_none();
        match place.as_array_mut() {
            Some(list) => list.push(value),
            None if is_taken => return Err(Error::Taken(setting.key.join("."))),
            None if setting.is_item => *place = Item::Value(Array::from_iter([value]).into()),
            None => *place = Item::Value(value),
        }
        Ok(document.to_string())
    }

    fn remove(&self, text: &str, key: &[String], item: Option<usize>) -> Result<String, Error> {
        let mut document = tree(text)?;
        let mut remove = || {
            let (name, tables) = key.split_last()?;
            let table = tables
                .iter()
                .try_fold(document.as_item_mut(), |table, name| {
                    table.get_mut(name.as_str())
                })?;
            if let Some(index) = item {
                table.get_mut(name.as_str())?.as_array_mut()?.remove(index);
            } else {
                table.as_table_like_mut()?.remove(name);
            }
            Some(())
        };
        remove();
        Ok(document.to_string())
    }
}
