//! Writes requests in each provider's format. A message is serialised once, and then only copied.

use serde_json::{Value, json};

use crate::log::Header;
use crate::{Api, Tool};

/// The fields that the session writes.
pub(super) const OWN_FIELDS: [&str; 8] = [
    "tools",
    "system",
    "messages",
    "instructions",
    "input",
    "systemInstruction",
    "contents",
    "previous_response_id",
];

pub(super) enum Message {
    /// JSON as it goes into the list of messages.
    Whole(String),
    /// The blocks of a user's message to Anthropic, any of which may get a cache marker.
    Blocks(Vec<String>),
}

pub(super) struct ToolResult<'a> {
    pub id: &'a str,
    pub name: &'a str,
    /// Whether the id is the provider's own.
    pub has_id: bool,
    pub text: &'a str,
    pub is_error: bool,
}

fn definitions(api: Api, tools: &[Tool]) -> Value {
    let one = |Tool {
                   name,
                   description,
                   schema,
                   ..
               }: &Tool| match api {
        Api::Messages => json!({"name": name, "description": description, "input_schema": schema}),
        Api::Responses => {
            json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false})
        }
        Api::Chat => {
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
        }
        Api::Gemini => {
            json!({"name": name, "description": description, "parametersJsonSchema": schema})
        }
    };
    let all: Value = tools.iter().map(one).collect();
    if api == Api::Gemini {
        json!([{"functionDeclarations": all}])
    } else {
        all
    }
}

fn marker(header: &Header) -> Value {
    if header.caches_long {
        json!({"type": "ephemeral", "ttl": "1h"})
    } else {
        json!({"type": "ephemeral"})
    }
}

/// A request up to its first message, in the order of a cache's prefix.
pub(super) fn opening(header: &Header, rules: &str) -> String {
    let api = header.api;
    let mut body = Value::from(header.parameters.clone());
    let texts: Vec<_> = [&*header.system, rules]
        .into_iter()
        .filter(|text| !text.trim().is_empty())
        .collect();
    body["tools"] = definitions(api, &header.tools);
    match api {
        _ if texts.is_empty() => {}
        Api::Messages => {
            body["system"] = texts
                .iter()
                .map(|text| json!({"type": "text", "text": text}))
                .collect()
        }
        Api::Responses => body["instructions"] = texts.join("\n\n").into(),
        Api::Gemini => body["systemInstruction"] = json!({"parts": [{"text": texts.join("\n\n")}]}),
        Api::Chat => {}
    }
    if api == Api::Messages {
        let last_field = if texts.is_empty() { "tools" } else { "system" };
        if let Some(blocks) = body[last_field].as_array_mut()
            && let Some(last) = blocks.last_mut()
        {
            last["cache_control"] = marker(header);
        }
    }

    let mut text = body.to_string();
    text.pop();
    text + &match api {
        Api::Chat if !texts.is_empty() => {
            format!(
                ",\"messages\":[{},",
                json!({"role": "system", "content": texts.join("\n\n")})
            )
        }
        Api::Messages | Api::Chat => ",\"messages\":[".into(),
        Api::Responses => ",\"input\":[".into(),
        Api::Gemini => ",\"contents\":[".into(),
    }
}

fn result_block(api: Api, result: &ToolResult) -> Value {
    let ToolResult {
        id,
        name,
        has_id,
        text,
        is_error,
    } = *result;
    let marked = || {
        if is_error {
            format!("Error: {text}")
        } else {
            text.to_owned()
        }
    };
    match api {
        Api::Messages => {
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error})
        }
        Api::Responses => {
            json!({"type": "function_call_output", "call_id": id, "output": marked()})
        }
        Api::Chat => json!({"role": "tool", "tool_call_id": id, "content": marked()}),
        Api::Gemini => {
            let key = if is_error { "error" } else { "output" };
            let mut response = json!({"name": name, "response": {key: text}});
            if has_id {
                response["id"] = id.into();
            }
            json!({"functionResponse": response})
        }
    }
}

fn text_block(api: Api, text: &str) -> Value {
    match api {
        Api::Messages | Api::Chat => json!({"type": "text", "text": text}),
        Api::Responses => json!({"type": "input_text", "text": text}),
        Api::Gemini => json!({"text": text}),
    }
}

/// Returns the messages that come between two replies: the results, and then these texts.
pub(super) fn user_side(api: Api, results: &[ToolResult], texts: &[&str]) -> Vec<Message> {
    if results.is_empty() && texts.is_empty() {
        return Vec::new();
    }
    let results: Vec<_> = results
        .iter()
        .map(|result| result_block(api, result))
        .collect();
    let texts: Vec<_> = texts.iter().map(|text| text_block(api, text)).collect();
    let whole = |value: Value| Message::Whole(value.to_string());
    match api {
        Api::Messages => {
            let blocks = results.iter().chain(&texts).map(Value::to_string);
            vec![Message::Blocks(blocks.collect())]
        }
        Api::Gemini => {
            let parts = [results, texts].concat();
            vec![whole(json!({"role": "user", "parts": parts}))]
        }
        Api::Responses | Api::Chat => {
            let mut messages = results;
            if !texts.is_empty() {
                messages.push(json!({"role": "user", "content": texts}));
            }
            messages.into_iter().map(whole).collect()
        }
    }
}

/// Anthropic takes four markers. One is in the opening. One follows the layers, which other sessions share. One ends
/// this request, and one the last, since a lookup goes back only 20 blocks.
pub(super) fn request(header: &Header, opening: &str, history: &[Message]) -> String {
    let mark = format!(",\"cache_control\":{}}}", marker(header));
    let mut own = history
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, message)| matches!(message, Message::Blocks(_)))
        .map(|(at, _)| at);
    let ends = if header.api == Api::Messages {
        [own.next(), own.next()]
    } else {
        [None, None]
    };
    let mut body = String::with_capacity(
        opening.len()
            + history
                .iter()
                .map(|message| message.len() + 32)
                .sum::<usize>()
            + 256,
    );
    body += opening;
    for (at, message) in history.iter().enumerate() {
        body += if at == 0 { "" } else { "," };
        match message {
            Message::Whole(json) => body += json,
            Message::Blocks(blocks) => {
                body += "{\"role\":\"user\",\"content\":[";
                for (place, block) in blocks.iter().enumerate() {
                    let is_marked = (at, place) == (0, 0)
                        || (ends.contains(&Some(at)) && place + 1 == blocks.len());
                    body.extend([
                        if place == 0 { "" } else { "," },
                        &block[..block.len() - 1],
                        if is_marked { &mark } else { "}" },
                    ]);
                }
                body += "]}";
            }
        }
    }
    body + "]}"
}

impl Message {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Whole(json) => json.len(),
            Self::Blocks(blocks) => blocks.iter().map(String::len).sum(),
        }
    }
}
