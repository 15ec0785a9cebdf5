import json
import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("e05b9bf")
    with tarfile.open(Path(__file__).with_name("e05b9bf.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def answers(unpacked, tmp_path, pam):
    """Copies the stored files into the working folder, as if they had been made there."""
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    answers = json.loads(Path("answers.json").read_bytes())
    for path in tmp_path.rglob("run.json"):
        text = path.read_text(encoding="utf-8").replace(answers["made_in"], tmp_path.as_posix())
        path.write_text(text, encoding="utf-8")
    return answers


@pytest.fixture
def undrawn(monkeypatch):
    """Skips the slow rendering of figures."""

    def save(figure, target, **options):
        if isinstance(target, Path):
            target.write_bytes(b"")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)
