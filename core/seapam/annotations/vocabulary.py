"""What a user's words for sounds mean in a study."""

import re
from collections import Counter
from collections.abc import Mapping
from unicodedata import normalize

from seapam.base.errors import UsageError
from seapam.base.phrases import noted, some
from seapam.results.tables import ANY
from seapam.spec.calls import OTHER, UNSURE
from seapam.spec.study import Study

REVIEWED = "reviewed"
"""The label of a span that was examined, in a recording that was not examined throughout."""


_CALL = "(call|vocali[sz]ation)s?"

# Boats, fish and 0 or 1 are not here: each is the call in somebody's study.
_NEGATIVE = (
    f"other|(background|ambient)?noises?|background|ambient|silence|empty|none|no|absent"
    f"|neg|negatives?|false({_CALL}|positives?|alarms?)?|no[nt]?{_CALL}"
)
_POSITIVE = f"pos|positives?|yes|present|true({_CALL}|positives?)?|{_CALL}"
_DOUBT = re.compile(
    r"\?\W*$|^\?|(?<![a-z])(unsure|uncertain|unclear|unknown|unidentified|not[ _]?sure|maybe"
    r"|possibl[ey]|probabl[ey]|doubtful|ambiguous)(?![a-z])",
    re.I,
)


def comparable(label: str) -> str:
    """A label without its case, spaces, underscores and inner hyphens, as labels are compared."""
    return re.sub(r"[\s_]|(?<=\w)-(?=\w)", "", normalize("NFC", label).casefold())


class Vocabulary:
    """Translates a user's labels to a study's, by --map and by common synonyms."""

    def __init__(self, study: Study, mapping: Mapping[str, str]) -> None:
        self.study = study
        self._targets = {
            comparable(label): label for label in (OTHER, UNSURE, REVIEWED, *study.labels)
        }
        self._targets.setdefault(
            comparable(study.simulated_label(study.labels[0])), study.labels[0]
        )
        for word, label in study.task.synonyms.items():
            self._targets.setdefault(comparable(word), label)
        if study.task.background:
            self._targets[comparable(study.task.background)] = OTHER
        self.mapping: dict[str, str] = {}  # --map, with its meanings spelled as the study does
        self._mapped: dict[str, str] = {}
        for user_label, study_label in mapping.items():
            target = self._targets.get(comparable(study_label)) or self._user_class(study_label)
            if target is None:
                raise UsageError(
                    f"--map {user_label}={study_label}: the {study.name} study has no label"
                    f' "{study_label}". Use one of: {self._choices}.'
                )
            if self._mapped.setdefault(comparable(user_label), target) != target:
                raise UsageError(f'--map gives "{user_label}" two meanings. Keep one.')
            self.mapping[user_label] = target
        self.rest = self._mapped.pop("*", None)
        self._unused = {
            comparable(user_label): user_label
            for user_label in mapping
            if comparable(user_label) != "*"
        }

    def known(self, label: str) -> str | None:
        """The meaning that a label has without `--map "*=..."`."""
        key = comparable(label)
        if key in self._mapped:
            self._unused.pop(key, None)
            return self._mapped[key]
        if key in self._targets:
            return self._targets[key]
        if _DOUBT.search(label):
            return UNSURE
        for pattern, target in self._mapped.items():
            if re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), key):
                self._unused.pop(pattern, None)
                return target
        if re.fullmatch(_NEGATIVE, key):
            return OTHER
        if len(self.study.labels) == 1 and not self.study.task.learns_any_class:
            call = re.escape(comparable(self.study.labels[0])) + f"(s|{_CALL})?"
            if re.fullmatch(f"{_POSITIVE}|{call}", key):
                return self.study.labels[0]
            if re.fullmatch(f"no[nt]?{call}", key):
                return OTHER
        return None

    def meaning(self, label: str) -> str | None:
        """The meaning that a label has in the end, if any."""
        return self.known(label) or self.rest or self._user_class(label)

    @property
    def _choices(self) -> str:
        """The labels that --map can map to, for a message."""
        return ", ".join(dict.fromkeys(self._targets.values()))

    @property
    def takes_any(self) -> bool:
        """Whether a label that is not known has a meaning all the same."""
        return bool(self.rest or self.study.task.learns_any_class)

    def _user_class(self, label: str) -> str | None:
        """The class that a user's label names, if the study's task learns any class, or else None.

        The first spelling of a class stands for the others.
        """
        if not self.study.task.learns_any_class or not comparable(label):
            return None
        if re.fullmatch(_NEGATIVE, comparable(label)):
            return OTHER
        if comparable(label) == ANY:
            raise UsageError(f'A class cannot be named "{label}", which stands for all. Rename it.')
        # A tab or a line break would break the tables that it is written in.
        words = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", normalize("NFC", label)).split()
        return self._targets.setdefault(comparable(label), " ".join(words)) or None

    def only_unproven(self, meanings: Mapping[str | None, str], notes: list[str]) -> bool:
        """Whether every call has the study's `Unproven` label, so that none is said to be real."""
        unproven, call_label = self.study.unproven, self.study.labels[0]
        calls = {
            comparable(label or "") for label, meaning in meanings.items() if meaning == call_label
        }
        if not unproven or calls != {comparable(unproven.label)} or calls & set(self._mapped):
            return False
        notes.append(
            f"Every call is labelled {unproven.label}, which says that it may not be a real one."
            f' If they are real, give --map "{unproven.label}={call_label}".'
        )
        return True

    def settle(
        self, counts: Counter[str | None], places: Mapping[str | None, str], notes: list[str]
    ) -> dict[str | None, str]:
        """The meaning of every label in use. A guess could make calls background, so none is made.

        None stands for the rows of tables that have no labels.
        """
        meanings: dict[str | None, str] = {}
        unknown: dict[str | None, str] = {}
        for label, count in counts.most_common():
            meaning = self.known(label or "")
            if meaning is None and label is None and len(self.study.labels) == 1:
                meaning = self.study.labels[0]
                notes.append(f"Tables without labels: every row ({count:,}) is taken as {meaning}.")
            if meaning is None and self.rest is None:
                meaning = self._user_class(label or "")
            if meaning is None:
                unknown[label] = f'"{label}" ({count:,})' if label else f"no label ({count:,})"
            meanings[label] = meaning or self.rest or ""
        if unknown and self.rest is None:
            first = next(iter(unknown))
            raise UsageError(
                f"The {self.study.name} study does not know these labels:"
                f" {some(unknown.values(), 20)}. The first is in {places[first]}. Say what each"
                f' means, as in --map "{first or ""}={self.study.labels[0]}", with one of:'
                f' {self._choices}. --map "*={OTHER}" makes all the rest'
                " background. If these are not the labels, give --label-column."
            )
        notes += noted(f'Labels taken as {self.rest} by --map "*"', unknown.values(), 20)
        notes += noted("Labels in --map that were never used", self._unused.values(), 20)
        return meanings
