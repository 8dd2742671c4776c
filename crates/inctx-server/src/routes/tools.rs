//! What a model calls: Anthropic's memory tool, and MCP.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::response::Response;
use axum::{Extension, Json};
use inctx_memory::tool::{Command, Tool, ToolReply};
use serde::Serialize;
use utoipa::ToSchema;

use super::common::{MAX_BODY_BYTES, Reply};
use crate::auth::MCP_SESSION_HEADER;
use crate::client::Client;
use crate::failure::Failure;
use crate::mcp::{Call, Tools};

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
    Extension(client): Extension<Client>,
    Json(command): Json<Command>,
) -> Reply<ToolResult> {
    let reply = client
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
        content: reply.text,
        is_error: reply.is_error,
    }))
}

/// No server keeps a session, so any can take any request. The id only tells clients apart.
pub(super) async fn mcp(
    Extension(client): Extension<Client>,
    request: Request,
) -> Result<Response, Failure> {
    let is_new_client = !request.headers().contains_key(MCP_SESSION_HEADER);
    let run = move |call: Call| {
        let mut client = client.clone();
        client.caller.stamp.reason = call.reason.clone().or(client.caller.stamp.reason);
        let work = client.run_tool(call.client.clone(), move |memory, reads| {
            call.run(memory, reads)
        });
        tokio::runtime::Handle::current()
            .block_on(work)
            .unwrap_or_else(|error| ToolReply::refusal(Failure::from(error).message()))
    };
    let mut response = Tools {
        run: Arc::new(run),
        has_rules: false,
    }
    .over_http(request, MAX_BODY_BYTES)
    .await;
    if is_new_client && let Ok(id) = HeaderValue::from_str(&inctx_memory::tokens::random()?[..32]) {
        response.headers_mut().insert(MCP_SESSION_HEADER, id);
    }
    Ok(response)
}
