"""What goes into a session and comes out of it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Tool:
    """A tool that you run. Name the arguments that hold paths or a shell command, so that rules arrive in time."""

    name: str
    description: str
    schema: Mapping[str, Any]
    _: KW_ONLY
    reads: str | Sequence[str] = ()
    writes: str | Sequence[str] = ()
    runs: str | None = None

    def _fields(self) -> dict[str, Any]:
        reads, writes = ([names] if isinstance(names, str) else list(names) for names in (self.reads, self.writes))
        return vars(self) | {"schema": dict(self.schema), "reads": reads, "writes": writes}


@dataclass(frozen=True)
class Call:
    """The model's call of a tool. Its paths are absolute, and its arguments are not checked against the schema."""

    id: str
    name: str
    arguments: dict[str, Any]
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    command: str | None = None

    @staticmethod
    def _parse(text: str) -> "Call":
        fields = json.loads(text)
        return Call(**fields | {key: tuple(map(Path, fields[key])) for key in ("reads", "writes")})


@dataclass(frozen=True)
class Allow:
    """The gate has no objection."""


@dataclass(frozen=True)
class Deny:
    """The call does not run, and the model is given this reason."""

    reason: str


@dataclass(frozen=True)
class Ask:
    """A person must decide, and is given this reason."""

    reason: str


Verdict = Allow | Deny | Ask
Gate = Callable[[Call], Verdict]


@dataclass(frozen=True)
class Cue:
    """An occasion for a source: a prompt, a touched file or, with neither, the first request of a fresh context."""

    prompt: str | None
    file: Path | None


@dataclass(frozen=True)
class Note:
    """A text that is delivered and logged as a file is. A new text under one name replaces the old."""

    path: str | Path
    text: str


Source = Callable[[Cue], Iterable[Note]]


@dataclass(frozen=True)
class Request:
    """Send this body, and give the answer to `Session.reply`. Until then it stays the same, for a retry."""

    body: dict[str, Any]


@dataclass(frozen=True)
class Run:
    """Run this call, and give its output to `Session.result`. To run several at once, advance again first."""

    call: Call


@dataclass(frozen=True)
class Question:
    """Ask a person, and give the decision to `Session.answer`. That may be in another process."""

    call: Call
    reason: str


@dataclass(frozen=True)
class Interrupted:
    """This call was running when an earlier process ended, and may have had its effect. Give it a result."""

    call: Call


@dataclass(frozen=True)
class Wait:
    """Calls are running, and nothing can happen before their results."""


@dataclass(frozen=True)
class Done:
    """The model has ended its turn with this text, and waits for the user."""

    text: str


Next = Request | Run | Question | Interrupted | Wait | Done


@dataclass(frozen=True)
class Reply:
    """A reply's words, the tokens that its usage shows were paid for again, and why the provider stopped the model."""

    text: str
    cache_break: int | None
    ended_early: str | None


@dataclass(frozen=True)
class Load:
    """Instruction text as the model saw it. `last_turn` is set once compaction has removed it."""

    source: str
    path: Path
    reason: str
    trigger: Path | None
    sha256: str | None
    text: str
    is_cut: bool
    first_turn: int
    last_turn: int | None
