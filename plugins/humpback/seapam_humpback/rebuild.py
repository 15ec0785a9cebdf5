"""`pam humpback rebuild-starter`, and `rebuild-weights`, which stops after its first round."""

from dataclasses import replace
from functools import partial

from seapam import Training
from seapam.tools.starters import (
    Mixing,
    Round,
    StarterPlan,
    load_corpus,
    rebuild_command,
    weights_command,
)

_MIXING = Mixing(
    far_carrying=True,
    speeds=(0.8, 0.9, 1.0, 1.12, 1.25),
    simulated_noise_share=0.3,
    engine_share=0.2,
    real_lookalike_share=0.15,
    as_recorded_share=0.15,
    slowest_share=0.25,
    silenced_share=0,
    strips=1,
    uses=2,
    mining_at=(0, 0.4),
)
# Song dominates the other rounds, and leaves the network unsure of a clear call on its own.
_SINGLE_CALLS = replace(_MIXING, song_share=0.4, scattered_db=9, uses=3, mining_at=(0,))

PLAN = StarterPlan(
    steps=3500,
    rounds=(
        Round(_MIXING.scenes),
        Round(_MIXING.scenes, steps_share=2 / 7, rate_scale=0.5),
        Round(_SINGLE_CALLS.scenes, steps_share=2 / 7, rate_scale=0.5),
    ),
    false_alarms_per_hour=10,
    load=partial(load_corpus, loose=True),
    doubted=tuple(
        f"audio/sanctsound/SanctSound_{name}"
        for name in (
            "CI02_02_graywhale_20190425T012924Z_33dBgain.flac",
            "OC02_02_UnknownAnthro_20190815T233301Z.mp3",
            "OC02_02_bluewhale_20191028T005013Z.mp3",
            "OC02_03_sonar_20191209T194850Z.flac",
            "OC03_02_rain_20191106T160341Z_30dBgain.mp3",
            "SB03_09_dolphins_20200426T030912Z.flac",
        )
    ),
    training=Training(example_s=24, batch_size=8, learning_rate=4e-3),
    summary=(
        "The humpback starter model. It learned from simulated songs and social calls, and from"
        " real ones whose times are model-labelled, among real and simulated sea noise."
    ),
    credits={
        "Humpback song and noise, Samaná Bay: acodet (GitHub vskode/acodet)": "repository MIT",
        "Humpbacks and sea noise: SanctSound, NOAA and US Navy": "repository MIT",
        "Humpback song, Glacier Bay: US National Park Service": "public domain",
        "Right whale upcalls: DCLDE 2013": "no terms stated",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Manatee calls: GitHub ra-mss (EDI edi.2108.1)": "no terms stated, or repository MIT",
    },
    left_out_caveat=(
        "The simulator, the look-alikes and the training were designed with these recordings in"
        " view."
    ),
    never_tested=(
        "humpbacks of the southern hemisphere or the Indian Ocean",
        "the start, end and band of real calls, which nobody marked",
        "bowheads, walruses, belugas, sea ice, and right whales' calls other than upcalls",
        "tape recordings",
        "long recordings from places without humpbacks",
    ),
)

rebuild_starter = rebuild_command("humpback", PLAN)
rebuild_weights = weights_command("humpback", PLAN)
