"""`Outcome`: a command's result, which prints the same in a notebook as in a terminal."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from seapam.base.phrases import counted

Line = tuple[str, str] | str
"""A heading with its text, or text alone."""


_PROBLEMS_SHOWN = 10
_HEADING_WIDTH = 13


class Outcome(ABC):
    """The result of a command. A plugin's may return one; a dataclass needs `repr=False`."""

    @abstractmethod
    def lines(self) -> Iterable[Line]:
        """What was found and where it was written, in a few lines."""

    def problems(self) -> list[str] | None:
        """Each file that could not be read in full, and why. Any gives exit status 3.

        It is None for a command that does not track such files.
        """
        return None

    def doubts(self) -> list[str]:
        """Warnings that make a number doubtful, such as a clock fault. The exit status stays 0."""
        return []

    def summary(self) -> Iterator[tuple[str, str]]:
        """The lines and then the problems, each as a padded heading and the text after it."""
        for line in [*self.lines(), *self._problem_lines()]:
            if isinstance(line, str):
                yield "", line
            else:
                heading, text = line
                yield f"{heading:<{_HEADING_WIDTH}} ", text

    def _problem_lines(self) -> Iterator[Line]:
        """The counts of problems and warnings, and then the first few of each."""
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
