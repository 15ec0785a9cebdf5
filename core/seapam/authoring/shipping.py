"""`ship`: copying a trained model into a plugin as its starter, without private details."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from seapam.base.errors import UsageError
from seapam.base.outcome import Line, Outcome
from seapam.base.outputs import is_clutter
from seapam.base.storage import Location, as_path, write_bytes, write_json
from seapam.models.card import ModelCard
from seapam.models.folder import DETECTOR_FILES, MODEL_FILES, SETTINGS_FILE, load_model
from seapam.plugins.registry import load_plugins

_USERS_AUDIO = "its user's recordings"


@dataclass(frozen=True, repr=False)
class Shipped(Outcome):
    """The copy that `ship` made."""

    folder: Path
    summary_on_card: str
    is_in_use: bool  # the installed plugin reads its starter from this very folder

    def lines(self) -> Iterator[Line]:
        yield "Starter", str(self.folder)
        yield "Card", self.summary_on_card
        if not self.is_in_use:
            yield "Next", "install the plugin again, so that pam finds it"


def ship(study: str, model: Location, output: Location, *, learned_from: str) -> Shipped:
    """Copy a model into `output`, the `starter` folder in a plugin's source, replacing any there.

    `learned_from` tells its users what audio it learned from, and on what terms. The names of
    the trainer's recordings, sites and folders are left out of the copy.
    """
    registry = load_plugins().with_models(model)
    chosen, folder = registry.study(study), as_path(output)
    source = load_model(model, chosen, registry).folder
    if not chosen.starter:
        raise UsageError(
            f"The {chosen.name} study has no folder for a starter. To share the model, copy"
            f" {source}. To publish a study, make a plugin with pam new-plugin."
        )
    if not learned_from.strip():
        raise UsageError("Say what the model learned from, such as: simulated calls only.")
    if folder.resolve().parts[-2:] != chosen.starter.parts[-2:] or not folder.parent.is_dir():
        raise UsageError(
            f"The {chosen.name} plugin would not find a model in {folder}. Give the folder"
            f" {chosen.starter.parent.name}/{chosen.starter.name} in its source as the output."
        )
    names = (*DETECTOR_FILES, *MODEL_FILES)  # the record that vouches for the rest comes last
    for path in folder.rglob("[!.]*"):
        if path.is_file() and not is_clutter(path) and path not in map(folder.joinpath, names):
            raise UsageError(f"{path} would be published with the model. Move it away first.")
    for name in names:
        if not (source / name).is_file():
            (folder / name).unlink(missing_ok=True)
        elif Path(name).name == SETTINGS_FILE:
            settings = json.loads((source / name).read_bytes())
            card = _public_card(ModelCard.from_json(settings["card"]), learned_from.strip())
            write_json(folder / name, settings | {"card": card.as_json()})
        else:
            write_bytes(folder / name, (source / name).read_bytes())
    return Shipped(folder, card.summary, folder.resolve() == chosen.starter.resolve())


def _public_card(card: ModelCard, learned_from: str) -> ModelCard:
    """The model card to publish: with its credits, and without names of files or sites."""
    public = _without_file_names(card)
    if _USERS_AUDIO in card.summary:  # and so not a starter already, which has its own credits
        public = replace(
            public,
            summary=f"{public.summary} It learned from: {learned_from.rstrip('.')}.",
            learned_from={"sources": learned_from, **card.learned_from},
        )
    elif not card.validation:  # `rebuild-starter` made it, and names its sites on purpose
        return public
    sources = list(dict.fromkeys(record["source"] for record in card.noise))
    noise = [r | {"source": f"group {sources.index(r['source']) + 1}"} for r in card.noise]
    ocean = card.ocean and {k: v for k, v in card.ocean.items() if k not in ("arrivals", "noise")}
    return replace(public, noise=noise, ocean=ocean)


def _without_file_names(card: ModelCard) -> ModelCard:
    """The card without the names of the user's files, and likewise its parent models' cards."""
    summary = re.sub(
        r"trained from (?!(?:pre-trained weights|the base model) on )"
        rf".*?( on \S+ labels? in .*? of {_USERS_AUDIO})",
        r"trained from an earlier model\1",
        card.summary,
    )
    return replace(
        card,
        summary=summary.replace(_USERS_AUDIO, "audio"),
        started_from=card.started_from and _without_file_names(card.started_from),
        notes=[],
        doubts=[],
        unreadable={},
        earlier_model="",
        comparison=None,
    )
