import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from seapam.base.storage import file_hash
from seapam_cli.app import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture
def pam(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def call(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ending.value.code or 0, out=out, err=err)

    return call


@pytest.fixture(scope="session")
def shared():
    """Public recordings that are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not beside this checkout")
    return folder


@pytest.fixture(scope="module")  # while it runs, Playwright holds the thread's event loop
def browser():
    """The system's own Chromium, headless. Nothing is downloaded."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not installed; on Debian, `apt-get install chromium`")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A Playwright page. An error in its scripts fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="session")
def sea():
    """Noise with 0.3 s squeaks that start at the given times, made without the simulator."""

    def make(duration_s, calls_s=(), rate_hz=48_000, seed=0, pitch_hz=3000):
        samples = 0.01 * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))
        time = np.linspace(-1, 1, round(0.3 * rate_hz))
        phase = 2 * np.pi * np.cumsum(pitch_hz * (1 - 0.12 * time**2)) / rate_hz
        partials = [(n, a) for n, a in [(1, 1), (2, 1.2), (3, 0.6)] if n * pitch_hz < rate_hz / 2]
        squeak = sum(a * np.sin(n * phase) for n, a in partials) * (1 - time**8)
        for start_s in calls_s:
            samples[round(start_s * rate_hz) :][: len(squeak)] += 0.02 * squeak
        return samples

    return make


@pytest.fixture
def save(tmp_path):
    def write(name, samples, rate_hz=48_000, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", rate_hz, samples[0].size, **options) as file:
            for start in range(0, len(samples), 48_000):  # Vorbis crashes on one large write
                file.write(samples[start : start + 48_000])
        return path

    return write


@pytest.fixture(scope="session")
def as_if_written():
    """Records made-up tables in a results folder as the run's own."""

    def record(folder, *names):
        settings = json.loads(Path(folder, "run.json").read_bytes())
        settings["sha256"] |= {name: file_hash(Path(folder, name)) for name in names}
        Path(folder, "run.json").write_text(json.dumps(settings))

    return record


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Makes a one-module distribution importable, with its entry point."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    modules = []

    def install(name, source, requires="seapam"):
        modules.append(f"plugin_{name}")
        (site / f"plugin_{name}.py").write_text(source)
        info = site / f"stranger_{name}-2.5.dist-info"
        info.mkdir()
        metadata = f"Name: stranger-{name}\nVersion: 2.5\nRequires-Dist: {requires}\n"
        (info / "METADATA").write_text(metadata)
        (info / "entry_points.txt").write_text(f"[seapam]\n{name} = plugin_{name}\n")

    yield install
    for module in modules:
        sys.modules.pop(module, None)
