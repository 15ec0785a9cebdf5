"""OpenSoundscape and pypam on the audio that `pam run` is timed on, in their own environments."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import measure, peer_python

import seapam
from seapam.models.folder import load_model
from timing.audio import Audio, kept
from timing.bench import Bench, Cell, Job, Measurement, TimingTable, about, lines_in
from timing.running import CALIBRATION_DB, usual_audio

OPENSOUNDSCAPE, PYPAM = "opensoundscape==0.13.2", "lifewatch-pypam==1.0.0"
TIME, BANDS = "Time", "pypam, hybrid millidecade bands"
EQUAL_WINDOWS_S = (1, 20)


def resnet(window_s: int) -> str:
    return f"OpenSoundscape, ResNet-18, {window_s} s windows"


def equal(window_s: int) -> str:
    return f"OpenSoundscape, the manatee's layers, {window_s} s windows"


def pypam_command(python: Path, audio: Path, output: Path) -> list[object]:
    return [python, Path(__file__).with_name("pypam_bands.py"), audio, output, CALIBRATION_DB]


def _pypam(bench: Bench) -> Job:
    audio, output = usual_audio(bench, "blacksea"), bench.output / "bands.npz"
    [file] = audio.folder(bench.work).iterdir()
    return Job(
        pypam_command(peer_python(bench.pypam, PYPAM), file, output),
        lambda _: about("minutes", len(np.load(output)["time"]), audio.minutes),
        file.parent,
        before=bench.output.mkdir,
    )


def _opensoundscape(bench: Bench, window_s: int, like_ours: bool) -> partial[Measurement]:
    """What the audio holds makes no difference to its time."""
    python = peer_python(bench.opensoundscape, OPENSOUNDSCAPE)
    command = [python, Path(__file__).with_name("opensoundscape_predict.py")]
    command += ["--window-s", window_s, *(["--like", _our_layers(bench.work)] if like_ours else [])]
    audio = usual_audio(bench, "manatee")
    trial = Audio("manatee", bench.scaled(12 if like_ours else 2))
    files = [next(each.folder(bench.work).iterdir()) for each in (trial, audio)]
    return partial(_at_its_best, command, *files, audio.seconds / window_s)


def _at_its_best(
    command: list[object], trial: Path, audio: Path, windows: float, output: Path
) -> Measurement:
    [setting] = re.findall(r"fastest: (\d+) (\d+)", measure([*command, trial]).printed)

    def check(_: str) -> str:
        scored = about("windows", lines_in(output / "scores.csv") - 1, windows)
        return "{}, in batches of {} with {} loader processes".format(scored, *setting)

    timed = [*command, audio, "--setting", *setting, "--scores", output / "scores.csv"]
    return Job(timed, check, audio.parent, before=output.mkdir)(output)


def _our_layers(work: Path) -> Path:
    """The manatee starter's spectrogram and convolutions. Normalisation is folded into them."""

    def make(folder: Path) -> None:
        registry = seapam.load_plugins()
        model = load_model(None, registry.study("manatee"), registry)
        module: Any = model.module()
        convolutions = [layer.conv for layer in (*module.shapes, module.spectrum, *module.context)]
        layers = [
            {
                "channels": (conv.in_features, conv.out_features),
                "kernel_size": conv.kernel_size,
                "stride": conv.strides,
                "dilation": conv.kernel_dilation,
                "padding": 0 if conv is module.head else [sum(pair) // 2 for pair in conv.padding],
            }
            for conv in (*convolutions, module.head)
        ]
        featuriser: Any = model.recipe.featuriser
        ours = {**asdict(featuriser), "bins": featuriser.frame_shape[0], "layers": layers}
        (folder / "layers.json").write_text(json.dumps(ours))

    return kept(work / "models" / "manatee-layers", make) / "layers.json"


def _cells(bench: Bench) -> Iterator[Cell]:
    for window_s in (1, 6):
        yield Cell(resnet(window_s), TIME, partial(_opensoundscape, bench, window_s, False))
    for window_s in EQUAL_WINDOWS_S:
        yield Cell(equal(window_s), TIME, partial(_opensoundscape, bench, window_s, True))
    yield Cell(BANDS, TIME, partial(_pypam, bench))


PEERS = TimingTable(
    "peers",
    f"`{OPENSOUNDSCAPE}` and `{PYPAM}` on the same two hours, as whole processes, once each."
    " OpenSoundscape gets the fastest of five settings of batch size and loader processes, from a"
    " trial that is not counted. Its ResNet-18 has about 11 million parameters, and our networks"
    " about 200,000. So it is also timed with the manatee starter's convolutions, on a spectrogram"
    " with the same rate, window, hop and bins. Longer windows cost it less, but give only one"
    " score each.",
    _cells,
)
