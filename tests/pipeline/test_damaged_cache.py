"""Whatever has happened to the cache, a rerun gives the first run's tables."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import seapam
from seapam.pipeline.scheduling import open_cache

CACHE = Path("pam-results/.cache/memo.sqlite")


def execute(statement):
    with closing(sqlite3.connect(CACHE)) as database, database:
        database.execute(statement)


def set_byte(offset, value):
    content = bytearray(CACHE.read_bytes())
    content[offset] = value
    CACHE.write_bytes(content)


DAMAGE = {
    "a cut value": lambda: execute("UPDATE memo SET value = substr(value, 1, 20)"),
    "a changed digit": lambda: execute("UPDATE memo SET value = replace(value, '0.99', '0.11')"),
    "other JSON": lambda: execute("UPDATE memo SET value = '[[], [], []]'"),
    "another key's value": lambda: execute(
        "UPDATE memo SET value = (SELECT value FROM memo ORDER BY length(value) DESC)"
    ),
    "no text": lambda: execute("UPDATE memo SET value = CAST(x'ff80' AS TEXT)"),
    "no value": lambda: execute("UPDATE memo SET value = NULL"),
    "other columns": lambda: execute("ALTER TABLE memo RENAME COLUMN value TO other"),
    "a cut file": lambda: CACHE.write_bytes(CACHE.read_bytes()[:5000]),
    "marked read-only": lambda: set_byte(18, 9),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt(pam, save, sea, damage):
    save("drive/a.wav", sea(4, [1, 2.5]))
    save("drive/b.wav", sea(4, [2], seed=1))
    first = seapam.run("manatee", "drive").detections("manatee")
    assert len(first) == 3
    sound = CACHE.read_bytes()
    DAMAGE[damage]()
    assert CACHE.read_bytes() != sound
    assert pam("run", "manatee", "--input", "drive").status == 0
    assert seapam.Results("pam-results").detections("manatee").equals(first)


def test_no_changed_byte_gives_a_wrong_value_or_an_error(tmp_path):
    path, rng = tmp_path / "memo.sqlite", np.random.default_rng(0)
    values = {key: rng.random(20).tolist() for key in range(30)}
    with open_cache(path) as cache:
        for key, value in values.items():
            cache.put(key, value)
    sound = path.read_bytes()
    for offset in [*range(14, 60), *rng.choice(np.flatnonzero(list(sound)), 40)]:
        damaged = bytearray(sound)
        damaged[offset] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        with open_cache(path) as cache:
            assert all(cache.get(key) in (None, value) for key, value in values.items())
            cache.put("new", 1)
