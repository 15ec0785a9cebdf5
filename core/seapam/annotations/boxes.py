"""The lowest and highest frequencies of the boxes in a label table."""

from seapam.annotations.recognition import LabelSheet
from seapam.tables.headings import Spellings, match_roles
from seapam.tables.values import parse_number

_FREQUENCY = "(f|freq|frequency)"
_SPELLINGS: Spellings = {
    role: (f"({edge}{_FREQUENCY}?|{_FREQUENCY}{edge})(k?hz)?",)
    for role, edge in (
        ("low", "(low|lower|lowest|min|minimum)"),
        ("high", "(high|upper|highest|max|maximum)"),
    )
}


def box_bands_hz(sheet: LabelSheet) -> dict[int, tuple[float, float]]:
    """The band of each row that has one, by its line. Cells that are not a band are passed over."""
    if sheet.is_audacity:  # a label's band is in the line below it
        rows = [(line - 1, cells) for line, cells in sheet.grid.rows() if cells[0] == "\\"]
        columns = [(1, 1), (2, 1)]
    else:
        found = match_roles(sheet.columns.names, _SPELLINGS)
        if len(found) < len(_SPELLINGS):
            return {}
        rows = list(sheet.rows())
        headings = found["low"][0], found["high"][0]
        columns = [(each.index, 1000 if each.key.endswith("khz") else 1) for each in headings]
    bands_hz = {}
    for line, cells in rows:
        low_hz, high_hz = (float(parse_number(cells[at]) or "nan") * unit for at, unit in columns)
        if 0 <= low_hz < high_hz:
            bands_hz[line] = low_hz, high_hz
    return bands_hz
