"""`pam listen`."""

import json
import sys
import warnings
from typing import Annotated

import typer

import seapam
from seapam_cli.options import ModelFolder, StudyName, Threshold
from seapam_cli.terminal import complain


def listen(
    study: StudyName,
    sample_rate: Annotated[int, typer.Option(metavar="HZ", help="Of the incoming audio.")],
    model: ModelFolder = None,
    threshold: Threshold = None,
) -> None:
    """Find calls live: 16-bit mono PCM on standard input, a line of JSON for each call.

    Example:
      ffmpeg -i a.flac -f s16le -ac 1 -ar 48000 - | pam listen manatee --sample-rate 48000
    """
    if sys.stdin is None or sys.stdin.isatty():
        raise seapam.UsageError("Pipe audio into this command. pam listen --help has an example.")
    # A buffered reader that is still waiting for input would hold up the exit.
    with (
        open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pcm,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("always", module=r"seapam\.")
        warnings.showwarning = lambda message, *_, **__: complain(str(message), "Warning")
        for call in seapam.listen(study, pcm, sample_rate, model=model, threshold=threshold):
            known = {name: value for name, value in call.rounded()._asdict().items() if value != ()}
            print(json.dumps(known), flush=True)
