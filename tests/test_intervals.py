from hypothesis import given, strategies as st

from seapam.base.intervals import covered, gaps, same_calls, union

spans = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9)).map(lambda s: (s[0], sum(s))))


@given(spans)
def test_a_union_covers_each_moment_once(intervals):
    moments = {moment for start, end in intervals for moment in range(start, end)}
    assert covered(intervals) == len(moments)
    assert [m for start, end in union(intervals) for m in range(start, end)] == sorted(moments)


@given(spans, st.integers(0, 30), st.integers(30, 70))
def test_gaps_are_the_moments_that_nothing_covers(intervals, first, last):
    moments = {moment for start, end in intervals for moment in range(start, end)}
    found = [m for start, end in gaps(intervals, (first, last)) for m in range(start, end)]
    assert found == sorted(set(range(first, last)) - moments)


@given(spans, st.integers(1, 4))
def test_calls_heard_on_every_channel_count_once_even_if_they_overlap(calls, channels):
    detections = [(*call, channel) for call in calls for channel in range(channels)]
    assert len(same_calls(detections)) == len(calls)


def test_different_calls_on_different_channels_all_count():
    assert same_calls([(0, 1, "left"), (1, 2, "right"), (1.1, 2.1, "left")]) == [[0], [1, 2]]
