"""The official Anthropic and MCP SDKs, unchanged, as clients of the memory."""

import asyncio
import os
import runpy
import subprocess
from datetime import UTC, datetime

import anthropic
import mcp
import pytest
from anthropic.lib.tools import ToolError
from conftest import ROOT, inctx_json
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

import inctx


@pytest.fixture
def server(repo):
    token = inctx_json("memory", "token", "add", "sdk", "--role", "admin")["token"]
    with subprocess.Popen(["inctx", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        yield next(word for word in process.stdout.readline().split() if word.startswith("http")), token
        process.terminate()


def test_all_of_the_store_api(server):
    stores = anthropic.Anthropic(base_url=server[0], api_key=server[1], _strict_response_validation=True)
    stores = stores.beta.memory_stores
    memories, versions = stores.memories, stores.memory_versions
    store, twin = stores.create(name="shop", metadata={"a": "1", "b": "2"}), stores.create(name="shop")
    at = {"memory_store_id": store.id}
    assert stores.update(store.id, description="d", metadata={"a": None}).metadata == {"b": "2"}
    assert [one.id for one in stores.list(limit=1)] == [twin.id, stores.retrieve(store.id).id]

    first, *_ = [memories.create(store.id, path=path, content="one") for path in ["/a.md", "/b/c.md", "/b/d", "/e"]]
    assert first.content is None and memories.retrieve(first.id, **at).content == "one"
    assert inctx_json("memory", "read", "/project/a.md", "--project", "shop")["sha256"] == first.content_sha256
    assert [one.path for one in memories.list(store.id, depth=1, limit=1)] == ["/a.md", "/b/", "/e"]
    assert [one.content for one in memories.list(store.id, path_prefix="/b/", view="full", limit=1)] == ["one"] * 2
    with pytest.raises(anthropic.ConflictError, match="memory_path_conflict_error") as taken:
        memories.create(store.id, path="/a.md", content="x")
    assert taken.value.response.json()["error"]["conflicting_memory_id"] == first.id

    lock = {"type": "content_sha256", "content_sha256": first.content_sha256}
    assert memories.update(first.id, **at, content="two", path="/z.md", precondition=lock).id == first.id
    with pytest.raises(anthropic.ConflictError, match="memory_precondition_failed_error"):
        memories.update(first.id, **at, content="three", precondition=lock)
    with pytest.raises(anthropic.ConflictError):
        memories.delete(first.id, **at, expected_content_sha256=first.content_sha256)
    memories.update(first.id, **at, content="blind")
    assert memories.delete(first.id, **at).type == "memory_deleted"

    history = list(versions.list(store.id, memory_id=first.id, limit=1))
    assert [one.operation for one in history] == ["deleted", "modified", "modified", "created"]
    assert not list(versions.list(store.id, created_at_gte=datetime.now(UTC)))
    assert versions.retrieve(history[2].id, **at).content == "two"
    assert versions.redact(history[2].id, **at).redacted_by.user_id == "sdk"
    assert versions.retrieve(history[2].id, **at).content is None

    assert stores.archive(store.id).archived_at and len(list(stores.list())) == 1
    with pytest.raises(anthropic.BadRequestError, match="archived"):
        memories.create(store.id, path="/n", content="x")
    assert stores.delete(store.id).type == "memory_store_deleted"
    with pytest.raises(anthropic.NotFoundError):
        stores.retrieve(store.id)


def test_the_six_commands_of_the_memory_tool(server):
    mine, theirs = (runpy.run_path(ROOT / "examples/memory_tool.py")["TeamMemory"](*server) for _ in range(2))
    path, moved = "/memories/user/a.md", "/memories/user/b/c.md"
    assert mine.call({"command": "create", "path": path, "file_text": "one\n"}).startswith("File created")
    theirs.call({"command": "insert", "path": path, "insert_line": 1, "insert_text": "two"})
    replace = {"command": "str_replace", "path": path, "old_str": "one", "new_str": "1"}
    with pytest.raises(ToolError, match="2\ttwo"):
        mine.call(replace)
    mine.call(replace)
    mine.call({"command": "rename", "old_path": path, "new_path": moved})
    assert mine.call({"command": "view", "path": moved}).endswith("     1\t1\n     2\ttwo")
    assert mine.call({"command": "view", "path": "/memories"}).endswith("6B\t/memories/user/b/")
    assert mine.call({"command": "delete", "path": "/memories/user/b"}) == "Successfully deleted /memories/user/b"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_mcp_over_stdio_and_http(server, mode):
    async def both():
        piped = mcp.StdioServerParameters(command="inctx", args=["mcp"], env=dict(os.environ))
        async with mcp.Client(piped, mode=mode) as client:
            assert not (await client.call_tool("memory_write", {"path": "/project/a.md", "text": "Redis"})).is_error
            rules = await client.call_tool("rules_for", {"path": "src/payments/new.ts"})
            assert "idempotencyKey" in rules.content[0].text
        http = create_mcp_http_client({"authorization": f"Bearer {server[1]}", "x-inctx-project": os.getcwd()})
        async with mcp.Client(streamable_http_client(f"{server[0]}/mcp", http_client=http), mode=mode) as client:
            assert len((await client.list_tools()).tools) == 6
            found = await client.call_tool("memory_search", {"query": "redis"})
            assert found.content[0].text.startswith("/project/a")
            await client.call_tool("memory_read", {"path": "/project/a.md"})
            assert not (await client.call_tool("memory_write", {"path": "/project/a.md", "text": "New"})).is_error

    asyncio.run(asyncio.wait_for(both(), 60))


def test_a_session_starts_with_the_index(repo):
    subprocess.run(["inctx", "memory", "write", "/project/a.md"], input=b"Tests need Redis.", check=True)
    session = inctx.Session("chat", sources=[inctx.MemoryIndex()], parameters={"model": "m"})
    session.user("Hello.")
    assert "/project/a.md (v1): Tests need Redis." in str(session.advance().body)
