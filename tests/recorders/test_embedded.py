"""Times that recorders write inside their files."""

import pickle
import struct
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies as st

import seapam
from seapam.tools.recordings import open_recording

MOTH = "AudioMoth 24F3190361DA539A"
NOON = datetime(2023, 4, 3, 12, tzinfo=UTC)
TIMES = st.datetimes(datetime(2000, 1, 1), datetime(2049, 12, 1)).map(
    lambda time: time.replace(microsecond=0)
)
QUARTER_HOURS = st.integers(-48, 56)


def start(header):
    return header.clock.segments[0].time.isoformat()


def moth(time="12:00:00 03/04/2023 (UTC)"):
    return {"ICMT": f"Recorded at {time} by {MOTH} at low gain."}


def guan(timestamp):
    return f"GUANO|Version: 1.0\r\nModel: SM4M\nSerial: S4A0912\nTimestamp: {timestamp}\n".encode()


def bext(date, time, samples=0):
    fields = bytes(256), b"Logger".ljust(64, b"\0"), date.ljust(10, b"\0"), time.ljust(8, b"\0")
    return b"".join(fields) + samples.to_bytes(8, "little") + bytes(256)


def harp(rows, version=1, channels=1, rate_hz=1000):
    """From (seconds after noon, seconds of audio)."""
    extra = bytes(4 * channels if version in (2, ord("2")) else 0)
    chunk = struct.pack("<B10x4s21xH18x", version, b"DL07", len(rows)) + extra
    for after_s, length_s in rows:
        time = NOON + timedelta(0, after_s)
        fields = time.year - 2000, *time.timetuple()[1:6], time.microsecond // 1000
        size = 2 * channels * rate_hz * length_s
        chunk += struct.pack("<6BH4I8x", *fields, 0, size, 0, rate_hz) + extra
    return chunk


def after_noon(header):
    return [(at_s, (time - NOON).total_seconds()) for at_s, time in header.clock.segments]


@given(TIMES, QUARTER_HOURS)
def test_an_audiomoth_comment_is_day_first_with_its_offset(wav, time, quarters):
    hours, minutes = divmod(abs(quarters) * 15, 60)
    offset = f"{'-' if quarters < 0 else '+'}{hours}" + (f":{minutes}" if minutes else "")
    header = wav(info=moth(f"{time:%H:%M:%S %d/%m/%Y} (UTC{offset if quarters else ''})"))
    assert (
        start(header) == time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))).isoformat()
    )
    assert (header.recorder, header.notes, header.may_open_with_tones) == (MOTH, (), False)


def test_an_audiomoth_with_a_deployment_id_is_named_by_the_artist_tag(wav):
    comment = "Recorded at 12:00:00.250 03/04/2023 (UTC) during deployment 0A1B2C3D4E5F6071 at"
    header = wav(info={"ICMT": comment, "IART": MOTH})
    assert (header.recorder, start(header)) == (MOTH, "2023-04-03T12:00:00.250000+00:00")


@pytest.mark.parametrize(
    ("wording", "gain"),
    [
        ("at medium-high gain while battery was 4.0V", "medium-high"),
        ("at low gain setting while battery state was 4.2V", "low"),
        ("at gain setting 2 while battery state was 4.2V", "medium"),
    ],
)
def test_an_audiomoths_gain_is_read_in_each_firmwares_wording(wording, gain, wav):
    comment = f"Recorded at 12:00:00 03/04/2023 (UTC) by {MOTH} {wording}."
    assert wav(info={"ICMT": comment}).gain == gain


@pytest.mark.parametrize(
    ("timestamp", "time"),
    [
        ("2023-04-03T12:00:00Z", "2023-04-03T12:00:00+00:00"),
        ("2023-04-03 12:00:00-4:00", "2023-04-03T12:00:00-04:00"),
        ("2023-04-03T12:00:00.1234567", "2023-04-03T12:00:00.123456"),
    ],
)
def test_guano_is_read_before_or_after_the_audio(timestamp, time, wav):
    for header in wav(guan=guan(timestamp)), wav(after={"odd": b"x", "guan": guan(timestamp)}):
        assert (header.recorder, start(header), header.duration_s) == ("SM4M S4A0912", time, 1)


