"""The measurements as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from timing.bench import Measurement, Measurements, TimingTable
from timing.targets import targets


def page(measurements: Measurements, sections: Sequence[TimingTable], heading: str) -> str:
    parts = [
        heading,
        "## Targets",
        _table(["Figure", "From", "Ratio", "Target"], _targets(measurements)),
    ]
    for section in sections:
        if rows := measurements.get(section.name):
            fullest_first = sorted(rows.values(), key=len, reverse=True)
            columns = list(dict.fromkeys(column for cells in fullest_first for column in cells))
            lines = (
                [
                    row,
                    *(cell(cells.get(column)) for column in columns),
                    *(_ratio(*map(cells.get, pair)) for pair in section.ratios.values()),
                ]
                for row, cells in rows.items()
            )
            table = _table(["", *columns, *section.ratios], lines)
            parts += [f"## {section.name.capitalize()}", section.method, table]
    return "\n\n".join(parts) + "\n"


def cell(measurement: Measurement | None) -> str:
    if not measurement or "failed" in measurement:
        return "failed" if measurement else "–"
    parts = (_amount(measurement, name) for name in ("seconds", "peak_mb") if measurement.get(name))
    return ", ".join(filter(None, [*parts, measurement.get("remark")]))


def _amount(measurement: Measurement, quantity: str) -> str:
    value = measurement[quantity]
    return f"{value:,.0f} MB" if quantity == "peak_mb" else f"{value:.{1 + (value < 2)}f} s"


def _ratio(over: Measurement | None, under: Measurement | None) -> str:
    is_known = over and under and "seconds" in over and "seconds" in under
    return f"{over['seconds'] / under['seconds']:.1f}" if over and under and is_known else "–"


def _targets(measurements: Measurements) -> Iterator[list[str]]:
    for name, *places, least, most, quantity in targets(measurements):
        over, under = (
            measurements.get(s, {}).get(row, {}).get(column, {}) for s, row, column in places
        )
        if quantity in over and quantity in under:
            ratio = over[quantity] / under[quantity]
            verdict = "met" if (least or 0) <= ratio <= (most or ratio) else "**missed**"
            target = f"≥ {least}: {verdict}" if least else f"≤ {most}: {verdict}" if most else "–"
            both = f"{_amount(over, quantity)} ÷ {_amount(under, quantity)}"
            yield [name, both, f"{ratio:.{1 + (ratio < 10)}f}", target]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])
