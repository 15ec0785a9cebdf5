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
from seapam.results.presence_rule import PresenceRule
from seapam.results.study_results import StudyResults
from seapam.results.summary import findings_phrase, label_times, listed, share
from seapam.results.tables import ANY, Row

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


def dates(site_series: Sequence[SiteSeries]) -> str:
    """The dates of the first and the last audio that was analysed, in words."""
    spans = [span for series in site_series for span in series.timeline.analysed]
    if not spans:
        return ""
    first, last = date_text(min(spans)[0]), date_text(max(end_s for _, end_s in spans) - 1e-3)
    return first if first == last else f"{first} to {last}"


def summary(study: StudyResults, site_series: Sequence[SiteSeries]) -> Iterator[str]:
    """The sentences that sum up a study's effort, detections and presence."""
    effort_s = study.results.totals(study.name).effort_s
    if not effort_s:
        yield "No audio could be analysed, so these recordings show neither presence nor absence."
        return
    sites = counted(
        len({timeline.site for timeline in study.timelines.sites if timeline.analysed}), "site"
    )
    untimed = [
        timeline
        for timeline in study.timelines.sites
        if timeline.is_utc is None and timeline.analysed
    ]
    when = "" if untimed else f" ({dates(site_series)})"
    opening = f"In {duration(effort_s)} of audio from {sites}{when},"
    if study.ambient:
        yield f"{opening} the share of the time with each label was: {findings_phrase(study)}."
        if inaudible := [label for label, (_, of_s) in label_times(study).items() if not of_s]:
            yield f"The sample rate was too low to listen for {listed(inaudible)}."
    else:
        yield f"{opening} the model made {counted(study.found, 'detection')}."
    yield from review(study)
    if not study.ambient and any(series.analysed_s for series in site_series):
        possible = 0
        for period in ("day", "hour"):
            counts = sum(
                (getattr(series, f"{period}s").counts for series in site_series), np.zeros(5, int)
            )
            yield _presence_sentence(counts, f"site-{period}" if len(site_series) > 1 else period)
            possible += counts[POSSIBLY]
        if possible:
            yield "Possibly means that false alarms could explain the detections."
    if untimed and not study.ambient:
        files = counted(len(untimed), "recording")
        held = counted(sum(len(timeline.calls) for timeline in untimed), "detection")
        yield f"Presence was not judged for the {files} without a start time, with {held}."
    if not study.found and not study.missed and not study.ambient:
        yield "That does not show absence: an animal may be silent, distant or masked by noise."


def review(study: StudyResults) -> Iterator[str]:
    """Sentences on what a person reviewed, which may have been an earlier run's detections."""
    counts, found = study.reviewed, counted(study.found, "detection")
    on_detections = [verdict for verdict in study.given_here if verdict.verdict != verdicts.MISSED]
    active_ids = {verdict.id for verdict in study.verdicts.values()}
    model = study.settings["model"]["fingerprint"]
    rest = study.found - counts.total()
    unreviewed = f"; {rest:,} had no review" if rest else ""
    if any(verdict.model != model or verdict.id not in active_ids for verdict in on_detections):
        earlier = sum(verdict.model != model for verdict in on_detections)
        whose = f", {earlier:,} of them an earlier model's," if earlier else " of an earlier run,"
        given = _verdict_counts_text(Counter(verdict.verdict for verdict in on_detections))
        yield f"A person reviewed {counted(len(on_detections), 'detection')}{whose} and {given}."
        matched = f" ({listed([f'{count:,} {kind}' for kind, count in counts.items()])})"
        yield (
            f"Those verdicts cover {counts.total():,} of this run's {found}"
            f"{matched if counts else ''}{unreviewed}."
        )
    elif counts:
        given = _verdict_counts_text(counts)
        yield f"A person reviewed {counts.total():,} of the {found}, and {given}{unreviewed}."
    elif study.found:
        yield "Nobody has reviewed the detections, and any of them may be wrong."
    if (precision := study.precision) and precision.overall.estimate is not None:
        yield (
            f"In a random sample of {precision.sampled:,}, stratified by score, the model's"
            f" precision was {precision.overall.estimate:.0%} (95% interval"
            f" {precision.overall.low:.0%} to {precision.overall.high:.0%})."
        )
    if counts and study.settings.get("learned_from_reviewed"):
        yield "The model was trained on reviewed recordings, so these verdicts do not test it."
    still_missed = sum(verdict.verdict == verdicts.MISSED for verdict in study.missed)
    if undetected := len(study.missed) - still_missed:
        calls = counted(undetected, "confirmed call")
        yield f"Presence also takes in {calls} that this run did not detect."
    if marked := sum(verdict.verdict == verdicts.MISSED for verdict in study.given_here):
        whose = "the model" if still_missed == marked else "this model or an earlier one"
        yield f"A person marked {counted(marked, 'sound')} that {whose} missed."


def _verdict_counts_text(counts: Counter[str]) -> str:
    return listed(
        [words.format(f"{counts[kind]:,}") for kind, words in _VERDICTS.items() if counts[kind]]
    )


def masking(series: SiteSeries) -> str:
    """A sentence that compares detections in quiet and loud hours. Empty without enough data."""
    if not series.noise or series.labelled:
        return ""
    levels_db = series.noise[0].mean_db(series.hours.edges_s)
    measured = np.isfinite(levels_db) & (series.hours.states >= NOT_DETECTED)
    levels_db, found = levels_db[measured], series.hours.states[measured] >= POSSIBLY
    if len(found) < _FEWEST_HOURS or not found.any():
        return ""
    quiet_db, loud_db = np.percentile(levels_db, [25, 75])
    return (
        f"There were detections in {share(found[levels_db <= quiet_db].mean())} of the quietest"
        f" quarter of the hours, and in {share(found[levels_db >= loud_db].mean())} of the loudest,"
        f" which were at least {loud_db - quiet_db:.1f} dB louder."
    )


