"""A repository's instructions, delivered in time by your own agent loop."""

from inctx._errors import Error, LogError, MalformedReplyError, NewerLogError, UnknownCallError, UsageError
from inctx._guards import Guards
from inctx._memory import MemoryIndex
from inctx._session import Session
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
    Verdict,
    Wait,
)

__all__ = [
    "Allow",
    "Ask",
    "Call",
    "Cue",
    "Deny",
    "Done",
    "Error",
    "Gate",
    "Guards",
    "Interrupted",
    "Load",
    "LogError",
    "MalformedReplyError",
    "MemoryIndex",
    "NewerLogError",
    "Next",
    "Note",
    "Question",
    "Reply",
    "Request",
    "Run",
    "Session",
    "Source",
    "Tool",
    "UnknownCallError",
    "UsageError",
    "Verdict",
    "Wait",
]
