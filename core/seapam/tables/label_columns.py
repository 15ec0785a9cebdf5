"""What the columns of a label table hold, going by their names."""

import re
from dataclasses import dataclass
from functools import lru_cache

from seapam.base.errors import UsageError
from seapam.tables.grids import plain
from seapam.tables.headings import Spellings, match_roles

_UNIT = "(s|sec|secs|seconds)"
_START, _END = "(start|begin|onset)(time)?", "(end|stop)(time)?"
_AUDIO = "(audio|sound|wav|recording|clip)"

SEQUENCE_SPELLINGS: Spellings = {
    "offset_s": (f"fileoffset{_UNIT}?",),
    "file_sample": ("beg(in)?filesamp(le)?(samples)?",),
    "end_file_sample": ("endfilesamp(le)?(samples)?",),
    "sequence_sample": ("beginsample(samples)?",),
    "end_file": ("endfile", "endpath"),
    "begin_clock": ("beginclocktime",),
    "begin_date": ("begindate",),
    "begin_date_time": ("begindatetime",),
}
"""Raven's measurements that place a selection in a sequence of files."""


# Each role's spellings, best first: pam's own tables have both start_s and a clock's start_time.
LABEL_TABLE_SPELLINGS: Spellings = {
    "start": (_START + _UNIT, f"{_START}|tmin|tstart|from"),
    "end": (f"({_END}|offset){_UNIT}", f"{_END}|offset|tmax|tend|to"),
    "duration": (f"(duration|deltatime|length){_UNIT}?",),
    "file": ("(begin)?file(name)?", f"{_AUDIO}file(name|s)?", "recording(name)?|audio|wav|clip"),
    "path": (f"(begin|file|{_AUDIO})?path",),
    "channel": ("channel|chan|ch",),
    "group": ("group",),
    "selection": ("selection",),
    "annotator": (
        "(annotator|analyst|labell?er|(annotated|labell?ed|marked)by)(name|id|initials)?",
        "(observer|reviewer|rater|author|user)(name|id|initials)?|initials",
    ),
    **SEQUENCE_SPELLINGS,
}
# The label column is the first of these that is not empty, so each is a separate role.
_LABEL_SPELLINGS: Spellings = {
    "label": ("labels?",),
    "class": (
        "annotations?|species|class|classname|category|tags?|commonname|speciescode|manualid",
    ),
    "type": ("(call|sound|signal)?type",),  # this alone does not show a table of labels
}
_TIMELIKE = re.compile("start|begin|onset|offset|^end|^stop|^time|^t[012]$")
_MEASUREMENT = re.compile(
    r"(\(.*\)|[ _](s|hz|khz|db)|^view|^score|^confidence|^id|^)$|^(begin|end|start)[ _]", re.I
)


@dataclass(frozen=True)
class LabelColumns:
    """The columns of a label table, with the index of each role that is present."""

    names: tuple[str, ...]
    roles: dict[str, int]
    labels: tuple[tuple[int, ...], ...]  # the columns named like a label, in ranks, best first
    has_label: bool

    @property
    def has_times(self) -> bool:
        return "start" in self.roles and ("end" in self.roles or "duration" in self.roles)

    @property
    def has_files(self) -> bool:
        return "file" in self.roles or "path" in self.roles

    @property
    def is_raven(self) -> bool:
        return self.has_times and "selection" in self.roles

    @property
    def timelike(self) -> list[str]:
        """The headings that suggest a time, whether or not they were understood."""
        return [name for name in self.names if _TIMELIKE.search(plain(name))]

    @property
    def is_header(self) -> bool:
        """Whether these names are enough to be the header of a label table."""
        return self.has_times or (self.has_label and (self.has_files or "start" in self.roles))

    @property
    def repeated(self) -> list[str]:
        """The headings that are in use and occur more than once."""
        keys = [plain(name) for name in self.names]
        used = [*self.roles.values(), *(index for rank in self.labels for index in rank)]
        return [self.names[index] for index in used if keys.count(keys[index]) > 1]

    def label(self, filled: set[int], wanted: str | None, table: object) -> int | None:
        """The index of the label column, or None if nothing is labelled.

        `filled` has the columns that are not empty, and `wanted` is the user's --label-column.
        """
        for rank in self.labels:
            used = [index for index in rank if index in filled]
            if len(used) == 1:
                return used[0]
            if used:
                break
        if wanted is not None and self.has_label:
            return None
        candidates = ", ".join(
            f'"{name}"'
            for index, name in enumerate(self.names)
            if index in filled
            and index not in self.roles.values()
            and not _MEASUREMENT.search(name)
        )
        if wanted is not None:
            raise UsageError(
                f'{table} has no column "{wanted}". Give --label-column one of:'
                f" {candidates or ', '.join(filter(None, self.names))}."
            )
        if candidates:
            raise UsageError(
                f"It is not evident which column of {table} holds the label. Give --label-column"
                f" one of: {candidates}. If every row is a call, also --map all its values to one"
                ' label with "*=LABEL".'
            )
        return None


@lru_cache(maxsize=256)  # thousands of tables share one header
def columns_of(names: tuple[str, ...], label_column: str | None) -> LabelColumns:
    """The roles of a label table's columns. `label_column` is the user's --label-column."""
    columns = match_roles(names, LABEL_TABLE_SPELLINGS)
    keys = {role: headings[0].key for role, headings in columns.items()}
    # An offset is an end only after an onset. Elsewhere it is as often a start.
    if keys.get("end", "").startswith("offset") and not keys.get("start", "").startswith("onset"):
        del columns["end"]
    roles = {role: headings[0].index for role, headings in columns.items()}

    spellings = _LABEL_SPELLINGS
    if label_column is not None:
        spellings = {"label": (re.escape(plain(label_column)),)}
    labels = match_roles(names, spellings)
    ranks = tuple(tuple(heading.index for heading in rank) for rank in labels.values())
    return LabelColumns(names, roles, ranks, has_label="label" in labels or "class" in labels)
