"""`pam bowhead rebuild-starter`, and `rebuild-weights`, which stops after its first round."""

from dataclasses import replace

from seapam import Training
from seapam.tools.sounds import animal_sounds
from seapam.tools.starters import Mixing, Round, StarterPlan, rebuild_command, weights_command
from seapam_bowhead.calls import LOOKALIKES, call_or_roar
from seapam_bowhead.recipe import SIMULATOR

# What the first round leaves unlearned: chiefly that a moan after a trill is the seal's own.
_HARDER = replace(
    SIMULATOR,
    calls={"bowhead": call_or_roar},
    lookalikes={**LOOKALIKES, animal_sounds.bearded_seals: 10, animal_sounds.seal_colony: 18},
    elsewhere=(animal_sounds.seal_colony,),
)
_MIXING = Mixing(
    far_carrying=True,
    song_share=0.4,
    scattered_db=7,
    speeds=(0.8, 1.0, 1.25),
    simulated_noise_share=0.3,
    engine_share=0.2,
    real_lookalike_share=0.1,
    slowest_share=0.2,
    silenced_share=0,
    strips=1,
    uses=2,
    mining_at=(0,),
)

PLAN = StarterPlan(
    steps=4500,
    rounds=(
        Round(_MIXING.scenes),
        Round(replace(_MIXING, simulator=_HARDER).scenes, steps_share=0.13, rate_scale=0.5),
    ),
    false_alarms_per_hour=10,
    stand_ins=("humpback", "right_whale_upcall"),
    # These seem to hold humpbacks, which pass for bowheads.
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
        "The bowhead starter model. It learned from simulated calls and song, among real and"
        " simulated sea noise, and has never met a real bowhead."
    ),
    credits={
        "Sea noise: SanctSound, NOAA and US Navy": "repository MIT",
        "Killer whales: Ocean Networks Canada and others (GitHub oceanhackweek/RiptideRemix)": (
            "repository MIT"
        ),
        "Sea noise, Gulf of Mexico: LADC-GEMM (GitHub micha2718l/dolphain)": "no terms stated",
        "Sea noise: GitHub ArnaudFelin/ClickLearn_DSTI_Project": "no terms stated",
        "Reef fish: GitHub alejora2402/Puerto_Morelos_Underwater_Sound_Catalog": "no terms stated",
        "Minke whales: GitHub macster110/jpam": "no terms stated",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Manatee calls: GitHub ra-mss (EDI edi.2108.1)": "no terms stated, or repository MIT",
    },
    check_caveat=(
        "They are not quite blind: an earlier model's false alarm at the bearded seal led to more"
        " simulated seals in this model's training."
    ),
    never_tested=(
        "real bowheads",
        "real sea ice, airguns, walruses, belugas, narwhals, and any Arctic mooring",
        "more than one recording of bearded seals",
        "tape recordings",
    ),
)

rebuild_starter = rebuild_command("bowhead", PLAN)
rebuild_weights = weights_command("bowhead", PLAN)
