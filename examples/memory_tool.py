"""Anthropic's memory tool on `inctx serve`. Give `TeamMemory(url, token)` to the SDK's tool runner among its tools."""

import json
import urllib.parse
import urllib.request
import uuid
from typing import Any

from anthropic.lib.tools import BetaAbstractMemoryTool, ToolError


class TeamMemory(BetaAbstractMemoryTool):
    """One for each conversation, since a change is held to what its session last read."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__()
        self.url = f"{url}/v1/memory_tool"
        self.headers = {"x-api-key": token, "x-inctx-session": uuid.uuid4().hex, "content-type": "application/json"}
        # A proxy in HTTP_PROXY would see the token, and could not reach a server on this machine.
        is_local = urllib.parse.urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))

    def send(self, command: Any) -> str:
        request = urllib.request.Request(self.url, command.to_json().encode(), self.headers)
        with self.opener.open(request) as reply:
            result = json.load(reply)
        if result["is_error"]:
            raise ToolError(result["content"])
        return str(result["content"])

    view = create = str_replace = insert = delete = rename = send
