"""What was found and how, in sentences that claim no more than the tables do."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from seapam.base.arrays import Ints
from seapam.base.phrases import counted, duration, some
from seapam.media.panels import date_text
from seapam.reports.site_series import (
    CONFIRMED,
    DETECTED,
    NOT_DETECTED,
    POSSIBLY,
    SiteSeries,
    band_text,
)
from seapam.results import verdicts
from seapam.results.study_results import StudyResults
from seapam.results.summary import heard, label_times, listed, share
from seapam.results.tables import Row

_OUTCOMES = {
    CONFIRMED: "confirmed by a person",
    DETECTED: "detected by the model alone",
    POSSIBLY: "only possibly detected",
    NOT_DETECTED: "not detected",
}
_VERDICTS = {
    verdicts.CONFIRMED: "confirmed {}",
    verdicts.RELABELLED: "relabelled {}",
    verdicts.REJECTED: "rejected {}",
    verdicts.UNSURE: "was unsure of {}",
}
_FEWEST_HOURS = 48  # to compare quiet ones with loud


def dates(timelines: Sequence[SiteSeries]) -> str:
    """Of the first and the last audio that was analysed."""
    spans = [span for line in timelines for span in line.track.analysed]
    if not spans:
        return ""
    first, last = date_text(min(spans)[0]), date_text(max(end_s for _, end_s in spans) - 1e-3)
    return first if first == last else f"{first} to {last}"


def summary(subject: StudyResults, timelines: Sequence[SiteSeries]) -> Iterator[str]:
    effort_s = subject.results.totals(subject.name).effort_s
    if not effort_s:
        yield "No audio could be analysed, so these recordings show neither presence nor absence."
        return
    sites = counted(
        len({track.site for track in subject.timelines.sites if track.analysed}), "site"
    )
    untimed = [
        track for track in subject.timelines.sites if track.is_utc is None and track.analysed
    ]
    when = "" if untimed else f" ({dates(timelines)})"
    opening = f"In {duration(effort_s)} of audio from {sites}{when},"
    if subject.ambient:
        yield f"{opening} the share of the time with each label was: {heard(subject)}."
        if deaf := [label for label, (_, of_s) in label_times(subject).items() if not of_s]:
            yield f"The sample rate was too low to listen for {listed(deaf)}."
    else:
        yield f"{opening} the model made {counted(subject.found, 'detection')}."
    yield from review(subject)
    if not subject.ambient and any(line.analysed_s for line in timelines):
        possible = 0
        for period in ("day", "hour"):
            counts = sum(
                (getattr(line, f"{period}s").counts for line in timelines), np.zeros(5, int)
            )
            yield _presence(counts, f"site-{period}" if len(timelines) > 1 else period)
            possible += counts[POSSIBLY]
        if possible:
            yield "Possibly means that false alarms could explain the detections."
    if untimed and not subject.ambient:
        files = counted(len(untimed), "recording")
        held = counted(sum(len(track.calls) for track in untimed), "detection")
        yield f"Presence was not judged for the {files} without a start time, with {held}."
    if not subject.found and not subject.missed and not subject.ambient:
        yield "That does not show absence: an animal may be silent, distant or masked by noise."


def review(subject: StudyResults) -> Iterator[str]:
    """What a person did, which may have been on an earlier run's detections."""
    said, found = subject.reviewed, counted(subject.found, "detection")
    judged = [verdict for verdict in subject.given_here if verdict.verdict != verdicts.MISSED]
    standing = {verdict.id for verdict in subject.verdicts.values()}
    model = subject.settings["model"]["fingerprint"]
    rest = subject.found - said.total()
    unreviewed = f"; {rest:,} had no review" if rest else ""
    if any(verdict.model != model or verdict.id not in standing for verdict in judged):
        earlier = sum(verdict.model != model for verdict in judged)
        whose = f", {earlier:,} of them an earlier model's," if earlier else " of an earlier run,"
        given = _outcomes(Counter(verdict.verdict for verdict in judged))
        yield f"A person reviewed {counted(len(judged), 'detection')}{whose} and {given}."
        matched = f" ({listed([f'{count:,} {kind}' for kind, count in said.items()])})"
        yield (
            f"Those verdicts cover {said.total():,} of this run's {found}"
            f"{matched if said else ''}{unreviewed}."
        )
    elif said:
        yield (
            f"A person reviewed {said.total():,} of the {found}, and {_outcomes(said)}{unreviewed}."
        )
    elif subject.found:
        yield "Nobody has reviewed the detections, and any of them may be wrong."
    if (precision := subject.precision) and precision.overall.estimate is not None:
        yield (
            f"In a random sample of {precision.sampled:,}, stratified by score, the model's"
            f" precision was {precision.overall.estimate:.0%} (95% interval"
            f" {precision.overall.low:.0%} to {precision.overall.high:.0%})."
        )
    if said and subject.settings.get("learned_from_reviewed"):
        yield "The model was trained on reviewed recordings, so these verdicts do not test it."
    kinds = Counter(verdict.verdict == verdicts.MISSED for verdict in subject.missed)
    if undetected := kinds[False]:
        calls = counted(undetected, "confirmed call")
        yield f"Presence also takes in {calls} that this run did not detect."
    if marked := sum(verdict.verdict == verdicts.MISSED for verdict in subject.given_here):
        whose = "the model" if kinds[True] == marked else "this model or an earlier one"
        yield f"A person marked {counted(marked, 'sound')} that {whose} missed."


