"""Models that have met no real call: what they may claim, and the animals to try them on."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from seapam.audio.blocks import Block
from seapam.calls import UNSURE
from seapam.models.detector import Detector
from seapam.study import Study, Unproven
from seapam.training.corpus import Corpus, load_corpus


def hedged(
    unproven: Unproven, detector: Detector, card: dict[str, Any]
) -> tuple[Detector, dict[str, Any]]:
    """Without a card's `noise`, no number of detections is more than `possibly_detected`."""
    kept = {key: value for key, value in card.items() if key != "noise"}
    return replace(detector, labels=(unproven.label,)), {**kept, "caveat": unproven.caveat}


def part_from_stand_ins(data: Path, study: Study, labels: tuple[str, ...]) -> tuple[Corpus, Corpus]:
    """The recordings that cannot hold an animal with these labels, and those that mark one."""
    whole = load_corpus(data, replace(study, labels=labels), "train", loose=True)
    marked = tuple(source for source in whole.sources if source.marks)
    return Corpus(whole.rate_hz, tuple(whole.backgrounds)), Corpus(whole.rate_hz, marked)


def try_stand_ins(detector: Detector, corpus: Corpus, threshold: float) -> dict[str, Any]:
    """For a card: how many of the marks of each kind are found, in place and cut out."""
    from seapam.training.trials import best_score

    found: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for source in corpus.sources:
        block = Block.of(source.samples, corpus.rate_hz)
        detections = detector.detect(block)
        for mark in (mark for mark in source.marks if mark.label != UNSURE):
            clip = Block.of(corpus.cut(source.samples, mark.start_s, mark.end_s), corpus.rate_hz)
            alone = max((detection.score for detection in detector.detect(clip)), default=0)
            whole = mark.end_s - mark.start_s == block.duration_s
            scores = best_score(detections, mark), alone
            found[mark.label, "whole clips" if whole else source.group].append(scores)
    return {
        "method": (
            "This model, on real calls of other animals, which it did not learn from. A mark is"
            " found in place if a detection overlaps it, and cut out if there is any detection"
            " in a clip of the mark alone."
        ),
        "found": [
            {
                "label": label,
                "source": group,
                "marks": len(scores),
                "in_place": sum(in_place >= threshold for in_place, _ in scores),
                "cut_out": sum(alone >= threshold for _, alone in scores),
            }
            for (label, group), scores in sorted(found.items())
        ],
    }
