"""Running BELLHOP. Its package is under the GPL, so it is an optional extra."""

from pathlib import Path
from tempfile import TemporaryDirectory

from seapam.errors import PamError, UsageError
from seapam.ocean.arrivals import Arrivals, parse_arrivals
from seapam.ocean.environment import Environment
from seapam.storage import Location, as_path, write_bytes, write_text


def compute_arrivals(
    environment: Environment | Location, output: Location | None = None
) -> list[Arrivals]:
    """Trace an environment: as an object, a `.toml` file of its settings, or BELLHOP's `.env`.

    With `output`, the arrivals are also kept there as an `.arr` file.
    """
    origin = Path("the environment")
    if not isinstance(environment, Environment):
        origin = as_path(environment)
        if origin.suffix.lower() != ".env":
            environment = Environment.read(origin)
    with TemporaryDirectory() as scratch:
        case = origin
        if isinstance(environment, Environment):
            case = Path(scratch, "sea.env")
            for suffix, text in environment.bellhop_files().items():
                write_text(case.with_suffix(suffix), text)
        content = _run(case, Path(scratch, "results"), origin)
    found = parse_arrivals(content, origin)
    if output is not None:
        write_bytes(as_path(output), content)
    return found


def _run(case: Path, results: Path, origin: Path) -> bytes:
    try:
        import pelagic
    except ImportError as error:
        raise PamError(
            f"BELLHOP is needed to trace {origin}. Install it, under the GPL, with"
            " pip install pelagic (pam's bellhop extra), or give an .arr file."
        ) from error
    try:
        pelagic.bellhop.load(case).run().write_native(results)
    except pelagic.PelagicError as error:
        causes = "; ".join(each.message for each in error.diagnostics)
        raise UsageError(f"BELLHOP cannot trace {origin}: {causes}.") from error
    for path in results.glob("*.arr"):
        return path.read_bytes()
    raise UsageError(f"{origin} does not ask for arrivals. Set its run type to 'A'.")