def _outcomes(said: Counter[str]) -> str:
    return listed(
        [words.format(f"{said[kind]:,}") for kind, words in _VERDICTS.items() if said[kind]]
    )


def masking(timeline: SiteSeries) -> str:
    """Whether there were fewer detections when the sea was loud."""
    if not timeline.noise or timeline.labelled:
        return ""
    levels_db = timeline.noise[0].mean_db(timeline.hours.edges_s)
    measured = np.isfinite(levels_db) & (timeline.hours.states >= NOT_DETECTED)
    levels_db, found = levels_db[measured], timeline.hours.states[measured] >= POSSIBLY
    if len(found) < _FEWEST_HOURS or not found.any():
        return ""
    quiet_db, loud_db = np.percentile(levels_db, [25, 75])
    return (
        f"There were detections in {share(found[levels_db <= quiet_db].mean())} of the quietest"
        f" quarter of the hours, and in {share(found[levels_db >= loud_db].mean())} of the loudest,"
        f" which were at least {loud_db - quiet_db:.1f} dB louder."
    )


def methods(
    subject: StudyResults, timelines: Sequence[SiteSeries], recordings: list[Row]
) -> Iterator[str]:
    own, software = subject.settings, subject.settings["software"]
    model, totals = own["model"], subject.results.totals(subject.name)
    used = [row for row in recordings if totals.analysed_s.get(row["file"])]
    rates = some([f"{hz / 1000:g}" for hz in sorted({int(row["sample_rate"]) for row in used})], 6)
    plugin = f"seapam-{subject.name}"
    version = f" ({plugin} {software[plugin]})" if plugin in software else ""
    yield (
        f"We analysed {duration(totals.effort_s)} of audio in {counted(len(used), 'recording')}"
        f"{f', sampled at {rates} kHz,' if used else ''} with pam {software['seapam']} and its"
        f" {subject.name} study{version}."
    )
    yield (
        f"The model (recipe {model['recipe']}, fingerprint {model['fingerprint'][:12]}) examined"
        f" {band_text(*own['band_hz'])} at a sample rate of {model['sample_rate'] / 1000:g} kHz,"
        f" and detections with a score of at least {own['threshold']:g} were kept."
    )
    if any(int(row["sample_rate"]) < 2 * own["band_hz"][1] for row in used):
        yield "A recording sampled too slowly for that band was examined up to half its own rate."
    if own["channel"]:
        yield f"Only channel {own['channel']} was analysed."
    elif any(row["channels"] != "1" for row in used):
        yield "Channels were analysed separately, and a sound heard on several was counted once."
    if skipped := [status.replace("_", " ") for status in totals.skipped_s]:
        yield f"Audio that was not analysed ({', '.join(skipped)}) was not counted as effort."
    if copies := sum(bool(totals.analysed_s.get(row.get("copy_of", ""))) for row in recordings):
        yield f"Another {counted(copies, 'file')} repeated those recordings, and did not count."
    if any(track.overlap_of for track in subject.timelines.sites):
        yield "Where one recorder's files overlapped in time with different sound, all counted."
    if timelines:
        clocks = {
            "in UTC" if line.track.is_utc else "by the recorder's clock" for line in timelines
        }
        yield f"Presence was judged for each hour and day {' or '.join(sorted(clocks))}."
        yield rule(subject)
    yield from review(subject) if subject.given_here else ["The detections were not reviewed."]
    if units := sorted({noise.unit for line in timelines for noise in line.noise}):
        yield (
            "Background noise was measured in the study's band for each minute, leaving out its"
            f" loudest and quietest moments, and averaged as power ({'; '.join(units)})."
        )
    # The table of recordings may have its calibration from another study's run.
    stated = {row["calibration_db"] for row in used} - {""}
    if figures := sorted(stated.intersection(own["calibrations"])):
        is_plain = all(re.fullmatch(r"[\d.]+", figure) for figure in figures)
        how = (
            f"{some(figures, 6)} dB re 1 µPa at full scale"
            if is_plain
            else "by curve or by channel"
        )
        yield f"The end-to-end calibration was {how}."
    # A caveat's advice on commands is for the user, not for a paper's readers.
    sentences = re.split(r"(?<=\.) ", model["caveat"])
    yield from (sentence for sentence in sentences if sentence and "`" not in sentence)


def rule(subject: StudyResults) -> str:
    """What makes a period detected."""
    if not (chance := subject.settings["false_alarms"]):
        return (
            "The model's false alarms were not known, so a period with detections counted only as"
            " possibly detected unless a person confirmed one."
        )
    is_own = subject.settings.get("learned_from_reviewed")
    audio = "the audio that the model was validated on" if is_own else "other audio"
    return (
        "A period counted as detected if its detections, by number and score, exceeded what the"
        " model's false alarms give in 99 of 100 empty periods of that effort, as estimated from"
        f" {duration(60 * chance['minutes'])} of {audio}. With fewer it counted as possibly"
        " detected, unless a person confirmed one."
    )


def _presence(counts: Ints, period: str) -> str:
    word = "on" if period.endswith("day") else "in"
    parts = [f"{words} {word} {counts[n]:,}" for n, words in _OUTCOMES.items() if counts[n]]
    listened = counted(int(counts[NOT_DETECTED:].sum()), period)
    return f"Of {listened} with effort, presence was {listed(parts)}."
