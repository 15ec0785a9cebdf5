"""The pass over the audio, which skips what an earlier pass has finished."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from seapam.analysis.crews import Crew, Start
from seapam.analysis.memo import Memo
from seapam.analysis.party import Party
from seapam.analysis.planning import Recording
from seapam.analysis.stretches import Findings, Stretch
from seapam.analysis.workers import ahead
from seapam.audio.taps import Order
from seapam.progress import Progress, Step
from seapam.results.tables import LOST
from seapam.storage import digest

_Job = tuple[list[tuple[Stretch, Findings | None]], Callable[[], list[Findings]]]
"""A visit's stretches with what is known of them, and a wait for the rest."""


@dataclass(frozen=True)
class Keeping:
    """Where findings are kept, and for each listener all else that they depend on."""

    memo: Memo
    settings: Sequence[object]


def listen_to(
    recordings: Sequence[Recording],
    party: Party,
    crew: Crew,
    stage: str,
    progress: Progress,
    keeping: Keeping | None = None,
    measuring: Callable[[Stretch], Order | None] = lambda stretch: None,
) -> Generator[tuple[Stretch, Findings]]:
    """Each listener's findings in order of file and time, at least one for every recording."""

    @lru_cache(maxsize=crew.backlog + 1)
    def known_as(recording: Recording) -> str:
        """Another input changes a file's name, and another mount its path."""
        assert keeping
        state = recording.identity[1:]
        return keeping.memo.alias([(recording.name, *state), (str(recording.path), *state)])

    def key(stretch: Stretch) -> object:
        assert keeping
        recording, start_s, stop_s, listener, order = stretch
        tones = recording.header and recording.header.may_open_with_tones  # a log may come later
        return settings[listener], known_as(recording), tones, start_s, stop_s, repr(order)

    def known(stretch: Stretch) -> Findings | None:
        excuse = party.listeners[stretch.listener].excuse(stretch.recording)
        if excuse and not stretch.measuring:
            return party.nothing(stretch, *excuse)
        stored = keeping and keeping.memo.get(key(stretch))
        return Findings.from_json(stored) if stored else None

    def jobs(start: Start) -> Iterator[_Job]:
        for recording in recordings:
            if excuse := party.excuse(recording):
                wholes = (Stretch(recording, 0, recording.duration_s, i) for i in range(listeners))
                yield [(whole, party.nothing(whole, *excuse)) for whole in wholes], list
                continue
            for visit in party.visits(recording):
                ordered = (stretch._replace(measuring=measuring(stretch)) for stretch in visit)
                parts = [(stretch, known(stretch)) for stretch in ordered]
                new = [stretch for stretch, findings in parts if findings is None]
                yield parts, start(new) if new else list

    listeners = len(party.listeners)
    settings = [digest(own) for own in keeping.settings] if keeping else []
    done_s, total_s = 0.0, sum(recording.duration_s for recording in recordings)
    progress(Step(stage, 0, total_s, is_audio=True))
    with crew.working(party) as start:
        for parts, wait in ahead(jobs(start), crew.backlog):
            new = iter(wait())
            for stretch, findings in parts:
                if findings is None:
                    findings = next(new)
                    # A failure may be a loose cable, so it is tried again next time.
                    if keeping and all(row.status not in LOST for row in findings.effort):
                        keeping.memo.put(key(stretch), findings)
                if stretch.listener == 0:
                    done_s += stretch.stop_s - stretch.start_s
                    progress(Step(stage, done_s, total_s, is_audio=True))
                yield stretch, findings
