"""Help, completion, and what they import."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer

from seapam_cli.app import build_app

HEAVY = {
    *("jax", "flax", "scipy", "pandas", "xarray", "onnxruntime", "matplotlib", "sklearn", "h5py"),
    *("rich.console", "pydantic", "filelock", "soundfile", "jinja2", "packaging"),
    *("seapam.pipeline.run", "seapam.results", "seapam.deployments"),
}
NOISY = """
import sys
print("loading")
print("old", file=sys.stderr)
raise RuntimeError("no licence")
"""


def commands(group, words=("pam",)):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, (*words, name))
        else:
            yield [*words, name], command


def test_every_commands_help_has_an_example_that_it_accepts(pam):
    every = list(commands(typer.main.get_command(build_app())))
    assert ["pam", "bowhead", "ice"] in [words for words, _ in every]
    for words, command in every:
        examples = pam(*words[1:], "--help").out.partition("Example")[2].partition("\n\n")[0]
        of_command = re.findall(rf"\b{' '.join(words)}\b(.*)", examples)
        assert of_command, words
        for arguments in of_command:
            command.make_context(words[-1], shlex.split(arguments))  # raises on wrong usage


@pytest.fixture
def complete(pam, monkeypatch):
    """What each shell's script asks when Tab is pressed at the end of a line."""

    def ask(shell, line):
        words = line.split(" ")
        for name, value in {
            "_PAM_COMPLETE": f"complete_{shell}",
            "COMP_WORDS": line,
            "COMP_CWORD": str(len(words) - 1),
            "_TYPER_COMPLETE_ARGS": line,
            "_TYPER_COMPLETE_WORD_TO_COMPLETE": words[-1],
            "_TYPER_COMPLETE_FISH_ACTION": "get-args",
        }.items():
            monkeypatch.setenv(name, value)
        return pam()

    return ask


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pam ex", "export experiment"),
        ("pam bowhead s", "songs"),
        ("pam bowhead ice --l", "--latitude --longitude"),
        ("pam run b", "blacksea bowhead"),
        ("pam run bowhead,b", "bowhead,blacksea"),
        ("pam run all --time", "--timezone --time-pattern"),
        ("pam train manatee --input a b --recipe paper-c", "paper-cnn"),
        ("pam train manatee --recipe=d", "default"),
        ("pam train narwhal --recipe ", ""),
        ("pam experiment manatee s", "search"),
        ("pam export out --format ", "raven audacity pars clips"),
        ("pam run manatee --input ", ""),  # so the shell completes paths
        ("pam run manatee --input a ", ""),
        ("pam experiment manatee --input a ", ""),
    ],
)
def test_completion_offers_what_fits(complete, line, offered):
    assert complete("bash", line).out.split() == offered.split()


@pytest.mark.parametrize(
    ("shell", "answer"),
    [
        ("bash", "manatee"),
        ("zsh", "_arguments '*: :((\"manatee\"))'"),
        ("fish", "manatee"),
        ("powershell", "manatee::: "),
    ],
)
def test_a_noisy_broken_plugin_spoils_no_shells_completion(complete, install_plugin, shell, answer):
    install_plugin("kelp", NOISY)
    asked = complete(shell, "pam run man")
    assert (asked.out, asked.err) == (f"{answer}\n", "")


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("pam"), reason="needs pam in bash")
def test_the_script_that_bash_is_given_completes():
    press_tab = "COMP_WORDS=(pam listen man); COMP_CWORD=2; _pam_completion pam; echo $COMPREPLY"
    script = f'eval "$(_PAM_COMPLETE=source_bash pam)"; {press_tab}'
    assert subprocess.check_output(["bash", "-c", script], text=True) == "manatee\n"


def test_help_and_the_list_of_plugins_import_nothing_heavy():
    code = (
        "import contextlib, sys; from seapam_cli.app import main\n"
        "for word in ('--help', 'list-plugins'):\n"
        "    with contextlib.suppress(SystemExit): main([word])\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code], text=True, capture_output=True, check=True)
    imported = set(done.stderr.split())
    assert "seapam_manatee.study" in imported
    assert not imported & HEAVY
