//! A scripted model's replies, in each provider's format.

use inctx_session::request::Api;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use crate::Error;

pub struct Reply {
    /// A tool's name and arguments. Without one the reply is a word, and ends the turn.
    pub call: Option<(&'static str, Value)>,
    pub input_tokens: u64,
    /// Replies that share an id are merged by some harnesses.
    pub number: usize,
}

const WORDS: &str = "<summary>Done.</summary>";

/// Answers one request, with `reply` if it is for the model.
pub(crate) fn answer(
    mut request: Request,
    reply: impl FnOnce(Api, &Value) -> Result<Reply, Error>,
) -> Result<(), Error> {
    let body: Value =
        serde_json::from_reader(std::io::BufReader::new(request.as_reader())).unwrap_or_default();
    let (kind, text) = match Api::of(request.url()) {
        Some(api) => reply(api, &body)?.rendered(
            api,
            body["stream"] == true || request.url().contains(":stream"),
        ),
        None => (
            "application/json",
            json!({"totalTokens": 10, "input_tokens": 10}).to_string(),
        ),
    };
    let mut response = Response::from_string(text);
    if let Ok(header) = Header::from_bytes("content-type", kind) {
        response.add_header(header);
    }
    // A harness that has hung up shows that by its exit.
    request.respond(response).ok();
    Ok(())
}

impl Reply {
    /// Returns the content type and the body.
    pub fn rendered(&self, api: Api, is_stream: bool) -> (&'static str, String) {
        let events = match api {
            Api::Messages => self.messages(),
            Api::Responses => self.responses(),
            Api::Chat => vec![self.chat(if is_stream { "delta" } else { "message" })],
            _ => vec![self.gemini()],
        };
        if !is_stream {
            return ("application/json", self.whole(api, &events).to_string());
        }
        let name = |event: &Value| {
            event["type"]
                .as_str()
                .map(|name| format!("event: {name}\n"))
                .unwrap_or_default()
        };
        let stream: String = events
            .iter()
            .map(|event| format!("{}data: {event}\n\n", name(event)))
            .collect();
        (
            "text/event-stream",
            stream
                + if api == Api::Chat {
                    "data: [DONE]\n\n"
                } else {
                    ""
                },
        )
    }

    fn whole(&self, api: Api, events: &[Value]) -> Value {
        let mut whole = events[0].clone();
        match api {
            Api::Messages => {
                let mut block = events[1]["content_block"].clone();
                match &self.call {
                    Some((_, input)) => block["input"] = input.clone(),
                    None => block["text"] = WORDS.into(),
                }
                whole = whole["message"].take();
                whole["content"] = json!([block]);
                whole["stop_reason"] = events[4]["delta"]["stop_reason"].clone();
            }
            Api::Responses => {
                whole = events[2]["response"].clone();
                whole["output"] = json!([events[1]["item"]]);
            }
            _ => {}
        }
        whole
    }

    fn messages(&self) -> Vec<Value> {
        let usage = json!({"input_tokens": self.input_tokens, "output_tokens": 1});
        let message = json!({"id": format!("msg_{}", self.number), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
        let (block, delta, stop) = match &self.call {
            Some((name, input)) => (
                json!({"type": "tool_use", "id": format!("toolu_{}", self.number), "name": name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                "tool_use",
            ),
            None => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": WORDS}),
                "end_turn",
            ),
        };
        vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]
    }

    fn responses(&self) -> Vec<Value> {
        let id = format!("call_{}", self.number);
        let item = match &self.call {
            Some((name, Value::String(input))) => {
                json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
            }
            Some((name, arguments)) => {
                let (namespace, name) = name
                    .split_once('.')
                    .map_or((None, *name), |(namespace, name)| (Some(namespace), name));
                json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments.to_string()})
            }
            None => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": WORDS}]})
            }
        };
        let usage = json!({"input_tokens": self.input_tokens, "output_tokens": 1, "total_tokens": self.input_tokens + 1});
        vec![
            json!({"type": "response.created", "response": {"id": id}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
        ]
    }

    fn chat(&self, key: &str) -> Value {
        let (message, finish) = match &self.call {
            Some((name, arguments)) => {
                let call = json!({"index": 0, "id": format!("call_{}", self.number), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
                (
                    json!({"role": "assistant", "tool_calls": [call]}),
                    "tool_calls",
                )
            }
            None => (json!({"role": "assistant", "content": WORDS}), "stop"),
        };
        let usage = json!({"prompt_tokens": self.input_tokens, "completion_tokens": 1, "total_tokens": self.input_tokens + 1});
        json!({"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": "mock", "choices": [{"index": 0, key: message, "finish_reason": finish}], "usage": usage})
    }

    fn gemini(&self) -> Value {
        let part = self.call.as_ref().map_or(
            json!({"text": WORDS}),
            |(name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}),
        );
        json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": self.input_tokens, "candidatesTokenCount": 1, "totalTokenCount": self.input_tokens + 1},
        })
    }
}
