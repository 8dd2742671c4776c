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

pub(super) struct Outcome<'a> {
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
    let (api, mut body) = (header.api, Value::from(header.parameters.clone()));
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
    let marked = body[if texts.is_empty() { "tools" } else { "system" }]
        .as_array_mut()
        .filter(|_| api == Api::Messages);
    marked
        .and_then(|blocks| blocks.last_mut())
        .into_iter()
        .for_each(|last| last["cache_control"] = marker(header));
    body.as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|key, value| key != "system" || !value.is_null()));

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

/// What comes between two replies: the results, and then these texts.
pub(super) fn user_side(api: Api, outcomes: &[Outcome], texts: &[&str]) -> Vec<Message> {
    let outcome = |Outcome {
                       id,
                       name,
                       has_id,
                       text,
                       is_error,
                   }: &Outcome| {
        let marked = || {
            if *is_error {
                format!("Error: {text}")
            } else {
                (*text).to_owned()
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
                let mut response = json!({"name": name, "response": {if *is_error { "error" } else { "output" }: text}});
                has_id.then(|| response["id"] = (*id).into());
                json!({"functionResponse": response})
            }
        }
    };
    let text = |text: &&str| match api {
        Api::Messages | Api::Chat => json!({"type": "text", "text": text}),
        Api::Responses => json!({"type": "input_text", "text": text}),
        Api::Gemini => json!({"text": text}),
    };
    let (outcomes, texts): (Vec<_>, Vec<_>) = (
        outcomes.iter().map(outcome).collect(),
        texts.iter().map(text).collect(),
    );
    let whole = |value: Value| Message::Whole(value.to_string());
    match api {
        _ if outcomes.is_empty() && texts.is_empty() => Vec::new(),
        Api::Messages => vec![Message::Blocks(
            outcomes
                .iter()
                .chain(&texts)
                .map(Value::to_string)
                .collect(),
        )],
        Api::Gemini => vec![whole(
            json!({"role": "user", "parts": ([outcomes, texts].concat())}),
        )],
        Api::Responses | Api::Chat => {
            let message = (!texts.is_empty()).then(|| json!({"role": "user", "content": texts}));
            outcomes.into_iter().chain(message).map(whole).collect()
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
