"""A whole coding agent on `inctx.Session` and Anthropic's SDK.

Usage: `ANTHROPIC_API_KEY=... python agent.py LOG [TASK]`. It works in the current folder, with your rights. Run it
again with the same log to go on after a crash, or with a new task.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import anthropic

import inctx


def schema(*names: str) -> dict[str, Any]:
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}


TOOLS = [
    inctx.Tool("read", "Read a file.", schema("path"), reads="path"),
    inctx.Tool("write", "Write a whole file.", schema("path", "content"), writes="path"),
    inctx.Tool("bash", "Run a shell command.", schema("command"), runs="command"),
]


def ask_first(call: inctx.Call) -> inctx.Verdict:
    """A person must allow each command, and each file outside the folder."""
    if call.command is not None:
        return inctx.Ask(f"Run {call.command!r}?")
    for path in call.reads + call.writes:
        if not path.is_relative_to(Path.cwd()):
            return inctx.Ask(f"Use {str(path)!r}?")
    return inctx.Allow()


def run(call: inctx.Call) -> str:
    if call.command is not None:
        done = subprocess.run(call.command, shell=True, capture_output=True, text=True, errors="replace", check=False)
        return f"exit status: {done.returncode}\n{done.stdout}{done.stderr}"
    if call.reads:
        return call.reads[0].read_text(encoding="utf-8")
    call.writes[0].parent.mkdir(parents=True, exist_ok=True)
    call.writes[0].write_text(call.arguments["content"], encoding="utf-8")
    return "Written."


def main(log: str, *tasks: str) -> None:
    client = anthropic.Anthropic()
    with inctx.Session(
        "messages",
        system="You are a careful coding agent.",
        parameters={"model": "claude-sonnet-5", "max_tokens": 8192},
        tools=TOOLS,
        gates=[inctx.Guards(), ask_first],
        log=log,
    ) as session:
        for task in tasks:
            session.user(task)
        while True:
            if session.is_compaction_due:
                session.compact()
            match session.advance():
                case inctx.Request(body):
                    if tokens := session.reply(client.messages.create(**body)).cache_break:
                        print(f"The cache missed {tokens} tokens.", file=sys.stderr)
                case inctx.Run(call):
                    try:
                        session.result(call.id, run(call))
                    except (OSError, LookupError, UnicodeError) as error:
                        session.result(call.id, repr(error), is_error=True)
                case inctx.Question(call, reason):
                    print(f"{reason} [y/N] ", end="", file=sys.stderr, flush=True)
                    session.answer(call.id, allow=sys.stdin.readline().strip() == "y")
                case inctx.Interrupted(call):
                    session.result(call.id, "This was interrupted. Check what it did.", is_error=True)
                case inctx.Done(text):
                    print(text)
                    return


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: agent.py LOG [TASK]")
    main(*sys.argv[1:])
