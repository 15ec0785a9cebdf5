"""`nox` runs the checks. CONTRIBUTING.md lists the other sessions, and `.ci/run` runs them all."""

import re
import shlex
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["checks"]
nox.options.default_venv_backend = "uv|virtualenv"

ROOT = Path(__file__).parent
PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))
SOURCES = [
    ROOT / "core/seapam",
    ROOT / "cli/seapam_cli",
    *ROOT.glob("plugins/*/seapam_*/"),
    *ROOT.glob("examples/*/seapam_*/"),
    *ROOT.glob("examples/*/*.py"),
]
# The tests' workers fill the cores already, and a BLAS thread that waits would spin on one.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@nox.session
def checks(session: nox.Session) -> None:
    """Lint, types, import rules and tests. Further arguments go to pytest."""
    tools = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), "checks")
    session.install(*tools, *(f"--editable={path}" for path in [ROOT, *PLUGINS]))
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy", *SOURCES)
    session.run("lint-imports")
    # Work stealing keeps neighbouring tests, which share trained models, on one worker.
    workers = "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"
    # Many tests train the same networks, which need compiling only once.
    compiled = {
        "JAX_COMPILATION_CACHE_DIR": str(Path(session.create_tmp(), "compiled").absolute()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.1",
    }
    session.run("pytest", *workers, *session.posargs, env=ONE_THREAD | compiled)


@nox.session
def bellhop(session: nox.Session) -> None:
    """The ocean channel with a real BELLHOP, which is under the GPL and so is installed apart."""
    session.install("pytest", "hypothesis", "--editable=.[bellhop]")
    session.run("python", "-c", "import pelagic")  # without it, the tests would only be skipped
    session.run("pytest", "tests/simulation/test_bellhop.py")


@nox.session(venv_backend="venv", reuse_venv=False)
def install(session: nox.Session) -> None:
    """Install the last commit with pip: as the README says, then from git, then from wheels."""
    session.env["PIP_COMPILE"] = "0"  # most of what it would compile is never imported
    with tempfile.TemporaryDirectory() as scratch:
        clone, git = Path(scratch, "clone"), f"git+{ROOT.as_uri()}"
        session.run("git", "clone", "--quiet", ROOT, clone, external=True)
        readme = (clone / "README.md").read_text(encoding="utf-8")
        with session.chdir(clone):
            for command in re.findall(r"```sh\n(.*?)\n", readme)[0].split(" && "):
                session.run(*shlex.split(command), silent=True)
        _use(session)

        manatee = clone / "plugins/manatee"
        session.run("pip", "wheel", "--quiet", "--no-deps", "-w", scratch, clone, manatee)
        wheels = [str(path) for path in Path(scratch).glob("*.whl")]
        for packages in [git, f"{git}#subdirectory=plugins/manatee"], wheels:
            session.run("pip", "uninstall", "--quiet", "--yes", "seapam", "seapam-manatee")
            session.install(*packages)
            _use(session)
        _use(session, "generated_plugin.py")


@nox.session(python=["3.11", "3.13"], venv_backend="uv", reuse_venv=False)
def alone(session: nox.Session) -> None:
    """Each study from its wheel, with only the host and what the two of them declare."""
    with tempfile.TemporaryDirectory() as wheels:
        session.run("uv", "build", "--quiet", "--all-packages", "--wheel", "--out-dir", wheels)
        [host] = Path(wheels).glob("seapam-*.whl")
        for plugin in PLUGINS:
            [wheel] = Path(wheels).glob(f"seapam_{plugin.name}-*.whl")
            session.install("--exact", str(host), str(wheel))  # removes the last one's libraries
            _use(session, "alone.py", plugin.name)
        _resolve_for_windows(session, Path(wheels))


def _resolve_for_windows(session: nox.Session, wheels: Path) -> None:
    """Every library that pip would choose on Windows must have a wheel for it."""
    wanted, chosen = wheels / "wanted.txt", wheels / "chosen.txt"
    wanted.write_text("\n".join(wheel.as_uri() for wheel in wheels.glob("*.whl")))
    windows = "--quiet", "--python-platform=windows"
    session.run("uv", "pip", "compile", *windows, wanted, "--output-file", chosen)
    session.run("uv", "pip", "compile", *windows, chosen, "--only-binary=:all:")


def _use(session: nox.Session, script: str = "installed.py", *arguments: str) -> None:
    """Run one of the tests' scripts in an empty folder, away from the sources."""
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.run("python", ROOT / "tests" / script, *arguments, silent=True)