def methods(
    study: StudyResults, site_series: Sequence[SiteSeries], recordings: list[Row]
) -> Iterator[str]:
    """The sentences of a methods paragraph for a paper."""
    settings, software = study.settings, study.settings["software"]
    model, totals = settings["model"], study.results.totals(study.name)
    used = [row for row in recordings if totals.analysed_s.get(row["file"])]
    rates = some([f"{hz / 1000:g}" for hz in sorted({int(row["sample_rate"]) for row in used})], 6)
    plugin = f"seapam-{study.name}"
    version = f" ({plugin} {software[plugin]})" if plugin in software else ""
    yield (
        f"We analysed {duration(totals.effort_s)} of audio in {counted(len(used), 'recording')}"
        f"{f', sampled at {rates} kHz,' if used else ''} with pam {software['seapam']} and its"
        f" {study.name} study{version}."
    )
    yield (
        f"The model (recipe {model['recipe']}, fingerprint {model['fingerprint'][:12]}) examined"
        f" {band_text(*settings['band_hz'])} at a sample rate of"
        f" {model['sample_rate'] / 1000:g} kHz,"
        f" and detections with a score of at least {settings['threshold']:g} were kept."
    )
    if any(int(row["sample_rate"]) < 2 * settings["band_hz"][1] for row in used):
        yield "A recording sampled too slowly for that band was examined up to half its own rate."
    if settings["channel"]:
        yield f"Only channel {settings['channel']} was analysed."
    elif any(row["channels"] != "1" for row in used):
        yield "Channels were analysed separately, and a sound heard on several was counted once."
    if skipped := [status.replace("_", " ") for status in totals.skipped_s]:
        yield f"Audio that was not analysed ({', '.join(skipped)}) was not counted as effort."
    if copies := sum(bool(totals.analysed_s.get(row.get("copy_of", ""))) for row in recordings):
        yield f"Another {counted(copies, 'file')} repeated those recordings, and did not count."
    if any(timeline.overlap_of for timeline in study.timelines.sites):
        yield "Where one recorder's files overlapped in time with different sound, all counted."
    if site_series:
        clocks = {
            "in UTC" if series.timeline.is_utc else "by the recorder's clock"
            for series in site_series
        }
        yield f"Presence was judged for each hour and day {' or '.join(sorted(clocks))}."
        yield rule(study)
    yield from review(study) if study.given_here else ["The detections were not reviewed."]
    if units := sorted({noise.unit for series in site_series for noise in series.noise}):
        yield (
            "Background noise was measured in the study's band for each minute, leaving out its"
            f" loudest and quietest moments, and averaged as power ({'; '.join(units)})."
        )
    # The table of recordings may have its calibration from another study's run.
    stated = {row["calibration_db"] for row in used} - {""}
    if calibrations := sorted(stated.intersection(settings["calibrations"])):
        is_plain = all(re.fullmatch(r"[\d.]+", calibration) for calibration in calibrations)
        how = (
            f"{some(calibrations, 6)} dB re 1 µPa at full scale"
            if is_plain
            else "by curve or by channel"
        )
        yield f"The end-to-end calibration was {how}."
    # A caveat's advice on commands is for the user, not for a paper's readers.
    sentences = re.split(r"(?<=\.) ", model["caveat"])
    yield from (sentence for sentence in sentences if sentence and "`" not in sentence)


def rule(study: StudyResults) -> str:
    """The sentences that say what makes an hour or a day count as detected."""
    presence_rule = PresenceRule.saved_in(study.settings)
    by_label = presence_rule.false_alarms
    minutes = [false_alarms.minutes for false_alarms in by_label.values() if false_alarms]
    if not minutes:
        return (
            "The model's false alarms were not known, so a period with detections counted only as"
            " possibly detected unless a person confirmed one."
        )
    is_validation_audio = study.settings.get("learned_from_reviewed")
    audio = "the audio that the model was validated on" if is_validation_audio else "other audio"
    amount = duration(60 * min(minutes))
    if max(minutes) > min(minutes):
        amount = f"at least {amount}"
    sentences = [
        "A period counted as detected if its detections, by number and score, exceeded what the"
        " model's false alarms give in 99 of 100 empty periods of that effort, as estimated from"
        f" {amount} of {audio}. With fewer it counted as possibly detected, unless a person"
        " confirmed one."
    ]
    if presence_rule.is_nested:
        sentences.append(
            "A day also counted as detected if any of its hours did. To keep that rate for days,"
            f" hours were held to 1 in {1 / presence_rule.hour_risk:,.0f}."
        )
    if unknown := [label for label, known in by_label.items() if not known and label != ANY]:
        sentences.append(
            f"The false alarms of {listed(unknown)} were not known, so only a person's verdict"
            " counted as detected there."
        )
    return " ".join(sentences)


def _presence_sentence(counts: Ints, period: str) -> str:
    word = "on" if period.endswith("day") else "in"
    parts = [f"{words} {word} {counts[n]:,}" for n, words in _OUTCOMES.items() if counts[n]]
    with_effort = counted(int(counts[NOT_DETECTED:].sum()), period)
    return f"Of {with_effort} with effort, presence was {listed(parts)}."
