import json
import tarfile
from pathlib import Path

import pytest

import seapam
from seapam.models.card import ModelCard

RELEASED = Path(__file__).parents[1] / "released" / "e05b9bf.tar.xz"


def rewritten(card):
    """A card's JSON text after it has been read and written, which shows the keys' order too."""
    return json.dumps(ModelCard.from_json(card).as_json())


@pytest.mark.parametrize("name", ["manatee", "humpback", "dolphin", "bowhead", "blacksea"])
def test_shipping_a_starter_changes_nothing(name, tmp_path):
    starter = seapam.load_plugins().study(name).starter
    (tmp_path / starter.parent.name).mkdir()
    copy = tmp_path / starter.parent.name / starter.name
    seapam.ship(name, starter, copy, learned_from="the same")
    old, new = (json.loads((folder / "model.json").read_bytes()) for folder in (starter, copy))
    assert json.dumps(new) == json.dumps(old)


def test_released_cards_are_written_as_they_were_read():
    with tarfile.open(RELEASED) as archive:
        files = [archive.extractfile(m) for m in archive if m.name.endswith("/model.json")]
        cards = [json.load(file)["card"] for file in files]
    assert len(cards) == 3
    assert list(map(rewritten, cards)) == list(map(json.dumps, cards))


def test_unknown_null_and_empty_entries_are_kept():
    card = {"licence": {"by": "us"}, "notes": [], "seed": 0, "started_from": {"summary": None}}
    assert rewritten(card) == json.dumps(card)
    assert ModelCard.from_json(card).started_from.summary == ""
