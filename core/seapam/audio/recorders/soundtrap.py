"""Ocean Instruments' SoundTrap: the start time and the dropouts in its log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from seapam.audio.recorders.names import soundtrap_serial
from seapam.audio.recorders.times import time_in
from seapam.base.paths import refuse_special
from seapam.spec.reader import Clock, Description, Header, Metadata, Segment, unusable

_SOURCE = "SoundTrap log"
_MONTH_FIRST = re.compile(
    r"(?P<m>\d\d?)/(?P<d>\d\d?)/(?P<Y>\d{4}) (?P<I>\d\d?):(?P<M>\d\d):(?P<S>\d\d) (?P<p>[AP]M)"
)
_GAP = re.compile(
    r"SAMPLING GAP (?P<lost_us>\d{1,13}) ?US AT SAMPLE (?P<sample>\d{1,13})"
    r"(?: \((?P<clock_s>\d{1,9}(?:[.,]\d+)?) ?S\))?"
)
_ZEROS = re.compile(r"ADDED (\d{1,13}) ZEROS")
_NUMBER = re.compile(r"(-?\d{1,13})(?: ?US)?")

# With no dropout, three real logs total -16, +13 and +23 millionths of their lengths.
_JITTER_S, _JITTER_PER_S = 0.02, 50e-6
_LEAST_STEP_S = 0.001


@dataclass(frozen=True)
class Log:
    """The part of a log that concerns the audio, not the click snippets. Text is in upper case."""

    rate_hz: int  # as recorded; 0 if it is not given
    facts: dict[str, str]  # such as SAMPLINGSTARTTIMEUTC
    messages: list[str]  # the Info lines, in order
    gain: str  # HIGH or LOW; empty if it is not given


def read_log(recording: Path) -> Log | None:
    """Read the log beside a recording. None if there is none; ValueError if it is unusable."""
    for suffix in (".log.xml", ".LOG.XML"):
        path = recording.with_suffix(suffix)
        try:
            refuse_special(path)
            text = path.read_bytes()
            # The recorder pads its records with zero bytes, and not every offloader drops them.
            root = ElementTree.fromstring(text.replace(b"\0", b""))
        except FileNotFoundError:
            continue
        except OSError as error:
            raise ValueError(f"it cannot be read ({error.strerror})") from error
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(f"it is not valid XML ({error})") from error
        return _audio_part(root) if root.tag.upper() == "ST" else None
    return None


def _audio_part(root: ElementTree.Element) -> Log:
    """Pick the WAV stream's settings and events out of a log that may list other streams too."""
    streams: dict[str, dict[str, str]] = {}  # the settings of each file that is written, by ID
    events: dict[str, list[tuple[str, str]]] = {}
    for element in root:
        kind = element.tag.upper()
        if kind == "CFG" and "FTYPE" in element.attrib:
            settings = {child.tag.upper(): (child.text or "").strip().upper() for child in element}
            if "SUFFIX" in settings:
                streams[element.get("ID", "")] = settings
        elif kind == "PROC_EVENT":
            for child in element:
                if child.tag.upper() == "WAVFILEHANDLER":
                    pairs = [(key.upper(), text.strip().upper()) for key, text in child.items()]
                    events.setdefault(element.get("ID", ""), []).extend(pairs)

    audio = next((key for key, stream in streams.items() if stream["SUFFIX"] == "WAV"), None)
    # Some offloaders file the audio's events under an ID that belongs to no stream.
    groups = [audio] if audio in events else [key for key in events if key not in streams]
    if len(groups) != 1:
        raise ValueError("it has no events that are clearly the audio's")
    pairs = events[groups[0] or ""]
    rate = streams[audio].get("FS", "") if audio is not None else ""
    messages = [text for key, text in pairs if key == "INFO"]
    return Log(int(rate) if rate.isdecimal() else 0, dict(pairs), messages, _gain(root))


def _gain(root: ElementTree.Element) -> str:
    for element in root.iter():
        settings = {key.upper(): text for key, text in element.items()}
        if element.tag.upper() == "AUDIO" and "GAIN" in settings:
            return settings["GAIN"].strip().upper()
    return ""


class _Dropout(NamedTuple):
    """Time during which the recorder lost samples, and how much of it was filled with zeros."""

    at_s: float  # in the file, so after any zeros that earlier dropouts were filled with
    lost_s: float
    filled_s: float = 0


def describe_soundtrap(file: Metadata) -> Description | None:
    """A SoundTrap file's serial number, clock and gain, from its name and its log."""
    serial = soundtrap_serial(file.path.stem)
    recorder = f"SoundTrap {serial}".strip()
    log = None
    try:
        log = read_log(file.path)
        if not log and not serial:
            return None
        clock, notes = _timing(log, file.header) if log else (None, ())
    except ValueError as error:
        clock, notes = None, (unusable(_SOURCE, error),)
    gain = log.gain.lower() if log else ""
    return Description(recorder, clock, notes, may_open_with_tones=True, gain=gain)


