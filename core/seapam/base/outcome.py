"""What a call gives back. It prints the same in a notebook as its command does in a terminal."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from seapam.base.phrases import counted

Line = tuple[str, str] | str
"""A heading with its text, or text alone."""


_PROBLEMS_SHOWN = 10
_HEADING_WIDTH = 13


class Outcome(ABC):
    """The result of a call. A plugin's command may return one; a dataclass needs `repr=False`."""

    @abstractmethod
    def lines(self) -> Iterable[Line]:
        """What was found and where it was written, in a few lines."""

    def problems(self) -> list[str] | None:
        """Each file that could not be read in full, and why. Any make a command's exit status 3.

        None for a call that does not keep count.
        """
        return None

    def doubts(self) -> list[str]:
        """Whatever else makes a number doubtful, such as a clock fault. The exit status stays 0."""
        return []

    def summary(self) -> Iterator[tuple[str, str]]:
        """The lines and then the problems, each as a padded heading and the text after it."""
        for line in [*self.lines(), *self._problem_lines()]:
            yield (
                ("", line) if isinstance(line, str) else (f"{line[0]:<{_HEADING_WIDTH}} ", line[1])
            )

    def _problem_lines(self) -> Iterator[Line]:
        problems, doubts = self.problems(), self.doubts()
        if problems is None and not doubts:
            return
        kinds = {"file": problems or [], "warning": doubts}
        counts = [counted(len(found), kind) for kind, found in kinds.items() if found]
        yield "Problems", ", ".join(counts) or "none"
        for found in kinds.values():
            yield from (("", text) for text in found[:_PROBLEMS_SHOWN])
            if len(found) > _PROBLEMS_SHOWN:
                yield "", f"and {len(found) - _PROBLEMS_SHOWN:,} more"

    def __repr__(self) -> str:
        return "\n".join(heading + text for heading, text in self.summary())
