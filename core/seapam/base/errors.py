"""Errors whose message is meant for the user: it names the cause and the next step."""


class PamError(Exception):
    """The job could not be done."""


class UsageError(PamError):
    """The request itself is wrong, and nothing was done."""


class DiskFull(PamError):
    """There was no room to write a file."""


class UnreadableAudio(PamError):
    """A recording cannot be opened. The message is the cause, without the file's name."""
