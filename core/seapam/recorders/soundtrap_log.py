"""The `.log.xml` that is written beside a SoundTrap's recording when it is offloaded."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from seapam.special_files import refuse_special


@dataclass(frozen=True)
class Log:
    """What concerns the audio, and not the click snippets. Text is in upper case."""

    rate_hz: int  # as recorded; 0 if it is not given
    facts: dict[str, str]  # such as SAMPLINGSTARTTIMEUTC
    messages: list[str]  # the Info lines, in order
    gain: str  # HIGH or LOW; empty if it is not given


def read_log(recording: Path) -> Log | None:
    """None if the recording has no SoundTrap log; ValueError if it has one that is of no use."""
    for suffix in (".log.xml", ".LOG.XML"):
        try:
            refuse_special(recording.with_suffix(suffix))
            text = recording.with_suffix(suffix).read_bytes()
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
