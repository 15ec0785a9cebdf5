"""`pam blacksea rebuild-starter`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seapam import Training
from seapam.tools.starters import Round, StarterPlan, rebuild_command
from seapam_blacksea.recipe import SIMULATED_WEIGHTS
from seapam_blacksea.starter_training.corpus import QUIET_KINDS, WHALE_KINDS, load_clips
from seapam_blacksea.starter_training.pool import ScenePool

if TYPE_CHECKING:
    from flax import nnx

# Taken off each source's logit, so that one threshold suits all: real ships are subtler than
# simulated ones, and much else knocks and crackles as fish do.
_LOGIT_OFFSETS = np.array([-0.3, 0, 0, 0.3], np.float32)


def _with_offsets(module: "nnx.Module") -> "nnx.Module":
    from flax import nnx

    copy: Any = nnx.clone(module)
    copy.logits.bias[...] -= _LOGIT_OFFSETS
    return copy


PLAN = StarterPlan(
    steps=5000,
    training=Training(
        example_s=5,
        batch_size=256,
        learning_rate=3e-3,
        optimiser="adamw",
        weight_decay=0.4,
        epochs=20,
        warm_up_epochs=1,
    ),
    rounds=(Round(ScenePool, steps_share=0.4), Round(ScenePool)),
    adjusted=_with_offsets,
    weights_name=SIMULATED_WEIGHTS.name,
    load=load_clips,
    folds=6,
    least_threshold=0.7,
    subsets={
        "DeepShip": lambda clip: clip.group == "deepship",
        "SanctSound": lambda clip: clip.group.startswith("sanctsound"),
        "weather, fish and shrimp": lambda clip: clip.kind in QUIET_KINDS,
        "whales and seals": lambda clip: clip.kind in WHALE_KINDS,
        "humpbacks": lambda clip: clip.kind == "humpback",
        "killer whales": lambda clip: clip.kind == "killer_whale",
    },
    summary=(
        "The Black Sea starter model. It learned from simulated sources and from real clips,"
        " none of them from the Black Sea, whose lesser sounds are model-labelled."
    ),
    credits={
        "Vessels, animals and weather: SanctSound, NOAA and US Navy": "repository MIT",
        "Vessels: DeepShip (GitHub irfankamboh)": "no terms stated",
        "Humpbacks and sea noise, Samaná Bay: acodet (GitHub vskode/acodet)": "repository MIT",
        "Right whales and sea noise: DCLDE 2013": "no terms stated",
        "Humpback song, Glacier Bay: US National Park Service": "public domain",
        "Aircraft: GitHub DombroskiJulia/ManateeAirplaneNoise": "no terms stated",
        "Deep water, Gulf of Mexico: LADC-GEMM (GitHub micha2718l/dolphain)": "no terms stated",
        "Reef fish: GitHub alejora2402/Puerto_Morelos_Underwater_Sound_Catalog": "no terms stated",
        "Killer whales and humpbacks: Ocean Networks Canada and others"
        " (GitHub oceanhackweek/RiptideRemix)": "repository MIT",
        "Minke whales and sea noise: GitHub macster110/jpam": "no terms stated",
        "Humpback song, Oregon: OOI (GitHub whaledr/whalebooks)": "no terms stated",
        "Sea noise: GitHub ArnaudFelin/ClickLearn_DSTI_Project": "no terms stated",
    },
    left_out_caveat=(
        "A source is found in a clip if any window has it. The features, the simulations and the"
        " thresholds were chosen with these clips in view, so the figures are optimistic. Clips"
        " of whales over a plain engine, by model labels, count on neither side for vessels."
        " Only the first 90 s of a recording count, unless it is of weather, fish or shrimp."
    ),
    check_caveat=(
        "They are not quite blind, as earlier models were scored on them. Only their"
        " whistles are labelled, so a source that is given as absent may be there."
    ),
    never_tested=(
        "the Black Sea, or any recording from Europe but one of dolphins",
        "harbour porpoises, whose clicks lie far above the band that it hears",
        "long recordings, and so the share of time that it gives a faint or distant vessel",
        "real sea ice, pile driving, airguns, turbines, surf and rivers",
        "towed, drifting and dipped hydrophones",
    ),
)

rebuild_starter = rebuild_command("blacksea", PLAN)
