"""Self-contained HTML pages, in which users' text is always escaped."""

from pathlib import Path
from typing import Any

from seapam.reports.wording import counted, duration
from seapam.storage import write_text


def write_page(path: Path, template: str, **values: Any) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(duration=duration, counted=counted)
    write_text(path, environment.get_template(template).render(values))
