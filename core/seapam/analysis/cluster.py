"""Analysing the stretches on a Dask cluster, whose workers read the audio for themselves."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from seapam.analysis.crews import OpenFiles, Start
from seapam.analysis.party import Party, Visit
from seapam.analysis.stretches import Findings
from seapam.audio.reader import Reader
from seapam.errors import PamError, UsageError
from seapam.plugins.registry import load_plugins
from seapam.progress import Progress, Step
from seapam.results.tables import FAILED

_CONNECT_S = 15
_WAITING = "Waiting for the cluster's workers"


@contextmanager
def connect(address: str, software: dict[str, str], progress: Progress) -> Iterator["Cluster"]:
    """Waits for a first worker, which a batch queue may hold back for hours."""
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            'A scheduler needs Dask. Install pam\'s dask extra, or "dask[distributed]".'
        ) from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PamError(
            f"No Dask scheduler answers at {address}: {error}. Give its address as tcp://HOST:PORT."
        ) from error
    with client:
        if not client.nthreads():
            progress(Step(_WAITING, 0, 1))
            client.wait_for_workers(1)
            progress(Step(_WAITING, 1, 1))
        yield Cluster(client, software)


@dataclass(frozen=True)
class Cluster:
    client: Any
    software: dict[str, str]
    backlog: int = 4096  # workers join at any time, so this is not tied to their number

    @contextmanager
    def working(self, party: Party) -> Iterator[Start]:
        # A task's result, unlike scattered data, is made again if its worker dies.
        parcel = self.client.submit(bytes, pickle.dumps(party))

        def start(visit: Visit) -> Callable[[], list[Findings]]:
            job = partial(_analyse, self.software, visit)
            future = self.client.submit(job, parcel, pure=False)
            return partial(_outcome, future, party, visit)

        yield start


def _outcome(future: Any, party: Party, visit: Visit) -> list[Findings]:
    from distributed import KilledWorker

    try:
        findings: list[Findings] = future.result()
    except KilledWorker:
        cause = "each worker that tried to analyse it died"
        return [party.nothing(stretch, FAILED, cause) for stretch in visit]
    except PamError:
        raise
    except Exception as error:
        raise PamError(
            f"The cluster failed: {error!r}. Check that the scheduler is running and that its"
            " workers have pam and its plugins, then run the command again to carry on."
        ) from error
    return findings


def _analyse(software: dict[str, str], visit: Visit, parcel: bytes) -> list[Findings]:
    installed, readers = _installation()
    for name, version in software.items():
        if name != "python" and installed.get(name) != version:
            raise PamError(
                f"A worker has {name} {installed.get(name, 'missing')}, and this computer has"
                f" {version}. Give them the same versions, so that results are not mixed."
            )
    if not (folder := visit[0].recording.path.parent).exists():
        raise PamError(
            f"A worker cannot see {folder}. The recordings must be at the"
            " same path on every machine."
        )
    with closing(OpenFiles(readers)) as files:
        return _unpacked(parcel).analyse(visit, files.get)


@cache
def _installation() -> tuple[dict[str, str], list[Reader]]:
    registry = load_plugins()
    return registry.software(), registry.readers


@lru_cache(maxsize=4)
def _unpacked(parcel: bytes) -> Party:
    party: Party = pickle.loads(parcel)
    return party
