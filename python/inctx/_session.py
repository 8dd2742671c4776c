"""The session itself."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from inctx import _native
from inctx._guards import Guards
from inctx._values import (
    Allow,
    Ask,
    Call,
    Cue,
    Deny,
    Done,
    Gate,
    Interrupted,
    Load,
    Next,
    Note,
    Question,
    Reply,
    Request,
    Run,
    Source,
    Tool,
    Wait,
)


class _Model(Protocol):
    """A reply of an official SDK."""

    def model_dump_json(self, *, by_alias: bool, exclude_unset: bool, exclude_none: bool) -> str: ...


def _gate(gate: Gate) -> Callable[[str], tuple[str, str]]:
    def check(call: str) -> tuple[str, str]:
        match gate(Call._parse(call)):
            case Allow():
                return "allow", ""
            case Deny(reason):
                return "deny", reason
            case Ask(reason):
                return "ask", reason
        raise TypeError("a gate must return Allow(), Deny(reason) or Ask(reason)")

    return check


def _source(source: Source) -> Callable[[str | None, Path | None], list[tuple[Path, str]]]:
    return lambda prompt, file: [(Path(note.path), note.text) for note in source(Cue(prompt, file))]


class Session:
    """One thread of an agent. You own the network and the tools, and it decides what each request holds.

    If `log` already holds a session, that is resumed, with its own system prompt, parameters and tools.
    """

    def __init__(
        self,
        api: Literal["messages", "responses", "chat", "gemini"],
        *,
        system: str = "",
        parameters: Mapping[str, Any] | None = None,
        tools: Iterable[Tool] = (),
        gates: Iterable[Gate] = (),
        sources: Iterable[Source] = (),
        log: str | Path | None = None,
        cwd: str | Path = ".",
        home: str | Path | None = None,
        system_root: str | Path = "/",
        window: int = 200_000,
        result_bytes: int = 30_000,
        listing_bytes: int = 8_000,
        cache_for_an_hour: bool = False,
        rules_in_system_prompt: bool = False,
    ) -> None:
        # Guards remember what was run, so each session gets its own, on the native side.
        all_gates = list(gates)
        guards = [gate for gate in all_gates if type(gate) is Guards]
        callbacks = [_gate(gate) for gate in all_gates if type(gate) is not Guards]
        settings = {
            "api": api,
            "system": system,
            "parameters": dict(parameters or {}),
            "tools": [tool._fields() for tool in tools],
            "cwd": str(Path(cwd).resolve(strict=True)),
            "home": str(Path(home or Path.home()).resolve()),
            "system_root": str(Path(system_root).resolve()),
            "window": window,
            "result_bytes": result_bytes,
            "listing_bytes": listing_bytes,
            "cache_for_an_hour": cache_for_an_hour,
            "rules_in_system_prompt": rules_in_system_prompt,
            "guards": [{"cwd": str(gate._folders[0]), "home": str(gate._folders[1])} for gate in guards],
        }
        self._native = _native.Session(
            json.dumps(settings), callbacks, [*map(_source, sources)], None if log is None else Path(log)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets another session have the log."""
        self._native.close()

    def user(self, text: str) -> None:
        """Adds the user's message to the next request. One that starts with `/name` loads that skill."""
        self._native.user(text)

    def note(self, note: Note) -> None:
        """Adds a note that you have retrieved to the next request."""
        self._native.note(Path(note.path), note.text)

    def add_tool(self, tool: Tool) -> None:
        """Adds a tool without breaking the cache: it is announced in text, and called through a dispatcher."""
        self._native.add_tool(json.dumps(tool._fields()))

    def advance(self) -> Next:
        """Goes on until there is something for you to do."""
        match self._native.advance():
            case "request", body, _:
                return Request(json.loads(body))
            case "run", _, call:
                return Run(Call._parse(call))
            case "ask", reason, call:
                return Question(Call._parse(call), reason)
            case "interrupted", _, call:
                return Interrupted(Call._parse(call))
            case "done", text, _:
                return Done(text)
        return Wait()

    def reply(self, body: str | Mapping[str, Any] | _Model) -> Reply:
        """Takes the provider's whole answer: an official SDK's object, a dictionary or JSON."""
        if isinstance(body, Mapping):
            body = json.dumps(dict(body))
        elif hasattr(body, "model_dump_json"):
            body = body.model_dump_json(by_alias=True, exclude_unset=True, exclude_none=True)
        return Reply(*self._native.reply(body))

    def result(self, id: str, output: str, *, is_error: bool = False) -> None:
        """Gives a call's output. Secrets and control characters are taken out, and a long text is cut."""
        self._native.result(id, output.encode(errors="replace").decode(), is_error)

    def answer(self, id: str, *, allow: bool, reason: str = "") -> None:
        """Gives a person's decision on a `Question`."""
        self._native.answer(id, allow, reason)

    @property
    def is_compaction_due(self) -> bool:
        """Whether the next request would fill four fifths of the context window."""
        return self._native.is_compaction_due()

    def compact(self, summary: str | None = None) -> None:
        """Makes the next request one for a summary, or puts your own `summary` in the history's place at once."""
        self._native.compact(summary)

    def subagent(
        self, task: str, *, files: Iterable[str | Path] = (), skills: Iterable[str] = (), log: str | Path | None = None
    ) -> "Session":
        """A fresh session with these settings, and the rules and skills that are given here or that `task` names."""
        child = copy.copy(self)
        child._native = self._native.subagent(task, [*map(Path, files)], [*skills], None if log is None else Path(log))
        return child

    @property
    def unfinished(self) -> list[str]:
        """After `Done`, what the guards say that the model left undone. Show it to the user."""
        return self._native.unfinished()

    @property
    def turns(self) -> int:
        """The number of requests so far. One for a summary does not count."""
        return self._native.turns()

    @property
    def loads(self) -> list[Load]:
        """Every piece of instruction text that has entered the context, in order."""
        return self._loads(None)

    def in_context(self, turn: int) -> list[Load]:
        """Those that a request held. Turns count from 1."""
        return self._loads(turn)

    def _loads(self, turn: int | None) -> list[Load]:
        return [
            Load(**load | {"path": Path(load["path"]), "trigger": load["trigger"] and Path(load["trigger"])})
            for load in json.loads(self._native.loads(turn))
        ]
