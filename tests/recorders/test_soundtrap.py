"""A SoundTrap's log gives the start, and moves or doubts the times after a dropout."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

START = datetime(2023, 9, 14, 4, 15, 1, tzinfo=UTC)
STEM = "5783.230914061502"


def log(*messages, start="2023-09-14T04:15:01", group=2, **facts):
    """Of audio recorded at 48 kHz, after the events of a stream of click snippets."""
    clicks = [
        ("SamplingStartTimeUTC", "2023-09-14T04:15:09"),
        ("CumulativeSamplingGap", "9000000 us"),
    ]
    audio = [
        *(("Info", text) for text in messages),
        ("SamplingStartTimeUTC", start),
        *facts.items(),
    ]
    events = [(7, *pair) for pair in clicks] + [(group, *pair) for pair in audio]
    return (
        '<ST><CFG ID="1"><FS>288000</FS></CFG>'
        '<CFG ID="7" FTYPE="wav"><FS>288000</FS><SUFFIX> dwv </SUFFIX></CFG>'
        '<CFG ID="2" FTYPE="wav"><FS> 48000 </FS><SUFFIX> wav </SUFFIX></CFG>'
        + "".join(
            f'<PROC_EVENT ID="{n}"><WavFileHandler {key}="{text}"/></PROC_EVENT>'
            for n, key, text in events
        )
        + "</ST>"
    )


@pytest.fixture
def beside(save, header_of):
    """The header of a copy at 1 kHz with this log."""

    def read(text, suffix=".flac", log_suffix=".log.xml", seconds=60):
        path = save(STEM + suffix, np.zeros(seconds * 1000), 1000)
        if text is not None:
            path.with_suffix(log_suffix).write_text(text)
        return header_of(path)

    return read


def offsets(header):
    return [(at_s, (time - START).total_seconds()) for at_s, time in header.clock.segments]


@pytest.mark.parametrize(
    "start",
    [
        "2023-09-14T04:15:01",
        "2023-09-14 04:15:01 GMT",
        "9/14/2023 4:15:01 AM",
        "09/14/2023 04:15:01 AM",
        "2023-09-14 16:15:01 GMT+12:00",
    ],
)
def test_the_audios_start_is_read_in_each_spelling(start, beside):
    header = beside(log(start=start))
    assert (offsets(header), header.clock.uncertainty_s, header.notes) == ([(0, 0)], 0, ())
    assert (header.recorder, header.may_open_with_tones) == ("SoundTrap 5783", True)


@pytest.mark.parametrize(
    ("written", "hour"), [("12:15:01 AM", 0), ("12:15:01 PM", 12), ("1:15:01 PM", 13)]
)
def test_a_twelve_hour_time_is_month_first(written, hour, beside):
    time = beside(log(start=f"3/4/2023 {written}")).clock.segments[0].time
    assert time == datetime(2023, 3, 4, hour, 15, 1, tzinfo=UTC)


def test_an_upper_case_log_with_zero_bytes_may_file_its_events_under_no_stream(beside):
    text = log(group=0, SamplingStartTimeSubS="250000 us").upper().replace("<CFG", "\0<CFG")
    assert offsets(beside(text, ".WAV", ".LOG.XML")) == [(0, 0.25)]


def test_without_a_log_the_name_gives_the_recorder(beside):
    header = beside(None)
    assert (header.recorder, header.clock, header.notes) == ("SoundTrap 5783", None, ())
    assert header.may_open_with_tones


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid XML"),
        (log()[:-20], "not valid XML"),
        ('<?xml version="1.0" encoding="none"?><ST/>', "not valid XML"),
        ("<ST/>", "no events"),
        (log(group=7), "no events"),
        (log(start="2023-13-14T04:15:01"), "month"),
        (log(start="14/09/2023 04:15:01"), "not a date"),
        (log(start="2023-09-14 05:15:01 BST"), "BST"),
        (log(start="1970-01-01T00:00:09"), "never set"),
        (log(SamplingStartTimeSubS="4294967295 us"), "fraction"),
        (log(CumulativeSamplingGap="lots"), "not a number"),
        (log("Sampling Gap 5 us at sample 9").replace(" 48000 ", ""), "sample rate"),
    ],
    ids=lambda value: value[:15],
)
def test_a_broken_log_gives_a_note_and_no_clock(text, cause, beside):
    header = beside(text)
    assert (header.clock, header.recorder, header.duration_s) == (None, "SoundTrap 5783", 60)
    assert cause in header.notes[0]


def test_a_placed_dropout_moves_later_times_in_a_copy_at_any_rate(beside):
    messages = [
        "Sampling Gap 2500000 us at sample 480000 (12.5 s), chunk 80",
        "sampling gap 500000 us at sample 1440000",
    ]
    header = beside(log(*messages, CumulativeSamplingGap="3001200 us"))
    assert offsets(header) == [(0, 0), (10, 12.5), (30, 33)]
    assert header.clock.uncertainty_s == 0
    assert header.notes == ("the SoundTrap log places 2 dropouts of 3.000 s in all",)


def test_pamguards_extractor_places_a_dropout_by_the_clock_time_at_its_end(beside):
    messages = [
        "Sampling Gap 5000000 us at sample 0 (13.000000 s), chunk 0",
        "Sampling Gap 2000000 us at sample 0 (27,000000 s), chunk 0",
    ]
    header = beside(log(*messages, CumulativeSamplingGap="7000000 us", SampleCount=0).upper())
    assert (offsets(header), header.clock.uncertainty_s) == ([(0, 0), (8, 13), (20, 27)], 0)


def test_pamguards_sample_counts_are_only_of_the_zeros_that_it_added(beside):
    messages = [
        *("Sampling Gap 5000000 us at sample 0 (13.000000 s), chunk 0", "added 240000 zeros"),
        "Sampling Gap 2000000 us at sample 240000 (27.000000 s), chunk 0",
    ]
    header = beside(log(*messages, CumulativeSamplingGap="7000000 us", SampleCount=240_000))
    assert offsets(header) == [(0, 0), (25, 27)]
    assert not any("describes" in note for note in header.notes)


def test_a_dropout_filled_with_zeros_moves_nothing(beside):
    messages = ["Sampling Gap 2500000 us at sample 480000", "added 120000 zeros"]
    header = beside(log(*messages, CumulativeSamplingGap="2500000 us"))
    assert (offsets(header), header.clock.uncertainty_s) == ([(0, 0)], 0)
    assert "filled with zeros" in header.notes[0]


def test_a_dropout_filled_in_part_moves_times_by_the_rest(beside):
    header = beside(log("Sampling Gap 2500000 us at sample 480000", "added 48000 zeros"))
    assert offsets(header) == [(0, 0), (11, 12.5)]


@pytest.mark.parametrize(
    ("message", "segments", "uncertainty_s"),
    [
        ("", 1, 7),
        ("Sampling Gap {0} us at sample {1} ({2} s), chunk {3}", 1, 7),
        ("Sampling Gap 2000000 us at sample 480000", 2, 5),
    ],
)
def test_lost_time_with_no_place_is_uncertainty(message, segments, uncertainty_s, beside):
    header = beside(log(message, CumulativeSamplingGap="7000000 us"))
    assert (len(header.clock.segments), header.clock.uncertainty_s) == (segments, uncertainty_s)
    assert "does not place" in header.notes[-1]


def test_what_is_jitter_in_a_long_file_is_a_dropout_in_a_short_one(beside):
    text = log(CumulativeSamplingGap="40000 us")
    assert beside(text, seconds=1800).clock.uncertainty_s == 0
    assert beside(text, seconds=60).clock.uncertainty_s == 0.04


def test_dropouts_too_short_to_matter_alone_add_up(beside):
    messages = [f"Sampling Gap 300 us at sample {4800 * n}" for n in range(1, 401)]
    at_s, time = beside(log(*messages)).clock.segments[-1]
    assert abs(time - START - timedelta(0, at_s + 0.12)) <= timedelta(milliseconds=1)


def test_a_total_below_the_listed_dropouts_is_noted(beside):
    header = beside(log("Sampling Gap 900000 us at sample 48000", CumulativeSamplingGap="12 us"))
    assert "smaller total" in header.notes[-1]


def test_an_excerpt_beside_the_whole_recordings_log_is_noted(beside):
    assert not beside(log(SampleCount=60 * 48_000)).notes
    assert "describes 300.0 s" in beside(log(SampleCount=300 * 48_000)).notes[0]
