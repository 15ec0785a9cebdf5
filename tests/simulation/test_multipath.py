import numpy as np
import pytest
from scipy.signal import chirp, hilbert

import seapam
from seapam.tools.ocean import impulse_response, read_arrivals, received

RATE_HZ = 8000


def gain_at(response, hz):
    return np.exp(-2j * np.pi * np.outer(hz, response.times_s)) @ response.taps


def test_an_arrival_is_a_pulse_of_its_amplitude_at_its_delay_and_180_degrees_inverts_it(arr):
    [arrivals] = read_arrivals(arr((0.25, 180, 0.75), (0.5, 0, 0.5)))
    response = impulse_response(arrivals, RATE_HZ)
    pulses = np.abs(response.taps) > 1e-6
    assert response.times_s[pulses] == pytest.approx([0.5, 0.75])
    assert response.taps[pulses] == pytest.approx([0.5, -0.25])


def test_a_tone_arrives_with_the_phase_and_delay_of_its_path_even_between_samples(arr):
    delay_s, time_s = 0.200_037, np.arange(2 * RATE_HZ) / RATE_HZ
    [arrivals] = read_arrivals(arr((0.3, 70, delay_s)))
    response = impulse_response(arrivals, RATE_HZ)
    heard = np.convolve(np.cos(2 * np.pi * 1234 * time_s), response.taps)[4000:8000]
    heard_s = time_s[4000:8000] + response.times_s[0]
    expected = 0.3 * np.cos(2 * np.pi * 1234 * (heard_s - delay_s) + np.radians(70))
    assert heard == pytest.approx(expected, abs=1e-5)


def test_an_imaginary_delay_is_absorption(arr):
    half_s = -np.log(2) / (2 * np.pi * 1000)
    [arrivals] = read_arrivals(arr((0.5, 0, 1, half_s)))
    assert arrivals.amplitudes == pytest.approx([0.25])


def test_a_received_sweep_stays_in_place_and_keeps_only_echoes_of_one_percent_or_more(arr):
    sound = np.zeros(RATE_HZ, np.float32)
    sound[3600:4400] = chirp(np.arange(800) / RATE_HZ, 500, 0.1, 3000) * np.hanning(800)
    rows = (3e-4, 0, 4.75), (1e-3, 180, 5), (1.1e-5, 0, 5.125), (0.9e-5, 0, 5.25)
    [arrivals] = read_arrivals(arr(*rows))

    heard, delay_s = received(sound, arrivals, RATE_HZ)

    assert delay_s == 5
    expected = 0.3 * np.roll(sound, -2000) - sound + 0.011 * np.roll(sound, 1000)
    assert heard == pytest.approx(expected * sound.std() / expected.std(), abs=1e-4)


def test_the_free_space_sample_has_its_direct_path_and_two_inverted_echoes(shared):
    [arrivals] = read_arrivals(shared / "formats/bellhop/GeoHat_arrival.arr")
    response = impulse_response(arrivals, 1_500_000)
    pulse = hilbert(response.taps)
    for delay_s, amplitude in ((1000 / 1500, 1e-3), (0.679691613, -2 * 8.54055e-4)):
        near = np.flatnonzero(np.abs(response.times_s - delay_s) < 1e-3)
        peak = near[np.abs(pulse[near]).argmax()]
        assert response.times_s[peak] == pytest.approx(delay_s, abs=1e-6)
        assert response.taps[near].sum() == pytest.approx(amplitude, rel=1e-3)


def test_every_response_of_the_deep_water_sample_is_the_sum_of_its_rows(shared):
    path = shared / "formats/bellhop/MunkB_Arr.arr"
    lines = [line.split() for line in path.read_text().splitlines()[6:]]
    starts = [index for index, line in enumerate(lines) if len(line) == 1 and line != ["0"]]
    found = read_arrivals(path)
    assert sum(len(arrivals.delays_s) for arrivals in found) == 338
    assert [arrivals.range_m for arrivals in found] == list(range(750, 15_001, 750))
    hz = np.array([50, 333.3, 900])
    for arrivals, start in zip(found, starts, strict=True):
        amplitude, phase, delay = np.array(lines[start + 1 :][: int(lines[start][0])], float).T[:3]
        expected = np.exp(1j * (np.radians(phase) - 2 * np.pi * np.outer(hz, delay))) @ amplitude
        gain = gain_at(impulse_response(arrivals, 2000), hz)
        assert gain == pytest.approx(expected, abs=1e-4 * amplitude.max())


def test_sources_depths_and_ranges_are_told_apart(tmp_path):
    rows = [f"1\n1 0 {delay} 0 0 0 0 0\n" for delay in range(1, 9)]
    header = "'2D'\n50\n2 10 20\n2 30 40\n2 100\n200\n"
    (tmp_path / "a.arr").write_text("".join([header, "1\n", *rows[:4], "1\n", *rows[4:]]))
    sixth = read_arrivals(tmp_path / "a.arr")[5]
    assert (sixth.source_depth_m, sixth.receiver_depth_m, sixth.range_m) == (20, 30, 200)
    assert sixth.delays_s == [6]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: "\x04\0\0\0" + text, "binary"),
        (lambda text: text.replace("2D", "3D"), "BELLHOP3D"),
        (lambda text: "'Munk profile'\n50.0\n", "does not start with '2D'"),
        (lambda text: text[:-9], "ends in the arrivals at 40 m depth and 1000 m range"),
        (lambda text: text.replace("0.75", "****"), "not a number"),
        (lambda text: text.replace("0.75", "NaN"), "not a number"),
        (lambda text: text.replace("0.75", "-0.75"), "wrong sign"),
        (lambda text: text.replace("1 50.0", "1.5 50.0"), "not a count"),
        (lambda text: text + text, "goes on after"),
        (lambda text: text.replace("0.25", "0"), "No sound reaches"),
    ],
)
def test_a_bad_file_is_refused_by_name_with_its_cause(arr, spoil, cause):
    path = arr((0.25, 180, 0.75))
    path.write_text(spoil(path.read_text()))
    with pytest.raises(seapam.UsageError, match=cause) as refusal:
        read_arrivals(path)
    assert "sea.arr" in str(refusal.value)
