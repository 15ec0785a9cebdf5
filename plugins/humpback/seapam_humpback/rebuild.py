"""`pam humpback rebuild-starter`, and `rebuild-weights`, which stops after its first round."""

from dataclasses import replace
from functools import partial

from seapam import Training
from seapam.tools.sounds import animal_sounds
from seapam.tools.starters import (
    Mixing,
    Round,
    StarterPlan,
    load_corpus,
    rebuild_command,
    weights_command,
    with_lookalike_classes,
)
from seapam_humpback.calls import LOOKALIKES, hard_call
from seapam_humpback.study import SIMULATOR

_MIXING = Mixing(
    far_carrying=True,
    song_share=0.62,
    scattered_db=7,
    speeds=(0.8, 0.9, 1.0, 1.12, 1.25),
    simulated_noise_share=0.3,
    engine_share=0.2,
    real_lookalike_share=0.15,
    as_recorded_share=0.15,
    slowest_share=0.25,
    silenced_share=0,
    strips=0.7,
    mining_at=(0, 0.35, 0.65),
)
# Real humpbacks' cries and grunts are nearer than simulated ones to these other animals' sounds.
_NEAREST = {
    animal_sounds.killer_whale: 10,
    animal_sounds.killer_whale_pod: 4,
    animal_sounds.barks: 3,
    animal_sounds.chirps: 2,
    animal_sounds.minke_train: 10,
}
_WITH_REAL_AUDIO = replace(
    _MIXING,
    as_recorded_share=0.22,
    simulator=replace(SIMULATOR, calls={"humpback": hard_call}, lookalikes=LOOKALIKES | _NEAREST),
)

PLAN = StarterPlan(
    steps=17_000,
    rounds=(
        Round(with_lookalike_classes(_MIXING)),
        Round(_WITH_REAL_AUDIO.scenes, steps_share=0.12, rate_scale=0.3),
    ),
    first_round_share=0.5,
    # Not set by a rate, which a single bout of another animal would decide.
    least_threshold=0.65,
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
    training=Training(example_s=24, batch_size=8, learning_rate=4e-3, weight_decay=0.03),
    summary=(
        "The humpback starter model. It learned from simulated songs and social calls, and from"
        " real ones whose times are model-labelled, among real and simulated sea noise."
    ),
    credits={
        "Humpback song and noise, Samaná Bay: acodet (GitHub vskode/acodet)": "repository MIT",
        "Humpbacks and sea noise: SanctSound, NOAA and US Navy": "repository MIT",
        "Humpback song, Glacier Bay: US National Park Service": "public domain",
        "Humpback song, Oregon: OOI (GitHub whaledr/whalebooks)": "no terms stated",
        "Humpbacks' social calls and killer whales: Ocean Networks Canada and others"
        " (GitHub oceanhackweek/RiptideRemix)": "repository MIT",
        "Sea noise, Gulf of Mexico: LADC-GEMM (GitHub micha2718l/dolphain)": "no terms stated",
        "Sea noise: GitHub ArnaudFelin/ClickLearn_DSTI_Project": "no terms stated",
        "Reef fish: GitHub alejora2402/Puerto_Morelos_Underwater_Sound_Catalog": "no terms stated",
        "Minke whales: GitHub macster110/jpam": "no terms stated",
        "Right whale upcalls: DCLDE 2013": "no terms stated",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Manatee calls: GitHub ra-mss (EDI edi.2108.1)": "no terms stated, or repository MIT",
    },
    left_out_caveat=(
        "The simulator, the look-alikes, the training and the threshold were chosen with these"
        " recordings in view."
    ),
    never_tested=(
        "humpbacks of the southern hemisphere or the Indian Ocean",
        "the start, end and band of real calls, which nobody marked",
        "real bowheads, walruses, belugas, sea ice and airguns",
        "real seals other than sea lions and one bearded seal",
        "right whales' calls other than upcalls",
        "tape recordings",
        "long recordings from places without humpbacks",
    ),
)

rebuild_starter = rebuild_command("humpback", PLAN)
rebuild_weights = weights_command("humpback", PLAN)
