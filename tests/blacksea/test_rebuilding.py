import json
from pathlib import Path

from seapam_blacksea.starter_training import scenes

REBUILD = ("blacksea", "rebuild-starter", "--data", "data", "--output", "new", "--steps", 1)


def test_the_starter_is_rebuilt_from_the_columns_that_its_page_lists(
    pam, save, sounds, monkeypatch
):
    monkeypatch.setattr(scenes, "SCENES_PER_ROUND", scenes._BATCH)
    rows = ["path,label,group,use"]
    for seed, (site, use) in enumerate([("bay", "train"), ("cape", "train"), ("reef", "check")]):
        made = sounds(10, 16_000, seed)
        for label, sound in (("weather", 0), ("vessel", made.ship())):
            save(f"data/{site}-{label}.wav", made.wind() + sound, 16_000)
            rows.append(f"{site}-{label}.wav,{label},{site},{use}")
    Path("data/recordings.csv").write_text("\n".join(rows))
    assert pam(*REBUILD).status == 0
    card = json.loads(Path("new/model.json").read_bytes())["card"]
    assert card["learned_from"]["clips"] == 4
    assert "not quite blind" in card["check_recordings"]["method"]


def test_a_corpus_that_lacks_a_column_or_a_file_is_refused_by_name(pam):
    Path("data").mkdir()
    for table, cause in (
        ("path,label,use\na.wav,vessel,train", "no column group"),
        ("path,label,group,use\na.wav,vessel,bay,train", "a.wav is listed"),
    ):
        Path("data/recordings.csv").write_text(table)
        refused = pam(*REBUILD)
        assert refused.status == 2
        assert cause in refused.err