def _timing(log: Log, header: Header) -> tuple[Clock, tuple[str, ...]]:
    """The clock that a log gives, and notes on its dropouts and on any mismatch with the file."""
    dropouts = _dropouts(log)
    listed_s = sum(dropout.lost_s for dropout in dropouts)
    filled_s = sum(dropout.filled_s for dropout in dropouts)
    total_s = _number(log, "CUMULATIVESAMPLINGGAP") / 1e6
    jitter_s = _JITTER_S + _JITTER_PER_S * header.duration_s
    unplaced_s = round(total_s - listed_s, 6) if total_s - listed_s > jitter_s else 0

    notes = []
    if dropouts:
        count = "1 dropout" if len(dropouts) == 1 else f"{len(dropouts)} dropouts"
        filling = f", of which {filled_s:.3f} s is filled with zeros" if filled_s else ""
        notes.append(f"the {_SOURCE} places {count} of {listed_s:.3f} s in all{filling}")
    if unplaced_s:
        notes.append(
            f"the {_SOURCE} has {unplaced_s:.3f} s of dropouts that it does not place,"
            " so sounds may be up to that much later than their times"
        )
    if listed_s - filled_s - total_s > jitter_s and "CUMULATIVESAMPLINGGAP" in log.facts:
        notes.append(f"the {_SOURCE} gives a smaller total for its dropouts, {total_s:.3f} s")
    logged_s = _number(log, "SAMPLECOUNT") / log.rate_hz if log.rate_hz else 0
    is_length = logged_s > filled_s + _LEAST_STEP_S  # PAMGuard counts only the zeros that it adds
    if is_length and not header.damage and abs(logged_s - header.duration_s) > 1 + filled_s:
        notes.append(
            f"the {_SOURCE} describes {logged_s:.1f} s but the file holds"
            f" {header.duration_s:.1f} s; if its start was edited, its times are wrong"
        )
    return Clock(_SOURCE, tuple(_segments(_start(log), dropouts)), unplaced_s), tuple(notes)


def _start(log: Log) -> datetime:
    """When sampling started, to a fraction of a second."""
    # PAMGuard's extractor writes this in the computer's zone, which it names. A name such as BST
    # or IST means several zones, and is refused.
    time = time_in(log.facts.get("SAMPLINGSTARTTIMEUTC", ""), _MONTH_FIRST)
    fraction = timedelta(microseconds=_number(log, "SAMPLINGSTARTTIMESUBS"))
    if abs(fraction) > timedelta(seconds=2):
        raise ValueError(f"its fraction of a second is {fraction.total_seconds()} s")
    return time.replace(tzinfo=time.tzinfo or UTC) + fraction


def _number(log: Log, key: str) -> int:
    """The log's integer for `key`, or 0 if it has none. Raises ValueError if it is no number."""
    match = _NUMBER.fullmatch(log.facts.get(key) or "0")
    if not match:
        raise ValueError(f"its {key} is not a number")
    return int(match[1])


def _dropouts(log: Log) -> list[_Dropout]:
    """The dropouts that a log lists. It counts samples at its own rate, whatever the file's.

    The maker's offloader gives each dropout's sample. PAMGuard's extractor counts there only the
    zeros that it has added, so its dropouts are placed by the time on the clock at their ends.
    """
    dropouts: list[_Dropout] = []
    zeros_added, all_lost_s = 0, 0.0
    for message in log.messages:
        if gap := _GAP.search(message):
            if not log.rate_hz:
                raise ValueError("it has dropouts, but not the sample rate that would place them")
            lost_s, at_s = int(gap["lost_us"]) / 1e6, int(gap["sample"]) / log.rate_hz
            all_lost_s += lost_s
            if int(gap["sample"]) == zeros_added and gap["clock_s"]:
                recorded_s = float(gap["clock_s"].replace(",", ".")) - all_lost_s
                at_s = round(max(0, recorded_s) + zeros_added / log.rate_hz, 6)
            dropouts.append(_Dropout(at_s, lost_s))
        elif dropouts and (zeros := _ZEROS.search(message)):
            zeros_added += int(zeros[1])
            dropouts[-1] = dropouts[-1]._replace(filled_s=int(zeros[1]) / log.rate_hz)
    return dropouts


def _segments(start: datetime, dropouts: list[_Dropout]) -> Iterator[Segment]:
    """Clock segments: a new one starts wherever unfilled dropouts have added up to a step."""
    times = {0.0: start}
    late_s = shown_s = 0.0
    for at_s, lost_s, filled_s in sorted(dropouts):
        late_s += lost_s - filled_s
        if abs(late_s - shown_s) >= _LEAST_STEP_S:
            times[at_s + filled_s] = start + timedelta(0, at_s + filled_s + late_s)
            shown_s = late_s
    return map(Segment._make, sorted(times.items()))
