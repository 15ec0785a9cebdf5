"""Running BELLHOP. Its package is under the GPL, so it is an optional extra."""

import tomllib
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from seapam.base.errors import PamError, UsageError
from seapam.base.storage import Location, as_path, write_bytes, write_text
from seapam.simulation.multipath import Arrivals, parse_arrivals


@dataclass(frozen=True)
class Environment:
    """Water under a flat surface and over a fluid seabed, which is sand unless told otherwise."""

    frequency_hz: float
    sound_speed: Sequence[Sequence[float]]  # (depth in m, m/s), from 0 m to the deepest seabed
    source_depths_m: Sequence[float]
    receiver_depths_m: Sequence[float]
    ranges_m: Sequence[float]
    seabed: Sequence[Sequence[float]] = ()  # (range in m, depth in m); by default, flat
    seabed_speed_m_s: float = 1650
    seabed_density_g_cm3: float = 1.9
    seabed_loss_db_per_wavelength: float = 0.8
    beams: int = 4001
    widest_angle_deg: float = 80

    def __post_init__(self) -> None:
        for field in fields(self):
            _check_numbers(field.name, getattr(self, field.name), field.type)
        depths_m = [depth_m for depth_m, _ in self.sound_speed]
        if len(depths_m) < 2 or depths_m[0] != 0:
            raise UsageError("sound_speed needs at least two [depth, speed] pairs, from depth 0.")
        if max([0, *(depth_m for _, depth_m in self.seabed)]) > depths_m[-1]:
            raise UsageError("sound_speed must reach as deep as the seabed.")
        for name in ("source_depths_m", "receiver_depths_m"):
            if not all(0 < depth_m < depths_m[-1] for depth_m in getattr(self, name)):
                raise UsageError(f"{name} must lie in the water, from 0 to {depths_m[-1]:g} m.")

    @classmethod
    def read(cls, path: Path) -> "Environment":
        """Read a TOML file whose keys are the fields' names."""
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig"))
            if unknown := settings.keys() - {field.name for field in fields(cls)}:
                raise UsageError(f"It has no setting {', '.join(sorted(unknown))}.")
            needed = [field.name for field in fields(cls) if field.default is MISSING]
            if missing := [name for name in needed if name not in settings]:
                raise UsageError(f"Add {', '.join(missing)}.")
            return cls(**settings)
        except (OSError, ValueError, UsageError) as error:
            raise UsageError(f"The environment in {path} cannot be used. {error}") from error

    def bellhop_files(self) -> dict[str, str]:
        """BELLHOP's input, by suffix. Its ranges are in kilometres."""
        depth_m, edge_km = self.sound_speed[-1][0], 1.01 * max(self.ranges_m) / 1000
        sediment = self.seabed_density_g_cm3, self.seabed_loss_db_per_wavelength
        env: list[object] = [
            "'pam'",
            self.frequency_hz,
            1,
            "'CVWT'",  # linear in speed, a vacuum above, loss per wavelength, Thorp's absorption
            f"0 0 {depth_m}",
            *map(_fortran_list, self.sound_speed),
            "'A*' 0" if self.seabed else "'A' 0",
            _fortran_list([depth_m, self.seabed_speed_m_s, 0, *sediment]),
            *_counted_list(self.source_depths_m),
            *_counted_list(self.receiver_depths_m),
            *_counted_list([range_m / 1000 for range_m in self.ranges_m]),
            "'A'",
            self.beams,
            _fortran_list([-self.widest_angle_deg, self.widest_angle_deg]),
            f"0 {1.01 * depth_m} {edge_km}",
        ]
        points = [_fortran_list([range_m / 1000, bed_m]) for range_m, bed_m in self.seabed]
        files = {".env": env}
        if points:
            files[".bty"] = ["'L'", len(points), *points]
        return {suffix: "".join(f"{line}\n" for line in files[suffix]) for suffix in files}


def _check_numbers(name: str, value: object, kind: object) -> None:
    """Refuse a setting that is negative, or whose shape is not that of its field's type."""
    axes = str(kind).count("Sequence")
    try:
        array = np.array(value)
    except ValueError:  # its rows differ in length
        array = np.array("")
    if name == "seabed" and not array.size:
        return
    fits = array.ndim == axes and array.size and (axes < 2 or array.shape[1] == 2)
    if not (fits and array.dtype.kind in "iuf" and np.isfinite(array).all() and array.min() >= 0):
        shape = ("a number", "a list of numbers", "a list of pairs of numbers")[axes]
        raise UsageError(f"{name} must be {shape}, and nothing negative.")


def _fortran_list(values: Sequence[float]) -> str:
    return " ".join(map(str, values)) + " /"


def _counted_list(values: Sequence[float]) -> tuple[int, str]:
    """The two lines in which BELLHOP takes a set of values: their number, and the values."""
    return len(set(values)), _fortran_list(sorted(set(values)))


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
    """Run BELLHOP on an `.env` file, and return its arrivals file. Errors name `origin`."""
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
