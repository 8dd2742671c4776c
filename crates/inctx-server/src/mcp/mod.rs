//! The MCP tools, over standard input and output or over HTTP.

mod call;
mod definitions;

use std::io;
use std::sync::Arc;

use axum::response::IntoResponse;
use inctx_memory::tool::ToolReply;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

pub use call::{Call, NewRule, SessionRequest, SessionSearch};

#[derive(Clone)]
pub struct Tools {
    /// This function runs each call, and may block.
    pub run: Arc<dyn Fn(Call) -> ToolReply + Send + Sync>,
    /// Whether `run` has the repository, and so can answer for its rules and its sessions.
    pub has_rules: bool,
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("inctx", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(definitions::tools(
            self.has_rules,
        )))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::from(call.arguments.unwrap_or_default());
        let client = context
            .client_info()
            .map_or("mcp".into(), |client| client.name);
        let reply = match Call::parse(client, &call.name, &arguments) {
            Ok(call) => {
                let run = self.run.clone();
                let task = tokio::task::spawn_blocking(move || run(call));
                task.await
                    .unwrap_or_else(|_| ToolReply::refusal("inctx failed."))
            }
            Err(cause) => ToolReply::refusal(format!("That call is not valid: {cause}")),
        };
        let content = vec![ContentBlock::text(reply.text)];
        let result = if reply.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        Ok(result.into())
    }
}

impl Tools {
    /// Serves until the client closes its end.
    pub fn over_stdio(self) -> io::Result<()> {
        let serve = async {
            let service = self
                .serve(rmcp::transport::stdio())
                .await
                .map_err(io::Error::other)?;
            service.waiting().await.map_err(io::Error::other)?;
            Ok(())
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let served = runtime.block_on(serve);
        runtime.shutdown_background();
        served
    }

    /// Answers one request, whose host and origin have already been checked.
    pub(crate) async fn over_http(
        self,
        request: axum::extract::Request,
        max_bytes: usize,
    ) -> axum::response::Response {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        let config = config
            .disable_allowed_hosts()
            .with_max_request_body_bytes(max_bytes);
        StreamableHttpService::new(
            move || Ok(self.clone()),
            Arc::new(NeverSessionManager::default()),
            config,
        )
        .handle(request)
        .await
        .into_response()
    }
}
