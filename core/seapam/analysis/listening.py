"""One study's pass over the audio, which skips what an earlier pass has finished."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import lru_cache

from seapam.analysis.crews import Crew, Start
from seapam.analysis.memo import Memo
from seapam.analysis.planning import Recording
from seapam.analysis.stretches import Findings, Listener, Stretch
from seapam.analysis.workers import ahead
from seapam.progress import Progress, Step
from seapam.results.tables import LOST


def listen_to(
    recordings: Sequence[Recording],
    listener: Listener,
    crew: Crew,
    stage: str,
    progress: Progress,
    memo: Memo | None = None,
    settings: object = (),
) -> Generator[tuple[Stretch, Findings]]:
    """Findings in order of file and time, at least one for every recording.

    `memo` spares what it holds under `settings`, which must name all that findings depend on.
    """

    @lru_cache(maxsize=crew.backlog + 1)
    def known_as(recording: Recording) -> str:
        """Another input changes a file's name, and another mount its path."""
        assert memo
        state = recording.identity[1:]
        return memo.alias([(recording.name, *state), (str(recording.path), *state)])

    def key(stretch: Stretch) -> object:
        recording, start_s, stop_s = stretch
        tones = recording.header and recording.header.may_open_with_tones  # a log may come later
        return settings, known_as(recording), tones, start_s, stop_s

    def jobs(start: Start) -> Iterator[tuple[Stretch, Findings | Callable[[], Findings]]]:
        for recording in recordings:
            if excuse := listener.excuse(recording):
                whole = Stretch(recording, 0, recording.duration_s)
                yield whole, listener.nothing(whole, *excuse)
                continue
            for start_s, stop_s in recording.stretches(sum(listener.detector.context_s)):
                stretch = Stretch(recording, start_s, min(stop_s, recording.duration_s))
                stored = memo.get(key(stretch)) if memo else None
                yield stretch, Findings.from_json(stored) if stored else start(stretch)

    done_s, total_s = 0.0, sum(recording.duration_s for recording in recordings)
    progress(Step(stage, 0, total_s, is_audio=True))
    with crew.working(listener) as start:
        for stretch, findings in ahead(jobs(start), crew.backlog):
            if not isinstance(findings, Findings):
                findings = findings()
                # A failure may be a loose cable, so it is tried again next time.
                if memo and all(row.status not in LOST for row in findings.effort):
                    memo.put(key(stretch), findings)
            done_s += stretch.stop_s - stretch.start_s
            progress(Step(stage, done_s, total_s, is_audio=True))
            yield stretch, findings
