//! Reads a reply, in each provider's format.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::request::{ToolCall, Usage, items};
use crate::{Api, Error};

pub(super) struct Parsed {
    pub items: Vec<String>,
    pub calls: Vec<ToolCall>,
    pub text: String,
    pub usage: Usage,
    /// Whether the provider paused a turn that is to go on.
    pub goes_on: bool,
    /// The provider's reason, if it stopped the model.
    pub ended_early: Option<String>,
    /// Whether that was in the last call, whose arguments may then parse and still lack their end.
    pub has_cut_call: bool,
}

fn field<'a>(object: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    serde_json::from_str::<BTreeMap<String, &RawValue>>(object.get())
        .ok()?
        .remove(key)
}

fn list<'a>(object: &'a RawValue, key: &str) -> Option<Vec<&'a RawValue>> {
    serde_json::from_str(field(object, key)?.get()).ok()
}

/// Providers refuse a blank text, and thinking that nothing follows, even their own.
fn acceptable<'a>(own: &[&'a RawValue], parts: &Value) -> Vec<&'a str> {
    let is_blank = |part: &Value| {
        part["type"] == "text"
            && part["text"]
                .as_str()
                .is_none_or(|text| text.trim().is_empty())
    };
    let is_thought = |part: &Value| {
        matches!(
            part["type"].as_str(),
            Some("thinking" | "redacted_thinking" | "reasoning")
        )
    };
    let mut kept: Vec<_> = own
        .iter()
        .zip(items(parts))
        .filter(|(_, part)| !is_blank(part))
        .collect();
    kept.truncate(
        kept.iter()
            .rposition(|(_, part)| !is_thought(part))
            .map_or(0, |last| last + 1),
    );
    kept.into_iter().map(|(own, _)| own.get()).collect()
}

/// The reply's messages, with its own bytes in them.
fn untouched(api: Api, reply: &RawValue, whole: &Value) -> Option<Vec<String>> {
    let own = match api {
        Api::Messages => {
            let blocks = list(reply, "content")?;
            let kept = acceptable(&blocks, &whole["content"]);
            let content = if kept.len() == blocks.len() {
                field(reply, "content")?.get().into()
            } else {
                format!("[{}]", kept.join(","))
            };
            return Some(vec![format!(
                "{{\"role\":\"assistant\",\"content\":{content}}}"
            )]);
        }
        Api::Responses => acceptable(&list(reply, "output")?, &whole["output"]),
        Api::Chat => vec![field(list(reply, "choices")?.first()?, "message")?.get()],
        Api::Gemini => vec![field(list(reply, "candidates")?.first()?, "content")?.get()],
    };
    own.into_iter()
        .map(|item| item.starts_with('{').then(|| item.to_owned()))
        .collect()
}

/// Returns the provider's reason, if it stopped the model before the end of its reply.
pub fn early_end(api: Api, reply: &Value) -> Option<&str> {
    match api {
        Api::Messages => reply["stop_reason"].as_str().filter(|reason| {
            matches!(
                *reason,
                "max_tokens" | "refusal" | "model_context_window_exceeded"
            )
        }),
        Api::Responses => (reply["status"] == "incomplete").then(|| {
            reply["incomplete_details"]["reason"]
                .as_str()
                .unwrap_or("incomplete")
        }),
        Api::Chat => reply["choices"][0]["finish_reason"]
            .as_str()
            .filter(|reason| matches!(*reason, "length" | "content_filter")),
        Api::Gemini => (reply["candidates"][0]["finishReason"].as_str())
            .filter(|reason| !matches!(*reason, "STOP" | "FINISH_REASON_UNSPECIFIED"))
            .or(reply["promptFeedback"]["blockReason"].as_str()),
    }
}

pub(super) fn parse(api: Api, reply: &str) -> Result<Parsed, Error> {
    let malformed = |cause: serde_json::Error| {
        Error::MalformedReply(format!("it is not one JSON value ({cause})"))
    };
    let whole: Value = serde_json::from_str(reply).map_err(malformed)?;
    let raw: &RawValue = serde_json::from_str(reply).map_err(malformed)?;
    if let Some(error) = whole.get("error").filter(|error| !error.is_null()) {
        return Err(Error::MalformedReply(format!(
            "the provider says {}",
            error.get("message").unwrap_or(error)
        )));
    }
    if let Some(status @ ("queued" | "in_progress" | "cancelled" | "failed")) =
        whole["status"].as_str()
    {
        return Err(Error::MalformedReply(format!("its status is `{status}`")));
    }
    let ended_early = early_end(api, &whole);
    let mut own = untouched(api, raw, &whole).ok_or_else(|| {
        Error::MalformedReply(match ended_early {
            Some(reason) => format!("the provider gave no message, for the reason `{reason}`"),
            None => format!("it has no message of the format {api:?}"),
        })
    })?;
    let messages = own
        .iter()
        .map(|item| serde_json::from_str(item))
        .collect::<Result<Vec<Value>, _>>()
        .map_err(malformed)?;
    let parts: Vec<_> = messages
        .iter()
        .flat_map(|message| match api {
            Api::Responses if message["type"] != "message" => vec![message],
            _ => ["content", "refusal", "parts", "tool_calls"]
                .iter()
                .flat_map(|key| items(&message[key]))
                .collect(),
        })
        .collect();
    // Providers refuse an empty message too.
    if parts.is_empty() {
        own.clear();
    }
    let spoken = parts.iter().filter(|part| part["thought"] != true);
    Ok(Parsed {
        items: own,
        text: spoken
            .filter_map(|part| {
                [part, &part["text"], &part["refusal"]]
                    .into_iter()
                    .find_map(Value::as_str)
            })
            .collect(),
        calls: parts.iter().filter_map(|part| ToolCall::of(part)).collect(),
        goes_on: whole["stop_reason"] == "pause_turn",
        usage: api.usage(std::slice::from_ref(&whole)),
        has_cut_call: ended_early.is_some()
            && parts
                .last()
                .is_some_and(|part| ToolCall::of(part).is_some()),
        ended_early: ended_early.map(str::to_owned),
    })
}
