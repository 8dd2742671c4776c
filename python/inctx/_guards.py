"""A project's guards, as a gate."""

import json
from pathlib import Path

from inctx import _native
from inctx._values import Allow, Ask, Call, Deny, Verdict


class Guards:
    """Blocks what the guards in the user's and the project's rules forbid. One that only warns lets the call pass."""

    def __init__(self, cwd: str | Path = ".", *, home: str | Path | None = None) -> None:
        self._folders = Path(cwd).resolve(), Path(home or Path.home()).resolve()

    def __call__(self, call: Call) -> Verdict:
        kind, reason = _native.check_guards(*self._folders, json.dumps(vars(call), default=str))
        return Allow() if kind == "allow" else Ask(reason) if kind == "ask" else Deny(reason)
