"""The classes of a study that is being made from its labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from seapam.annotations.vocabulary import REVIEWED, Vocabulary, comparable
from seapam.plugins.custom import custom_study
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.study import Study, StudyDefinition
from seapam.spec.task import EventDetection, Task

_NO_CLASS = (OTHER, UNSURE, REVIEWED)
_DENIAL = re.compile(r"no[nt]?[\s_-]", re.I)
_YES = re.compile("pos|positives?|yes|present|true(positives?)?")
_YES_OR_NO = {"0", "1", "y", "n"}  # beside other labels, these may name call types
_ANY_CALL = {"call", "calls"}


@dataclass(frozen=True, kw_only=True)
class _AnyEventDetection(EventDetection):
    """Finding calls of any class and length."""

    learns_any_class = True


class UndefinedStudy(Study):
    """A study of any class, length and sample rate, with which a new study's labels are read."""

    @classmethod
    def named(cls, name: str) -> "UndefinedStudy":
        # Here, the longest call only makes a point label stand for a second on either side.
        return cls(name, "", (name,), 10, 1, (0, 0), min_rate_hz=0, recipes=())

    @cached_property
    def task(self) -> Task:
        return _AnyEventDetection()


def closed_vocabulary(vocabulary: Vocabulary, counts: Counter[str | None]) -> Vocabulary:
    """The vocabulary of a custom study whose classes are those that these labels name.

    `vocabulary` is an `UndefinedStudy`'s. The result reads labels as the finished study will.
    """
    name, stated = vocabulary.study.name, set(vocabulary.mapping.values())
    meanings = (vocabulary.meaning(label) for label, _ in counts.most_common() if label)
    words = [word for word in dict.fromkeys(meanings) if word and word not in _NO_CLASS]
    labels = tuple(sorted(_classes(words, name, stated), key=comparable))
    # An entry of --map that names any other class was never used, and is noted as such.
    mapping = {
        word: meaning if meaning in (*labels, *_NO_CLASS) else UNSURE
        for word, meaning in vocabulary.mapping.items()
    }
    return Vocabulary(_study_of(name, labels), mapping)


def _classes(words: Sequence[str], name: str, stated: Collection[str]) -> list[str]:
    """Those of the words that name a class, or else the study's name. `stated` ones always do."""

    def is_class(word: str) -> bool:
        return word in stated or not (_DENIAL.match(word) or _YES.fullmatch(comparable(word)))

    def are_all_words_for(label: str) -> bool:
        """Whether the others only say yes or no to this class, as `upcalls` and `noupcall` do."""
        vocabulary = Vocabulary(_study_of(name, (label,)), {})
        others = (word for word in classes if word != label)
        return all(
            word not in stated
            and comparable(word).count(comparable(label)) == 1
            and vocabulary.known(word)
            for word in others
        )

    classes = list(filter(is_class, words))
    keys = {comparable(word) for word in classes}
    if not any(word in stated for word in classes) and (keys <= _YES_OR_NO or keys <= _ANY_CALL):
        return [name]
    return next(([label] for label in classes if are_all_words_for(label)), classes)


def _study_of(name: str, labels: tuple[str, ...]) -> Study:
    """A custom study of these classes. Its band and lengths have no bearing on its vocabulary."""
    return custom_study(name, StudyDefinition(labels, (0, 1000), 1, 1))
