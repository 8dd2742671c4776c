"""A project's guards, as a gate."""

import json
from pathlib import Path

from inctx import _native
from inctx._values import Allow, Ask, Call, Deny, Verdict


class Guards:
    """Runs the user's and the project's guards. One that only warns lets the call pass.

    Among a session's `gates` it follows the whole session, as `first` and `then` need. Called by itself it judges
    one call, as if that were the first.
    """

    def __init__(self, cwd: str | Path = ".", *, home: str | Path | None = None) -> None:
        self._folders = Path(cwd).resolve(), Path(home or Path.home()).resolve()

    def __call__(self, call: Call) -> Verdict:
        kind, reason = _native.check_guards(*self._folders, json.dumps(vars(call), default=str))
        return Allow() if kind == "allow" else Ask(reason) if kind == "ask" else Deny(reason)
