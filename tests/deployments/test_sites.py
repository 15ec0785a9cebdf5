"""One recorder in one folder is one site, and two places are never merged."""

import pytest


def hourly(*forms, hours=range(10, 24)):
    """A name for each form, in which {} stands for its time."""
    return [form.format(f"20240501_{hour}0000") for form, hour in zip(forms, hours, strict=False)]


def together(*forms):
    return hourly(*forms, hours=[10] * len(forms))


def test_loggerhead_names_with_the_batterys_voltage_are_one_site(record, survey):
    for hour, volts in zip(range(10, 16), (4.1, 4.1, 4.0, 3.9, 3.9, 3.8), strict=True):
        for serial in ("1234567890123456", "1234567890123457"):
            record(f"20210319T{hour}3400_{serial}_2.0dB_{volts}V_ver2.00")
    found = survey(timezone="UTC")
    assert set(found.sites) == {"1234567890123456", "1234567890123457"}
    assert (found.notes, found.doubts) == ("", [])


ONE_SITE = {
    "two voltages": hourly("{}_3.9V", "{}_3.8V"),
    "millivolts and charge": hourly("a_{}_3912mV_85%", "a_{}_3870mV_80%"),
    "temperatures about zero": hourly("a_{}_0.5C", "a_{}_-1.2C", "a_{}_temp3"),
    "whole degrees": hourly("a_{}_12C", "a_{}_13C", "a_{}_12C"),
    "readings without units": hourly("a_{}_12.5", "a_{}_12.1", "a_{}_12.8"),
    "gains and firmware": hourly("a_{}_2.0dB_ver2.00", "a_{}_12.0dB_ver2.10"),
    "sample rates": hourly("a_{}_96kHz", "a_{}_192kHz"),
    "triggered or not": hourly("{}", "{}T"),
    "two counted files": hourly("REC001_{}", "REC002_{}"),
    "two files with a suffix": hourly("a_{}_1", "a_{}_2"),
    "a counter that gains a digit": hourly("8_{}", "9_{}", "10_{}"),
    "a counter and a reading": hourly("0007_{}_3.9V", "0008_{}_3.8V"),
    "a counter that restarts": hourly(*(f"a_00{n % 5}_{{}}" for n in range(14))),
    "end times": ["20240501_100000_110000", "20240501_110000_120000", "20240501_120000_130000"],
    "a hash for each file": hourly(
        *(f"a_{{}}_{n * 2_654_435_761 % 2**32:08x}" for n in range(1, 13))
    ),
    "parts": together(*(f"{{}}_part{n}" for n in range(1, 6))),
    "numbered parts": together(*(f"{{}}_00{n}" for n in range(5))),
    "DSG": ["0222.DSG_RAWD_HMS_21_50_ 0__DMY_ 1_ 7_10", "0229.DSG_RAWD_HMS_23_ 0_ 0__DMY_ 1_ 7_10"],
}


@pytest.mark.parametrize("names", ONE_SITE.values(), ids=ONE_SITE)
def test_readings_and_counters_do_not_split_a_site(names, sites_of):
    assert len(set(sites_of(names))) == 1


SEVERAL_SITES = {
    "words": (hourly("east_{}_3.9V", "west_{}_3.8V", "east_{}_3.7V"), 2),
    "words with one counter": (hourly("east_001_{}", "east_002_{}", "west_003_{}"), 2),
    "two serials in turn": (hourly("7001_{}", "7002_{}"), 2),
    "long serials in turn": (hourly(*(f"{{}}_123456789012345{n}_3.9V" for n in range(5))), 5),
    "serials with counters": (
        hourly(*(f"700{serial}_00{n}_{{}}" for n in (1, 2, 3) for serial in (1, 2, 3))),
        3,
    ),
    "a recorder that is replaced": (hourly(*(f"700{n // 3}_000{n}_{{}}" for n in range(6))), 2),
    "sites together": (together("site1_{}", "site2_{}"), 2),
    "sites with counters": ([*hourly("site1_001_{}", "site1_002_{}"), *hourly("site2_001_{}")], 2),
    "sites in turn": (hourly(*(f"site00{n}_{{}}" for n in range(6))), 6),
    "codes in turn": (hourly("reef1_{}", "reef2_{}", "reef3_{}"), 3),
    "irregular visits": (hourly("a_01_{}", "a_02_{}", "a_03_{}", hours=(10, 11, 15)), 3),
    "channels": (together("{}_ch1", "{}_ch2"), 2),
    "numbers together": (together("{}_1", "{}_2"), 2),
    "stations like temperatures": (together("3C_{}", "4C_{}"), 2),
    "depths": (hourly("a_10m_{}", "a_20m_{}", "a_30m_{}"), 3),
    "positions": (hourly("{}_25.761_-80.191", "{}_25.862_-80.292", "{}_25.963_-80.393"), 3),
}


@pytest.mark.parametrize(("names", "count"), SEVERAL_SITES.values(), ids=SEVERAL_SITES)
def test_places_and_recorders_stay_apart(names, count, sites_of):
    assert len(set(sites_of(names))) == count


def test_one_slip_of_the_clock_does_not_split_a_long_count(sites_of):
    minutes = [*range(20), *range(19, 40)]
    names = [f"REC{n:04}_20240501_10{minute:02}00" for n, minute in enumerate(minutes)]
    assert set(sites_of(names)) == {"REC#"}


def test_one_serial_numbers_channels_in_separate_files_are_one_site(record, survey):
    for channel in (1, 2):
        record(f"20240501_100000_ch{channel}", guano="2024-05-01T10:00:00Z")
    assert survey().sites == ["SM4 S4A0912"] * 2


def test_a_reading_that_never_varies_leaves_the_sites_name_alone(sites_of):
    assert sites_of(hourly("reef_{}_96kHz", "reef_{}_96kHz")) == ["reef_96kHz"] * 2


@pytest.fixture
def sites_of(record, survey):
    def sites(names):
        for name in names:
            record(name, seconds=0.1)
        return survey().sites

    return sites
