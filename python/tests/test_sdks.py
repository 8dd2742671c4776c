"""Requests against the official SDKs' own types, and through their clients."""

import json
import subprocess
import sys
from collections.abc import Iterable

import anthropic
import openai
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from conftest import NEW, ROOT, inctx_json
from google import genai
from google.genai import types
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

import inctx

WRITE = inctx.Tool("write", "Writes.", {"type": "object", "properties": {"path": {"type": "string"}}}, writes="path")
THINKING = "reasoning_content"
SHAPES = {
    "messages": MessageCreateParamsNonStreaming,
    "responses": ResponseCreateParamsNonStreaming,
    "chat": CompletionCreateParamsNonStreaming,
}


def forced(value):
    """pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: forced(item) for key, item in value.items()}
    return [*map(forced, value)] if isinstance(value, Iterable) and not isinstance(value, str) else value


def checked(api, body):
    """Validation drops a field that the type lacks, so all but the model's own unknown one must be left."""
    if api in SHAPES:
        known = json.loads(json.dumps(body), object_pairs_hook=lambda all: {k: v for k, v in all if k != THINKING})
        adapter = TypeAdapter(SHAPES[api])
        assert forced(adapter.validate_python(known)) == known
    return body


def sender(api, url):
    if api == "gemini":
        client = genai.Client(api_key="none", http_options={"base_url": url})
        return lambda contents, **config: client.models.generate_content(
            model="m",
            contents=[types.Content.model_validate(content) for content in contents],
            config=types.GenerateContentConfig.model_validate(config),
        )
    if api == "messages":
        return anthropic.Anthropic(api_key="none", base_url=url).messages.create
    client = openai.OpenAI(api_key="none", base_url=url)
    return client.responses.create if api == "responses" else client.chat.completions.create


@pytest.mark.parametrize("api", ["messages", "responses", "chat", "gemini"])
def test_every_kind_of_request_passes(api, repo, model):
    parameters = {"messages": {"model": "m", "max_tokens": 99}, "gemini": {}}.get(api, {"model": "m"})
    session = inctx.Session(api, system="Policy.", tools=[WRITE], parameters=parameters, cache_for_an_hour=True)
    send = sender(api, model.url)
    session.user("/payments Add a retry.")
    while not isinstance(step := session.advance(), inctx.Done):
        if isinstance(step, inctx.Run):
            session.result(step.call.id, "Written.")
        else:
            session.reply(send(**checked(api, step.body)))
    assert step.text == "Done." and session.turns == 3 and "SIGNED" in model.bodies[1]
    session.compact()
    session.reply(send(**checked(api, session.advance().body)))
    session.user("Thanks.")
    assert "summary" in json.dumps(checked(api, session.advance().body))


@pytest.mark.parametrize(
    "example", [[sys.executable, ROOT / "examples/agent.py"], [ROOT / "target/debug/examples/agent"]]
)
def test_an_example_plays_the_payments_story(example, repo, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    assert subprocess.check_output([*example, "../log.jsonl", "Add a retry."], timeout=120) == b"Done.\n"
    assert (repo / "src/payments/retry.ts").read_text() == NEW
    session = inctx_json("audit", "../log.jsonl")["sessions"][0]
    assert (session["findings"], [write["turn"] for write in session["writes"]]) == ([], [2])


@pytest.mark.parametrize(
    "program",
    [
        "import anthropic; anthropic.Anthropic(api_key='k').messages.create(model='m', max_tokens=9, messages={})",
        "import openai; openai.OpenAI(api_key='k').chat.completions.create(model='m', messages={})",
        "import openai; openai.OpenAI(api_key='k').responses.create(model='m', input={})",
        "from google import genai; c = genai.Client(api_key='k'); c.models.generate_content(model='m', contents='你好')",
    ],
)
def test_an_sdk_sends_the_same_body_through_record(program, repo, model, monkeypatch):
    for name in ("ANTHROPIC", "OPENAI", "GOOGLE_GEMINI"):
        monkeypatch.setenv(f"{name}_BASE_URL", model.url)
    command = [sys.executable, "-c", program.format([{"role": "user", "content": "你好"}])]
    subprocess.run(command, check=True, timeout=120)
    subprocess.run(["inctx", "record", "--", *command], check=True, timeout=120)
    assert model.bodies[0] == model.bodies[1] and inctx_json("audit")["sessions"][0]["turns"] == 1
