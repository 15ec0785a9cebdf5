"""Self-contained HTML pages, in which users' text is always escaped."""

from pathlib import Path
from typing import Any

from seapam.phrases import some
from seapam.reports.wording import counted, duration
from seapam.storage import write_text


def write_page(path: Path, template: str | Path, **values: Any) -> None:
    """`template` is the name of one of the host's, or the path of one that may extend them."""
    import jinja2

    folders = [Path(__file__).parent / "templates"]
    if isinstance(template, Path):
        folders, template = [template.parent, *folders], template.name
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        bytecode_cache=jinja2.FileSystemBytecodeCache(),  # compiling takes longer than filling in
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(duration=duration, counted=counted, some=some, grouped="{:,}".format)
    write_text(path, environment.get_template(template).render(values))
