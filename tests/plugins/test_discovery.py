import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import seapam
from seapam.plugins import installing, registry

STRANGER = '''
from pathlib import Path
from typing import Annotated
import numpy as np
from seapam import Command, Header, Reader, Reporter, hookimpl

class Raw:
    def __init__(self, path):
        self.samples = np.fromfile(path, "float32")[:, None]
        self.header = Header(48_000, 1, len(self.samples))
    def read(self, start, stop):
        return self.samples[start:stop]
    def close(self):
        pass

def greet(name: str, *, times: Annotated[int, "How often."] = 1):
    """Say hello."""
    return f"hello {name} " * times

@hookimpl
def seapam_readers():
    return [Reader("raw", (".raw",), Raw)]

@hookimpl
def seapam_reporters():
    return [Reporter("count", lambda r: (r.folder / "n.txt").write_text(str(len(r.detections("manatee")))))]

@hookimpl
def seapam_commands():
    return [Command("kelp greet", greet)]
'''  # fmt: skip  # noqa: E501


def test_each_plugin_is_listed_with_its_version_and_parts(pam, install_plugin):
    install_plugin("kelp", STRANGER)
    plugins = {plugin["name"]: plugin for plugin in json.loads(pam("list-plugins", "--json").out)}
    assert plugins["manatee"]["provides"]["studies"] == ["manatee"]
    assert plugins["builtin"]["provides"]["reporters"] == ["html"]
    assert (plugins["kelp"]["version"], plugins["kelp"]["provides"]["readers"]) == ("2.5", ["raw"])
    assert "readers: raw" in pam("list-plugins").out


def test_a_strangers_reader_reporter_and_command_work(pam, install_plugin, sea):
    install_plugin("kelp", STRANGER)
    sea(4, [1, 3]).astype(np.float32).tofile("a.raw")
    assert pam("run", "manatee", "--input", ".").status == 0
    assert Path("pam-results/n.txt").read_text() == "2"
    assert pam("kelp", "greet", "sea", "--times", 2).out.count("hello sea") == 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import kelp_forest", "No module named 'kelp_forest'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('needs a licence')", "needs a licence"),
        ("import seapam\n@seapam.hookimpl\ndef seapam_studies(): return 1 / 0", "ZeroDivision"),
    ],
)
def test_a_broken_plugin_is_named_and_disables_only_itself(
    pam, install_plugin, save, sea, source, cause
):
    install_plugin("kelp", source)
    listing = pam("list-plugins")
    assert listing.status == 0
    assert "kelp" in listing.out
    assert cause in listing.out
    assert pam("run", "manatee", "--input", save("a.wav", sea(2))).status == 0
    broken_run = pam("run", "kelp", "--input", "a.wav")
    assert broken_run.status == 1
    assert cause in broken_run.err


def test_a_command_that_cannot_be_offered_leaves_the_others_working(pam, install_plugin):
    install_plugin("kelp", STRANGER.replace("name: str", "name: int | str"))
    assert pam("list-plugins").status == 0
    assert "'kelp greet' is disabled" in pam("kelp", "greet", "sea").err


def test_a_misspelt_study_gets_a_suggestion(pam):
    result = pam("run", "manatees", "--input", ".")
    assert result.status == 2
    assert "Did you mean manatee?" in result.err


@pytest.mark.parametrize(
    ("origin", "installer", "expected"),
    [
        (
            {"url": "https://example.org/pam", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip",
            "git+https://example.org/pam@abc#subdirectory=plugins/manatee",
        ),
        (
            {"url": Path(__file__).parents[2].as_uri(), "dir_info": {"editable": True}},
            "uv",
            str(Path(__file__).parents[2] / "plugins" / "manatee"),
        ),
        ({"url": "file:///gone/seapam.whl"}, "pip", "./plugins/manatee"),
    ],
)
def test_a_missing_study_gets_the_command_that_fits_how_the_host_was_installed(
    monkeypatch, origin, installer, expected
):
    files = {"direct_url.json": json.dumps(origin), "INSTALLER": installer}
    host = SimpleNamespace(requires=installing.distribution("seapam").requires, read_text=files.get)
    monkeypatch.setattr(installing, "distribution", lambda name: host)
    with pytest.raises(seapam.UsageError, match="not installed") as refusal:
        registry.Registry(()).study("manatee")
    assert expected in str(refusal.value)
    assert ("uv pip install" if installer == "uv" else "-m pip install") in str(refusal.value)