def test_only_an_iclistens_date_tag_is_a_start_time(wav):
    date = {"ICRD": "2023-04-03T12:00:00-08"}
    header = wav(info={**date, "IART": "icListen HF #1703"})
    assert (header.recorder, start(header)) == ("icListen 1703", "2023-04-03T12:00:00-08:00")
    assert wav("SBW1703_20230403_200000.wav").recorder == "icListen 1703"
    assert wav(info={**date, "IART": "An editor"}).clock is None


@pytest.mark.parametrize(
    ("chunk", "time", "notes"),
    [
        (bext(b"2023-04-03", b"12:00:00"), "2023-04-03T12:00:00", 0),
        (bext(b"2023:04:03", b"12-00-00", 43_200_250), "2023-04-03T12:00:00.250000", 0),
        (bext(b"2023-04-03", b"00:00:00", 86_399_500), "2023-04-02T23:59:59.500000", 0),
        (bext(b"2023-04-03", b"12:00:00", 3_600_000), "2023-04-03T12:00:00", 1),
    ],
    ids=["plain", "refined", "midnight", "time-code"],
)
def test_bwf_has_no_zone_and_its_sample_count_only_refines_it(chunk, time, notes, wav):
    header = wav(bext=chunk)
    assert (header.recorder, start(header), len(header.notes)) == ("Logger", time, notes)


@pytest.mark.parametrize("version", [0, 1, 2, ord("1"), ord("2")])
@pytest.mark.parametrize("channels", [1, 4])
def test_harp_segments_are_timed_separately_unless_they_follow_on(version, channels, wav):
    rows = [(0.5, 2), (2.5, 3), (5.501, 1), (60, 0), (100, 2), (102.25, 1)]
    header = wav(harp=harp(rows, version, channels), seconds=9, channels=channels)
    assert after_noon(header) == [(0, 0.5), (6, 100), (8, 102.25)]
    assert (header.recorder, header.notes) == ("HARP DL07", ())


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 75_000]), st.integers(1, 3)), min_size=1))
def test_merging_never_moves_a_harp_segment_by_more_than_a_millisecond(wav, steps):
    rows, positions, time_ms = [], [0], 0
    for gap_ms, length_s in steps:
        rows.append(((time_ms + gap_ms) / 1000, length_s))
        positions.append(positions[-1] + length_s)
        time_ms += gap_ms + 1000 * length_s
    segments = after_noon(wav(harp=harp(rows), seconds=positions[-1]))
    for position, (true_s, _) in zip(positions, rows, strict=False):
        at_s, time_s = max(segment for segment in segments if segment[0] <= position)
        assert time_s + position - at_s == pytest.approx(true_s, abs=0.0011)


def test_harp_segments_keep_their_place_in_a_resampled_copy(wav):
    header = wav(harp=harp([(0, 2), (100, 3)], rate_hz=8000), seconds=5)
    assert (after_noon(header), header.notes) == ([(0, 0), (2, 100)], ())


def test_a_harp_table_that_does_not_fit_the_audio_is_noted(wav):
    header = wav(harp=harp([(0, 2), (100, 3), (50, 4)]), seconds=4)
    assert after_noon(header) == [(0, 0), (2, 100)]
    assert ["lists 9.0 s" in header.notes[0], "backwards" in header.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("metadata", "recorder", "cause"),
    [
        ({"info": moth("12:00:00 03/13/2023 (UTC)")}, MOTH, "month"),
        ({"info": moth("12:00:00 03/04/2023 (UTC+99)")}, MOTH, "offset"),
        ({"info": moth("00:00:07 01/01/1970 (UTC)")}, MOTH, "never set"),
        ({"guan": guan("2023-04-03")}, "SM4M S4A0912", "not a date and time"),
        ({"guan": guan("2165-04-03T12:00:00")}, "SM4M S4A0912", "2165"),
        ({"guan": b""}, "", "empty"),
        ({"info": {"IART": "icListen HF #1703"}}, "icListen 1703", "empty"),
        ({"bext": bext(b"", b"")}, "Logger", "empty"),
        ({"bext": bext(b"0000-00-00", b"00:00:00")}, "Logger", "0000-00-00"),
        ({"harp": harp([])}, "HARP DL07", "no segments"),
        ({"harp": harp([(0, 1)])[:-4]}, "HARP DL07", "incomplete"),
        ({"harp": harp([(0, 1)]).replace(b"\x17\4\3", b"\x17\0\3")}, "HARP DL07", "month"),
    ],
)
def test_broken_metadata_gives_a_note_and_no_clock(metadata, recorder, cause, wav):
    header = wav(**metadata)
    assert (header.clock, header.recorder, header.duration_s) == (None, recorder, 1)
    assert cause in header.notes[0]


