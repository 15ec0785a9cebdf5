"""Changes to users' training audio. The host's add engines and shrimp, which are classes."""

from numpy.random import Generator

from seapam import Scene
from seapam_blacksea.simulation.ambience import weather
from seapam_blacksea.simulation.shaping import coloured, uneven_db


def recolour(rng: Generator, scene: Scene) -> None:
    """As another hydrophone would have heard it."""
    colour_db = uneven_db(rng, rng.uniform(1, 4), 4)
    scene.samples = coloured(scene.samples, colour_db, scene.rate_hz) * scene.samples.std()


def add_wind(rng: Generator, scene: Scene) -> None:
    """Simulated weather, well under the recording's own noise."""
    scene.add_noise(weather(rng, len(scene.samples), scene.rate_hz), rng.uniform(-20, -5))
