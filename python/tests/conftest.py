"""The demo's repository, a scratch home, and a scripted model on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
OLD = "export const retry = () => payments.charge(id, amount);\n"
NEW = "export const retry = () => payments.createCharge({ id, amount, idempotencyKey });\n"


def reply(path, number, call):
    """A tool's name and arguments, or with none the end of the turn. Each has thinking that must come back."""
    name, arguments = call or (None, None)
    id, text = f"call_{number}", json.dumps(arguments)
    if path.endswith("/messages"):
        block = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}]
        content.append(block if call else {"type": "text", "text": "Done."})
        usage = {"input_tokens": 10, "output_tokens": 1}
        return {"id": id, "type": "message", "role": "assistant", "model": "m", "content": content, "usage": usage}
    if path.endswith("/responses"):
        words = [{"type": "output_text", "text": "Done.", "annotations": []}]
        message = {"type": "message", "id": id, "role": "assistant", "status": "completed", "content": words}
        item = {"type": "function_call", "call_id": id, "name": name, "arguments": text} if call else message
        reasoning = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "SIGNED"}
        return {"id": id, "object": "response", "output": [reasoning, item]}
    if path.endswith("/completions"):
        calls = {"tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": text}}]}
        message = {"role": "assistant", "reasoning_content": "SIGNED"} | (calls if call else {"content": "Done."})
        return {"id": id, "choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
    part = {"functionCall": {"name": name, "args": arguments}} if call else {"text": "Done."}
    return {"candidates": [{"content": {"role": "model", "parts": [part | {"thoughtSignature": "SIGNED00"}]}}]}


@pytest.fixture
def model():
    """It writes the old call until it has seen the folder's rule, and then the new one."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            bodies.append(body)
            content = NEW if "src/payments/AGENTS.md" in body else OLD
            call = None if "Written." in body else ("write", {"path": "src/payments/retry.ts", "content": content})
            answer = json.dumps(reply(self.path, len(bodies), call)).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url, server.bodies = f"http://127.0.0.1:{server.server_port}", bodies
        yield server
        server.shutdown()


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """The working folder, with an environment that has only the scratch home and the wheel's programs."""
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    subprocess.run(["inctx", "demo", tmp_path / "a repo"], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path / "a repo")
    return Path.cwd()


def inctx_json(*arguments):
    return json.loads(
        subprocess.run(["inctx", *arguments, "--format", "json"], capture_output=True, check=False).stdout
    )
