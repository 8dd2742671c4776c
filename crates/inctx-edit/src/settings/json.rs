//! JSON, with or without comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::{Error, Setting, Syntax};

pub(super) struct Json;

fn tree(text: &str) -> Result<CstRootNode, Error> {
    let options = ParseOptions {
        allow_missing_commas: false,
        ..Default::default()
    };
    CstRootNode::parse(text, &options).map_err(|error| Error::Syntax(error.to_string()))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(table) => {
            CstInputValue::Object(table.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}

impl Syntax for Json {
    fn parse(&self, text: &str) -> Result<Value, Error> {
        Ok(tree(text)?.to_serde_value().unwrap_or_default())
    }

    fn add(&self, text: &str, setting: &Setting) -> Result<String, Error> {
        let root = tree(text)?;
        if let Some((name, tables)) = setting.key.split_last() {
            let table = tables
                .iter()
                .fold(root.object_value_or_set(), |table, name| {
                    table.object_value_or_set(name)
                });
            if setting.is_item {
                table.array_value_or_set(name).append(input(&setting.value));
            } else {
                table.append(name, input(&setting.value));
            }
        }
        Ok(root.to_string())
    }

    fn remove(&self, text: &str, key: &[String], item: Option<usize>) -> Result<String, Error> {
        let root = tree(text)?;
        let remove = || {
            let (name, tables) = key.split_last()?;
            let table = tables
                .iter()
                .try_fold(root.object_value()?, |table, name| table.object_value(name))?;
            match item {
                Some(index) => table
                    .array_value(name)?
                    .elements()
                    .into_iter()
                    .nth(index)?
                    .remove(),
                None => table.get(name)?.remove(),
            }
            Some(())
        };
        remove();
        Ok(root.to_string())
    }
}
