"""What the columns of a label table hold, going by their names."""

import re
from dataclasses import dataclass
from functools import lru_cache

from seapam.base.errors import UsageError
from seapam.tables.grids import plain

_UNIT = "(s|sec|secs|seconds)"
_START, _END = "(start|begin|onset)(time)?", "(end|stop)(time)?"
_AUDIO = "(audio|sound|wav|recording|clip)"

SEQUENCE_SPELLINGS = {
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
_ROLES = {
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
_LABELS = (
    "labels?",
    "annotations?|species|class|classname|category|tags?|commonname|speciescode|manualid",
)
_KINDS = "(call|sound|signal)?type"  # a label only where nothing better is filled in
_TIMELIKE = re.compile("start|begin|onset|offset|^end|^stop|^time|^t[012]$")
_MEASUREMENT = re.compile(
    r"(\(.*\)|[ _](s|hz|khz|db)|^view|^score|^confidence|^id|^)$|^(begin|end|start)[ _]", re.I
)


@dataclass(frozen=True)
class Columns:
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
        return [name for name in self.names if _TIMELIKE.search(plain(name))]

    @property
    def is_header(self) -> bool:
        return self.has_times or (self.has_label and (self.has_files or "start" in self.roles))

    @property
    def repeated(self) -> list[str]:
        keys = [plain(name) for name in self.names]
        used = [*self.roles.values(), *(index for rank in self.labels for index in rank)]
        return [self.names[index] for index in used if keys.count(keys[index]) > 1]

    def label(self, filled: set[int], wanted: str | None, table: object) -> int | None:
        """The label column, given those that are not empty. None if nothing is labelled."""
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
def columns_of(names: tuple[str, ...], label_column: str | None) -> Columns:
    keys = [plain(name) for name in names]

    def matching(pattern: str) -> tuple[int, ...]:
        return tuple(index for index, key in enumerate(keys) if re.fullmatch(pattern, key))

    roles = {}
    for role, patterns in _ROLES.items():
        if found := next(filter(None, map(matching, patterns)), None):
            roles[role] = found[0]
    # An offset is an end only after an onset. Elsewhere it is as often a start.
    is_offset = "end" in roles and keys[roles["end"]].startswith("offset")
    if is_offset and not ("start" in roles and keys[roles["start"]].startswith("onset")):
        del roles["end"]
    if label_column is not None:
        named = matching(re.escape(plain(label_column)))
        return Columns(names, roles, (named,), bool(named))
    ranks = tuple(map(matching, _LABELS))
    return Columns(names, roles, (*ranks, matching(_KINDS)), any(ranks))
