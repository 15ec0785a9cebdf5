"""Real recorders' files start when their sources say, whatever the computer's zone."""

import os
import shutil
import time
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest

from seapam.audio.recorders.names import read_name
from seapam.audio.tones import tones_end_s
from seapam.tools.recordings import open_recording


@pytest.fixture(params=["UTC0", "NPT-5:45"], autouse=True)
def _computers_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        getattr(time, "tzset", str)()
        yield
    getattr(time, "tzset", str)()


@pytest.mark.parametrize(
    ("pattern", "recorder", "start"),
    [
        ("soundtrap/*033655.flac", "SoundTrap 67416073", "2021-06-10T03:36:54Z"),
        ("soundtrap/*034155.flac", "SoundTrap 67416073", "2021-06-10T03:41:54Z"),
        ("amar/*.wav", "AMAR173", "2019-09-20T00:42:48Z"),
        ("audiomoth/*", "AudioMoth 242A2604603691DD", "2025-05-03T03:13:00Z"),
        ("iclisten/*", "icListen 1228", "2021-02-07T22:32:19Z"),
        ("harp/SanctSound*", "HARP 01", "2019-10-26T15:54:33.500Z"),
        ("harp/test.x.wav", "HARP DL13", "2006-04-05T10:20:43Z"),
        ("multichannel/*", "", "2022-09-25T22:34:50"),
        ("rf64/*16.rf64", "", None),
    ],
)
def test_each_sample_has_its_start_time(pattern, recorder, start, shared, header_of):
    [path] = (shared / "formats").glob(pattern)
    header = header_of(path)
    found = header.clock.segments[0].time if header.clock else read_name(path.stem).time
    assert found == (start and datetime.fromisoformat(start))
    assert (header.recorder, header.notes) == (recorder, ())
    assert not header.clock or (len(header.clock.segments), header.clock.uncertainty_s) == (1, 0)


def test_the_2017_log_times_a_wav_beside_it(shared, tmp_path, save, header_of):
    [log] = (shared / "formats" / "soundtrap-2017-log").glob("*.xml")
    shutil.copyfile(log, tmp_path / log.name)
    header = header_of(save(log.name.replace(".log.xml", ".wav"), np.zeros(8000), 8000))
    assert header.clock.segments == ((0, datetime.fromisoformat("2017-12-15T19:56:06.006472Z")),)
    assert (header.recorder, header.notes) == ("SoundTrap 67411977", ())


def test_the_cut_harp_file_has_its_gaps_once_its_audio_is_put_back(shared, tmp_path, header_of):
    path = shutil.copyfile(shared / "formats" / "harp" / "test.x.wav", tmp_path / "whole.x.wav")
    os.truncate(path, 1068 + 41_181_600)
    header = header_of(path)
    assert header.clock.segments[1] == (3 * 75, datetime.fromisoformat("2006-04-05T10:44:28Z"))
    assert (header.damage, header.notes) == ("", ())


def test_neither_real_soundtrap_file_opens_with_tones(shared, readers):
    ends = []
    for path in (shared / "formats" / "soundtrap").glob("*.flac"):
        with closing(open_recording(path, readers)) as audio:
            ends.append((audio.header.may_open_with_tones, tones_end_s(audio)))
    assert ends == [(True, 0), (True, 0)]


def test_every_sanctsound_name_gives_a_time_and_a_zone_only_with_z(shared):
    stems = [path.stem for path in (shared / "audio" / "sanctsound").glob("SanctSound*")]
    assert stems
    for stem in stems:
        found = read_name(stem).time
        written = f"{found:%Y%m%d%H%M%S}"
        assert written in stem.replace("T", "")
        assert (found.tzinfo is not None) == (f"{written}Z" in stem.replace("T", ""))
