"""Self-contained HTML pages, in which users' text is always escaped."""

from pathlib import Path
from typing import Any

from seapam.base.phrases import counted, duration, some
from seapam.base.storage import write_text


def write_page(path: Path, template: Path, **values: Any) -> None:
    """Fill in a Jinja template, which may extend `base.html` and import `clip.html`."""
    import jinja2

    folders = [template.parent, Path(__file__).parent / "templates"]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        bytecode_cache=jinja2.FileSystemBytecodeCache(),  # compiling takes longer than filling in
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(duration=duration, counted=counted, some=some, grouped="{:,}".format)
    write_text(path, environment.get_template(template.name).render(values))