@given(st.data())
def test_no_damage_to_metadata_defeats_a_reader(wav, data):
    whole = {
        "guan": guan("2023-04-03T12:00:00+01:00"),
        "harp": harp([(0, 1), (9, 1)]),
        "bext": bext(b"2023-04-03", b"12:00:00", 5),
    }
    chunks = {}
    for name, chunk in whole.items():
        at = data.draw(st.integers(320 * (name == "bext"), min(len(chunk), 346)))
        noise = data.draw(st.binary(max_size=6))
        chunks[name] = chunk[:at] + noise + chunk[at + len(noise) :]
    header = wav(after=chunks, seconds=2)
    assert header.duration_s == 2
    assert not any("reader failed" in note for note in header.notes)


@pytest.mark.parametrize(
    ("other", "disagrees"),
    [
        ({"guan": guan("2023-04-03T14:00:01+02:00")}, False),
        ({"guan": guan("2023-04-03T12:00:00+02:00")}, True),
        ({"bext": bext(b"2023-04-03", b"17:30:00")}, False),
        ({"bext": bext(b"2023-04-03", b"12:07:00")}, True),
        ({"bext": bext(b"2023-04-09", b"12:00:00")}, True),
    ],
)
def test_a_recorders_own_word_wins_and_only_real_disagreement_is_noted(other, disagrees, wav):
    header = wav(info=moth(), **other)
    assert (header.recorder, header.clock.source) == (MOTH, "AudioMoth comment")
    assert len(header.notes) == disagrees


def test_a_time_with_a_zone_beats_one_without_and_a_broken_one(wav):
    guano = guan("2023-04-03T12:00:00Z")
    zoneless = {"IART": "icListen HF #1703", "ICRD": "2023-04-03T04:00:00"}
    for info, recorder in (zoneless, "icListen 1703"), (moth("noon (UTC)"), MOTH):
        header = wav(info=info, guan=guano)
        assert (header.recorder, header.clock.source) == (recorder, "GUANO metadata")


def test_a_flac_conversion_keeps_the_time_in_a_tag_or_a_kept_chunk(tmp_path, header_of):
    path = tmp_path / "a.flac"
    with soundfile.SoundFile(path, "w", 8000, 1) as file:
        file.comment = moth()["ICMT"]
        file.write(np.zeros(8000))
    assert after_noon(header_of(path)) == [(0, 0)]

    soundfile.write(path, np.zeros(8000), 8000)
    text, data = guan("2023-04-03T12:00:09Z"), path.read_bytes()
    block = b"riffguan" + len(text).to_bytes(4, "little") + text
    path.write_bytes(data[:42] + b"\2" + len(block).to_bytes(3) + block + data[42:])
    assert after_noon(header_of(path)) == [(0, 9)]


def test_a_header_can_be_sent_to_a_worker_and_compared(wav, readers):
    header = wav(info=moth(), guan=guan("2023-04-03T13:00:00Z"))
    assert {pickle.loads(pickle.dumps(header))} == {header}
    assert pickle.loads(pickle.dumps(readers)) == readers


STRANGER = """
from datetime import UTC, datetime
from seapam import Clock, Description, Reader, hookimpl

def describe(file):
    if b"buoy" in file.chunks:
        time = datetime.fromtimestamp(int(file.chunks[b"buoy"]), UTC)
        return Description("Buoy", Clock.starting(time, "buoy chunk"))

@hookimpl
def seapam_readers():
    return [Reader("buoy", describe=describe)]
"""


def test_a_stranger_adds_a_recorder_whose_bugs_cost_only_a_note(install_plugin, pam, save):
    install_plugin("buoy", STRANGER)
    listed = pam("list-plugins").out
    assert all(name in listed for name in ("buoy", "soundtrap", "audiomoth", "harp", "guano"))
    path = save("a.wav", np.full(8000, 0.5), 8000)
    plain, headers = path.read_bytes(), []
    for content in b"1000000000", b"not a time":
        path.write_bytes(plain + b"buoy\x0a\0\0\0" + content)
        audio = open_recording(path, seapam.load_plugins().readers)
        assert audio.read(10, 12).tolist() == [[0.5], [0.5]]
        audio.close()
        headers.append(audio.header)
    assert (headers[0].recorder, start(headers[0])) == ("Buoy", "2001-09-09T01:46:40+00:00")
    assert "the buoy reader failed" in headers[1].notes[0]
