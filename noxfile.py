"""`nox` runs the checks. `nox -s install` tries the ways that users install pam."""

import shutil
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["checks"]
nox.options.default_venv_backend = "uv|virtualenv"

ROOT = Path(__file__).parent
PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))
SOURCES = [ROOT / "core/seapam", ROOT / "cli/seapam_cli", *ROOT.glob("plugins/*/seapam_*/")]


@nox.session
def checks(session: nox.Session) -> None:
    """Lint, types, import rules and tests. Further arguments go to pytest."""
    tools = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), "checks")
    session.install(*tools, *(f"--editable={path}" for path in [ROOT, *PLUGINS]))
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy", *SOURCES)
    session.run("lint-imports")
    session.run("pytest", *session.posargs)


@nox.session
def bellhop(session: nox.Session) -> None:
    """The ocean channel with a real BELLHOP, which is under the GPL and so is installed apart."""
    session.install("pytest", "hypothesis", "--editable=.[bellhop]")
    session.run("python", "-c", "import pelagic")  # without it, the tests would only be skipped
    session.run("pytest", "tests/ocean/test_bellhop.py")


@nox.session(venv_backend="venv", reuse_venv=False)
@nox.parametrize("source", ["wheels", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install with pip, from built wheels or the last commit, and run the main job elsewhere."""
    with tempfile.TemporaryDirectory() as scratch, session.chdir(scratch):
        if source == "wheels":
            session.run("pip", "wheel", "--quiet", "--no-deps", ROOT, *PLUGINS)
            packages = [str(path) for path in sorted(Path(scratch).glob("*.whl"))]
        else:
            repository = f"git+{ROOT.as_uri()}"
            packages = [repository, f"{repository}#subdirectory=plugins/manatee"]
        session.run("python", "-m", "venv", "env")
        python = shutil.which("python", path=next(Path(scratch).glob("env/[bS]*/")))
        assert python
        session.run(
            python, "-m", "pip", "install", "--quiet", "--no-compile", *packages, external=True
        )
        session.run(python, ROOT / "tests/installed.py", ROOT / "examples", external=True)
