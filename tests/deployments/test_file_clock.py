import numpy as np
import pytest

from seapam.base.instants import Instant
from seapam.deployments.file_clock import FileClock

TIMES_S = [-1, 0, 74.5, 75, 200]


@pytest.mark.parametrize(
    ("starts", "expected_s"),
    [
        ({0: 1000}, [999, 1000, 1074.5, 1075, 1200]),
        ({75: 1600, 0: 1000}, [999, 1000, 1074.5, 1600, 1725]),  # paused for 525 s
    ],
)
def test_one_time_or_many_follow_the_recorders_pauses(starts, expected_s):
    clock = FileClock.of({start_s: Instant(epoch_s, True) for start_s, epoch_s in starts.items()})
    assert [clock.at(time_s) for time_s in TIMES_S] == [(each, True) for each in expected_s]
    times_s = np.array(TIMES_S)
    assert (times_s + clock.shifts_s(times_s)).tolist() == expected_s
