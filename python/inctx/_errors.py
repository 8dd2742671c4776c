"""After any of these the session can be used again: the step that failed has not happened."""


class Error(Exception):
    """The base of all that a session raises itself."""


class UsageError(Error):
    """A step that does not fit the session's state, an empty text, or a name that is taken."""


class UnknownCallError(UsageError):
    """A result or an answer for a call that awaits none."""


class MalformedReplyError(Error):
    """The reply is not one of this format, or is the provider's error."""


class LogError(Error):
    """The log cannot be opened, read or written."""


class NewerLogError(LogError):
    """The log was written by a later release."""
