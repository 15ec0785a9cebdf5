import pandas as pd
import pytest

import seapam


@pytest.mark.parametrize(
    ("names", "kind", "zones"),
    [
        (["20240701T120000Z", "take"], "datetime64[us, UTC]", ["UTC"]),
        (["20240701_120000", "take"], "datetime64[us]", ["None"]),
        (["20240701T120000Z", "20240701_120000", "take"], "object", ["UTC", "None"]),
    ],
)
def test_a_timestamp_has_a_zone_only_if_it_is_known(save, sea, tmp_path, names, kind, zones):
    for index, name in enumerate(names):
        save(f"drive/{index}/{name}.wav", sea(0.1, seed=index))
    recordings = seapam.inspect(tmp_path / "drive", tmp_path / "out").recordings()
    *known, unknown = recordings.start_time
    assert str(recordings.start_time.dtype) == kind
    assert [(time.hour, str(time.tzinfo)) for time in known] == [(12, zone) for zone in zones]
    assert unknown is pd.NaT
    assert recordings.site.tolist() == list(map(str, range(len(names))))


def test_results_print_as_their_commands_do_and_lead_into_the_next_call(pam):
    made = seapam.simulate("manatee", "made", minutes=0.3)
    scores = seapam.evaluate("manatee", made, "scores")
    by_call = scores.scores().set_index("unit").loc["call"]
    assert by_call.true_positives + by_call.false_negatives == len(made.labels()) > 0
    assert by_call.recall_low <= by_call.recall == scores["recall"] <= by_call.recall_high
    assert len(scores.errors()) == by_call.false_positives + by_call.false_negatives
    assert set(scores.groups().group) == set(made.labels().file)
    assert scores.curve().recall.is_monotonic_increasing
    assert f"Recall        {scores['recall']:.3f}" in repr(scores)

    printed = pam("run", "manatee", "--input", "made").out
    assert printed == f"{seapam.Results('pam-results')!r}\n"
    assert "Problems      none" in printed
