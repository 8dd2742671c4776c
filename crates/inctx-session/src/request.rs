//! The providers' requests and replies, as far as they have one shape.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A provider's format for requests and replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Api {
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
    /// OpenAI's Chat Completions, which many other servers speak too.
    Chat,
    /// Gemini's `generateContent`.
    Gemini,
}

/// One tool, one part of the system prompt, or one part of a message. A cache holds a prefix of these.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub place: Place,
    /// The block is kept without `cache_control`, which may move freely.
    pub value: Value,
    /// Whether it had `cache_control`.
    pub is_marked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Tool(String),
    System,
    /// A message has its index and its role.
    Message(usize, String),
}

/// `input` includes the cached tokens.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// A miss shows only from here on. Providers cache nothing shorter, and some round down.
    pub const MIN_MISS: u64 = 1024;

    /// What the request before left in the cache, and this one did not read.
    pub fn unread(&self, before: &Self) -> u64 {
        let cached = if before.cache_write > 0 {
            before.cache_read.saturating_add(before.cache_write)
        } else {
            before.input
        };
        cached.min(self.input).saturating_sub(self.cache_read)
    }
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    /// A call of Gemini's may have no id, and then its name stands in.
    pub id: String,
    pub name: String,
    /// Arguments that are not JSON are kept as a string.
    pub arguments: Value,
}

impl ToolCall {
    /// Reads a call from one part of the model's message, in any of the formats.
    pub fn of(part: &Value) -> Option<Self> {
        let call = ["functionCall", "function", "custom"]
            .iter()
            .find_map(|key| part.get(key))
            .unwrap_or(part);
        let is_call = matches!(
            part["type"].as_str(),
            None | Some("tool_use" | "function_call" | "custom_tool_call" | "function" | "custom")
        );
        if !is_call {
            return None;
        }
        let name = call["name"].as_str()?;
        let id = [&part["call_id"], &part["id"], &call["id"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or(name);
        let arguments = match &call["arguments"] {
            Value::String(text) => {
                serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
            }
            _ => call
                .get("input")
                .or(call.get("args"))
                .cloned()
                .unwrap_or_default(),
        };
        Some(Self {
            id: id.into(),
            name: name.into(),
            arguments,
        })
    }
}

pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// A lone string and a block of that text are the same to a model.
fn plain(part: &Value) -> Value {
    let mut part = part.clone();
    if let Some(fields) = part.as_object_mut() {
        fields.shift_remove("cache_control");
    }
    let is_text = part
        .as_object()
        .is_some_and(|fields| fields.keys().all(|key| key == "type" || key == "text"));
    if is_text && part["text"].is_string() {
        part["text"].take()
    } else {
        part
    }
}

#[doc(hidden)]
impl Api {
    /// Returns `None` for a path that asks no model, such as one that counts tokens.
    pub fn of(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        let endings = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
        ];
        endings
            .into_iter()
            .find(|(ending, _)| path.ends_with(ending))
            .map(|(_, api)| api)
    }

    /// Returns a request's blocks in the order of a cache's prefix.
    pub fn blocks(self, body: &Value) -> Vec<Block> {
        let (system, messages) = match self {
            Self::Messages => (&body["system"], &body["messages"]),
            Self::Responses => (&body["instructions"], &body["input"]),
            Self::Chat => (&Value::Null, &body["messages"]),
            Self::Gemini => (&body["systemInstruction"]["parts"], &body["contents"]),
        };
        let tool = |tool: &Value| {
            let name = tool["name"]
                .as_str()
                .or(tool["function"]["name"].as_str())
                .or(tool["type"].as_str());
            Block::new(Place::Tool(name.unwrap_or_default().into()), tool)
        };
        let tools = items(&body["tools"])
            .iter()
            .flat_map(|tool| items(tool.get("functionDeclarations").unwrap_or(tool)));
        let mut blocks: Vec<_> = tools.map(tool).collect();
        // Anthropic takes this line out before it looks for a prefix.
        let is_prompt = |part: &Value| {
            !part
                .as_str()
                .is_some_and(|text| text.starts_with("x-anthropic-billing-header:"))
        };
        blocks.extend(
            items(system)
                .iter()
                .map(|part| Block::new(Place::System, part))
                .filter(|block| is_prompt(&block.value)),
        );
        for (index, message) in items(messages).iter().enumerate() {
            let role =
                message["role"]
                    .as_str()
                    .unwrap_or(if message.is_string() { "user" } else { "" });
            let is_opening = role == "system"
                && blocks
                    .iter()
                    .all(|block| !matches!(block.place, Place::Message(..)));
            let place = if is_opening {
                Place::System
            } else {
                Place::Message(index, role.into())
            };
            match message.get("content").or(message.get("parts")) {
                _ if message["type"] == "additional_tools" => {
                    blocks.extend(items(&message["tools"]).iter().map(tool))
                }
                Some(parts) if !matches!(role, "tool" | "") => {
                    let parts = items(parts).iter().chain(items(&message["tool_calls"]));
                    blocks.extend(parts.map(|part| Block::new(place.clone(), part)));
                }
                _ => blocks.push(Block::new(place, message)),
            }
        }
        blocks
    }

    /// Reads the usage from a reply, or from the events of its stream.
    pub fn usage(self, events: &[Value]) -> Usage {
        let usages = || {
            events.iter().flat_map(|event| {
                [
                    &event["usage"],
                    &event["message"]["usage"],
                    &event["response"]["usage"],
                    &event["usageMetadata"],
                ]
            })
        };
        let count = |pointer: &str| {
            usages()
                .filter_map(|usage| usage.pointer(pointer)?.as_u64())
                .max()
                .unwrap_or(0)
        };
        let [input, cache_read, cache_write, output] = match self {
            Self::Messages => [
                "/input_tokens",
                "/cache_read_input_tokens",
                "/cache_creation_input_tokens",
                "/output_tokens",
            ],
            Self::Responses => [
                "/input_tokens",
                "/input_tokens_details/cached_tokens",
                "/input_tokens_details/cache_write_tokens",
                "/output_tokens",
            ],
            Self::Chat => [
                "/prompt_tokens",
                "/prompt_tokens_details/cached_tokens",
                "/prompt_tokens_details/cache_write_tokens",
                "/completion_tokens",
            ],
            Self::Gemini => [
                "/promptTokenCount",
                "/cachedContentTokenCount",
                "/none",
                "/candidatesTokenCount",
            ],
        }
        .map(count);
        // Only Anthropic leaves the cached tokens out of its total.
        let input = if self == Self::Messages {
            input.saturating_add(cache_read).saturating_add(cache_write)
        } else {
            input
        };
        Usage {
            input,
            cache_read,
            cache_write,
            output,
        }
    }
}

/// A whole reply, or those events of a stream that have its id or its usage.
pub fn events(reply: &str) -> Vec<Value> {
    let events = reply
        .lines()
        .filter_map(|line| line.strip_prefix("data:"))
        .filter(|data| data.contains("usage"));
    let whole: Value = serde_json::from_str(reply).unwrap_or_default();
    events
        .filter_map(|data| serde_json::from_str(data).ok())
        .chain(items(&whole).iter().cloned())
        .collect()
}

/// The words in a value, with JSON that stands in a string opened too.
fn add_words(value: &Value, words: &mut String) {
    match value {
        Value::String(text) => {
            let mut rest = text.as_str();
            if text.starts_with("{\"") {
                let mut inner = serde_json::Deserializer::from_str(text).into_iter::<Value>();
                if let Some(Ok(object)) = inner.next() {
                    add_words(&object, words);
                    rest = &text[inner.byte_offset()..];
                }
            }
            words.push_str(rest);
            words.push('\n');
        }
        Value::Array(items) => {
            for item in items {
                add_words(item, words);
            }
        }
        Value::Object(fields) => {
            let is_label = |key: &str| {
                matches!(
                    key,
                    "type" | "role" | "id" | "data" | "signature" | "encrypted_content"
                ) || key.ends_with("_id")
            };
            for (key, field) in fields {
                if !is_label(key) {
                    add_words(field, words);
                }
            }
        }
        _ => {}
    }
}

impl Block {
    fn new(place: Place, part: &Value) -> Self {
        Self {
            place,
            value: plain(part),
            is_marked: part.get("cache_control").is_some(),
        }
    }

