"""Presence stays as the released commit judged it, until the study is run again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import seapam
from seapam.base.storage import read_rows
from seapam.models.detector import Detector
from seapam.results.presence_rule import PresenceRule

RERUN = (
    *("run", "blacksea", "--input", "drive", "--output", "all", "--timezone", "Europe/Sofia"),
    *("--calibration", 175, "--deployments", "deployments.csv", "--exclude", "exclusions.csv"),
)


def presence(study):
    return list(read_rows(Path("all", study, "presence.csv")))


def labels_with_presence():
    return {row["label"] for row in presence("blacksea")}


@pytest.mark.parametrize(("study", "label"), [("blacksea", "ambient"), ("dolphin", None)])
def test_a_verdict_changes_only_its_own_hour_and_day(answers, study, label):
    stored = presence(study)
    with seapam.Review("all", study) as review:
        candidate = next(review.queue("hour", label=label))
        review.confirm(candidate)
    changed = [now for now, then in zip(presence(study), stored, strict=True) if now != then]
    assert changed
    periods = f"{candidate.start_time[:13]}:00:00Z", f"{candidate.start_time[:10]}T00:00:00Z"
    assert all(row["site"] == candidate.site and row["start_time"] in periods for row in changed)


def test_a_table_that_is_worked_out_again_is_the_one_that_was_stored(answers):
    results = seapam.Results("all")
    for study in results.studies:
        stored = presence(study)
        Path("all", study, "presence.csv").unlink()
        assert list(results.rows(study, "presence.csv")) == stored


@pytest.mark.parametrize(("effort_s", "needed"), [(30, 4), (3600, 12), (86_400, 16)])
def test_a_stored_rule_needs_the_calls_that_the_released_manual_gives(answers, effort_s, needed):
    rule = PresenceRule.saved_in(
        json.loads(Path("all/run.json").read_bytes())["studies"]["humpback"]
    )
    risk = rule.whole_day_risk(24) if effort_s > 3600 else rule.hour_risk
    results = [
        rule.false_alarms["humpback"].cannot_explain(
            np.arange(count), np.full(count, 0.99), effort_s, 1, risk
        )
        for count in (needed - 1, needed)
    ]
    assert results == [False, True]


def test_only_a_run_of_the_study_judges_it_afresh_even_if_all_is_cached(
    pam, answers, unpacked, undrawn, monkeypatch
):
    stored = {study: presence(study) for study in ("blacksea", "dolphin")}
    assert pam("export", "all", "--format", "raven", "--output", "raven").status == 0
    assert pam("report", "all").status == 0
    assert presence("blacksea") == stored["blacksea"]
    assert "if any of its hours did" not in Path("all/report.html").read_text(encoding="utf-8")

    old_run = Path("all/run.json").read_bytes()
    assert pam(*RERUN).status == 0
    assert "ambient" not in labels_with_presence()

    shutil.copytree(unpacked / "all", "all", dirs_exist_ok=True)  # which leaves the cache
    Path("all/run.json").write_bytes(old_run)
    assert "ambient" in labels_with_presence()
    monkeypatch.delattr(Detector, "detect")
    assert pam(*RERUN).status == 0
    assert "ambient" not in labels_with_presence()
    assert "if any of its hours did" in Path("all/report.html").read_text(encoding="utf-8")
    assert presence("dolphin") == stored["dolphin"]
