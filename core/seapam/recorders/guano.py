"""GUANO, the `key: value` lines that AudioMoths, Song Meters and others put in a WAV."""

from seapam.audio.containers.metadata import text_of
from seapam.audio.reader import Description, Metadata
from seapam.recorders.times import dated, time_in


def describe(file: Metadata) -> Description | None:
    if b"guan" not in file.chunks:
        return None
    lines = (line.partition(":") for line in text_of(file.chunks[b"guan"]).split("\n"))
    fields = {key.strip(): value.strip() for key, _, value in lines}
    recorder = f"{fields.get('Model') or fields.get('Make', '')} {fields.get('Serial', '')}".strip()
    return dated(recorder, "GUANO metadata", lambda: time_in(fields.get("Timestamp", "")))
