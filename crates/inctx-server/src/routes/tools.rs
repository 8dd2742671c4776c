//! What a model calls: Anthropic's memory tool, and MCP.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::response::Response;
use axum::{Extension, Json};
use inctx_memory::tool::{Command, Tool};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Asking, MAX_BODY_BYTES, Reply};
use crate::failure::Failure;
use crate::mcp::{Call, Tools};

const SESSION: &str = "mcp-session-id";

/// The fields of a `tool_result` block.
#[derive(Serialize, ToSchema)]
pub(super) struct ToolResult {
    content: String,
    is_error: bool,
}

/// Runs one command of Anthropic's memory tool, in which `/memories/X` is `/X`. Send `x-inctx-session`, since a change is
/// held to the version that this session last read.
#[utoipa::path(post, path = "/v1/memory_tool", request_body = Command, responses((status = OK, body = ToolResult)))]
pub(super) async fn memory_tool(
    Extension(asker): Asking,
    Json(command): Json<Command>,
) -> Reply<ToolResult> {
    let told = asker
        .run_tool("memory-tool".into(), move |memory, reads| {
            Tool {
                memory,
                reads,
                root: "/memories",
            }
            .run(&command)
        })
        .await?;
    Ok(Json(ToolResult {
        is_error: told.is_err(),
        content: told.unwrap_or_else(|refusal| refusal),
    }))
}

/// No server keeps a session, so any can take any request. The id only tells clients apart.
pub(super) async fn mcp(Extension(asker): Asking, request: Request) -> Result<Response, Failure> {
    let new_id = (!request.headers().contains_key(SESSION))
        .then(inctx_memory::tokens::random)
        .transpose()?;
    let run = move |call: Call| {
        let mut asker = asker.clone();
        asker.caller.stamp.reason = call.reason().or(asker.caller.stamp.reason);
        let work = asker.run_tool(call.client.clone(), move |memory, reads| {
            call.run(memory, reads)
        });
        tokio::runtime::Handle::current()
            .block_on(work)
            .unwrap_or_else(|error| Err(Failure::from(error).message().into()))
    };
    let mut response = Tools {
        run: Arc::new(run),
        has_rules: false,
    }
    .over_http(request, MAX_BODY_BYTES)
    .await;
    if let Some(id) = new_id.and_then(|id| HeaderValue::from_str(&id[..32]).ok()) {
        response.headers_mut().insert(SESSION, id);
    }
    Ok(response)
}
