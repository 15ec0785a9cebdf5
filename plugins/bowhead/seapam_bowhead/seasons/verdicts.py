"""Whether each row of another detector's table says that the animal was there."""

from collections.abc import Collection, Sequence
from math import isnan, nan

from seapam import UsageError
from seapam.tools.pages import wording
from seapam.tools.tables import Table, plain

_YES = {"yes", "y", "true", "t", "x", "present", "presence", "p", "detected", "possiblydetected"}
_NO = {"no", "n", "false", "f", "absent", "absence", "a", "notdetected", "none"}
_UNHEARD = {"noeffort", "notavailable", "nodata"}

OTHER_ANIMAL = "other"
Verdict = bool | str | None
"""True or False; None where it did not listen; or OTHER_ANIMAL."""


def verdict_spellings(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """A column may be headed with one of the animal's `names`."""
    said = "presen(ce|t)(absence)?|detected|(detection)?result(code)?|predict(ion|ed)|pa"
    counted = "(n|num|no|number)?(of)?(detections?|calls)|(detection|call)?counts?|n|dpm|dph"
    animal = f"({'|'.join(map(plain, names))})(whales?|s)?({said}|{counted})?"
    return {
        "presence": (f"({animal})(01|10|yn|yesno)?", f"({said})(01|10|yn|yesno)?", counted),
        "label": (
            "species(code|name|id)?|commonname|detectionsoundsourcecode",
            "labels?|annotations?|class",
        ),
        "effort": ("(detection)?effort(s|secs|seconds|min|minutes)?",),
    }


def read_verdicts(
    table: Table, names: Collection[str], labels: Sequence[str], is_periodic: bool
) -> list[Verdict]:
    """`labels` are the table's words for the animal, if the user has given them."""
    found = {row["label"] for row in table.rows} - {""}
    role = "presence" if "presence" in table.headings else None
    if not role and found and _are_answers(found):
        role, found = "label", set()
    if not role:
        _check_unknown(table, is_periodic)
    wanted = _wanted(table, found, names, labels) if found else None
    verdicts: list[Verdict] = []
    for row in table.rows:
        with table.blaming(row):
            if wanted is not None and row["label"] not in wanted and (row["label"] or not role):
                verdicts.append(OTHER_ANIMAL)
            elif not table.number(row["effort"], 1):
                verdicts.append(None)
            else:
                verdicts.append(_answer(table, row[role]) if role else True)
    if role and False not in verdicts and (blank := [r for r in table.rows if not r[role]]):
        raise UsageError(
            f'{table.grid.page.place(blank[0].line)}: the "{table.headings[role].text}" cell is'
            " empty and no row says absent, so it may mean absent or not listened to. Write 0 for"
            " absent, or delete the rows."
        )
    return verdicts


def _answer(table: Table, text: str) -> bool | None:
    word = plain(text)
    if word in _YES | _NO | _UNHEARD:
        return None if word in _UNHEARD else word in _YES
    try:
        number = table.number(text, nan)
    except ValueError:
        number = -1
    if not isnan(number) and (number < 0 or number % 1):
        raise ValueError(
            f'"{text}" does not say whether the animal was there. Give 1 or 0, yes or no, or a'
            " count, and leave the cell empty where the detector did not listen."
        )
    return None if isnan(number) else number > 0


def _are_answers(cells: Collection[str]) -> bool:
    words = set(map(plain, cells))
    return words <= _YES | _NO | {"0", "1"} and not words.isdisjoint(_NO | {"0"})


def _check_unknown(table: Table, is_periodic: bool) -> None:
    """Otherwise every row of a table of presence and absence would be taken for a call."""
    known = {heading.index for heading in table.headings.values()}
    for index, name in enumerate(table.grid.names):
        if index in known or plain(name).startswith(("note", "comment", "channel")) or not name:
            continue
        cells = {row.cells[index] for row in table.rows} - {"", "NA"}
        is_count = is_periodic and not cells.isdisjoint(("0", "0.0", "0,0"))
        if is_count or (len(cells) > 1 and _are_answers(cells)):
            raise UsageError(
                f'{table.path}: the column "{name}" may say whether the animal was there. Name it'
                ' presence, or put "note" before its heading to take every row as a detection.'
            )


def _wanted(
    table: Table, found: set[str], names: Collection[str], labels: Sequence[str]
) -> set[str]:
    if labels:
        wanted = {label for label in found if plain(label) in map(plain, labels)}
    else:
        wanted = {label for label in found if plain(label).startswith(tuple(map(plain, names)))}
    if not wanted and not labels:
        raise UsageError(
            f"It is not evident which labels in {table.path} mean the animal. Give --compare-label"
            f" one or more of: {wording.some(sorted(found), 10)}."
        )
    return wanted
