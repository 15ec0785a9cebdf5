"""Errors whose message is meant for the user: it names the cause and the next step."""


class PamError(Exception):
    """The job could not be done."""


class UsageError(PamError):
    """The request itself is wrong, and nothing was done."""


class UnreadableAudio(PamError):
    """A recording cannot be opened. The message is the cause, without the file's name."""


class PartlyRead(PamError):
    """A plugin's command is done, but some files could not be read. The message names them."""

    def __init__(self, summary: str, message: str) -> None:
        super().__init__(message)
        self.summary = summary
