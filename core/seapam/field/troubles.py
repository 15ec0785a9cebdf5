"""Something that is wrong with several recordings, told once for the drive and once for each."""

from collections.abc import Sequence
from typing import NamedTuple

from seapam.field.clues import Clues
from seapam.phrases import counted, some


class Trouble(NamedTuple):
    note: str  # for each file's row of recordings.csv; may be empty
    sentence: str  # for the summary, with "{files}" where the files are named
    files: Sequence[Clues]
    is_doubt: bool = True  # whether it makes a number doubtful, or is only good to know
    is_reset: bool = False  # whether the files' clocks started again from a default date

    @property
    def text(self) -> str:
        names = [clue.recording.name for clue in self.files]
        return self.sentence.replace("{files}", f"{counted(len(names), 'file')} ({some(names, 2)})")
