"""`ModelCard`: what a model learned from and how it did, as `model.json` holds it."""

from dataclasses import dataclass, field
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

_NOISE_KEYS = ("source", "duration_s", "times_s", "scores")


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """The record of a model. A field is empty where the card does not say.

    The fields' names are the keys of the card's JSON, and so cannot change.
    """

    summary: str = ""
    band_hz: list[float] = field(default_factory=list)  # its study's, when it was trained
    learned_from: dict[str, Any] = field(default_factory=dict)  # amounts, and any credits
    started_from: "ModelCard | None" = None  # part of the card of the model that was fine-tuned
    fingerprint: str = ""  # only in a `started_from`: that model's
    validation: dict[str, Any] = field(default_factory=dict)  # method, amounts and metrics
    seed: int | None = None
    epochs: list[dict[str, Any]] = field(default_factory=list)  # the losses in each
    threshold: float = 0.0  # the one at which the card's figures were measured
    thresholds: list[dict[str, Any]] = field(default_factory=list)  # figures at other thresholds
    comparison: dict[str, Any] | None = None  # with the model that it started from
    # False alarms in audio that it did not learn from, as `false_alarms.noise_record` gives them.
    noise: list[dict[str, Any]] = field(default_factory=list)
    noise_method: str = ""  # which audio that was
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # the notes that make its figures doubtful
    caveat: str = ""  # what it cannot tell, if it has met no real call
    never_tested: list[str] = field(default_factory=list)
    # The fingerprints of all audio that shaped it, through any model that it started from.
    training_recordings: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)  # by recording, the cause
    ocean: dict[str, Any] | None = None  # the echoes and noise that were added in training
    training_signature: str = ""  # a hash of all that decided the training
    earlier_model: str = ""  # the subfolder to which the model that it replaced was moved

    # Entries that are kept as they are: a starter's measurements, unknown keys, and nulls.
    other: dict[str, Any] = field(default_factory=dict)
    # The keys that are written first, in this order, and even when they are empty.
    key_order: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, saved: object) -> "ModelCard":
        """The card that `as_json` wrote. Raises `ValueError` if it is damaged."""
        if not isinstance(saved, dict):
            raise ValueError("its card is not a JSON object")
        known = {k: v for k, v in saved.items() if k in _ENTRY_TYPES and v is not None}
        if "started_from" in known:
            known["started_from"] = cls.from_json(known["started_from"])
        for key, value in known.items():
            if not _has_type(value, _ENTRY_TYPES[key]):
                raise ValueError(f"its card's {key} has a value of the wrong type")
        for record in known.get("noise", []):
            if missing := [key for key in _NOISE_KEYS if key not in record]:
                raise ValueError(f"its card's noise lacks {', '.join(missing)}")
        other = {key: value for key, value in saved.items() if key not in known}
        return cls(**known, other=other, key_order=tuple(saved))

    def as_json(self) -> dict[str, Any]:
        """The card as `model.json` holds it. One that was read comes back as it was."""
        entries = {key: getattr(self, key) for key in _ENTRY_TYPES}
        if self.started_from:
            entries["started_from"] = self.started_from.as_json()
        first = {key: entries.get(key) for key in self.key_order}
        empty = ModelCard()
        filled = {key: value for key, value in entries.items() if value != getattr(empty, key)}
        return first | self.other | filled


_ENTRY_TYPES = {
    name: annotation
    for name, annotation in get_type_hints(ModelCard).items()
    if name not in ("other", "key_order")
}


def _has_type(value: Any, annotation: Any) -> bool:
    """Whether a value from JSON fits a field's annotation."""
    container, parts = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, UnionType):
        return any(_has_type(value, part) for part in parts)
    if container is list:
        return isinstance(value, list) and all(_has_type(item, parts[0]) for item in value)
    if container is dict:
        return isinstance(value, dict) and all(_has_type(v, parts[1]) for v in value.values())
    if annotation is float:
        return isinstance(value, int | float)
    return annotation is Any or isinstance(value, annotation)