    /// Whether the model wrote it.
    pub fn is_models(&self) -> bool {
        matches!(&self.place, Place::Message(_, role) if role == "assistant" || role == "model")
            || self.value["type"]
                .as_str()
                .is_some_and(|kind| kind.ends_with("_call") || kind == "reasoning")
    }

    pub fn call(&self) -> Option<ToolCall> {
        if self.is_models() {
            ToolCall::of(&self.value)
        } else {
            None
        }
    }

    /// For a tool's result, its call's id, and whether it is marked as a failure.
    pub fn result(&self) -> Option<(&str, bool)> {
        if self.is_models() {
            return None;
        }
        let value = &self.value;
        let gemini = &value["functionResponse"];
        let ids = [
            &value["tool_use_id"],
            &value["tool_call_id"],
            &value["call_id"],
            &gemini["id"],
            &gemini["name"],
        ];
        let id = ids.into_iter().find_map(Value::as_str)?;
        Some((
            id,
            value["is_error"] == true || !gemini["response"]["error"].is_null(),
        ))
    }

    /// Returns the block's words. A tool's definition and the model's own words are no instructions, and give none.
    pub fn text(&self) -> String {
        let mut words = String::new();
        if !self.is_models() && !matches!(self.place, Place::Tool(_)) {
            add_words(&self.value, &mut words);
        }
        words
    }
}
