"""The name and labels of the study, and the words that people use for the labels."""

from seapam import Soundscape

STUDY = "blacksea"

AMBIENT, VESSEL, WHISTLE, CLICK, FISH = "ambient", "vessel", "whistle", "click", "fish_invertebrate"
SOURCES = VESSEL, WHISTLE, CLICK, FISH
BIOLOGICAL = "biological"  # the paper's third class

SOUNDSCAPE = Soundscape(
    background=AMBIENT,
    bands_hz={WHISTLE: (1200, 22_000), CLICK: (2000, 21_000)},
    min_rates_hz={WHISTLE: 16_000, CLICK: 16_000},
    synonyms={
        **dict.fromkeys(("vessels", "vessel noise"), VESSEL),
        "whistles": WHISTLE,
        "clicks": CLICK,
        **dict.fromkeys(("fish/invertebrate", "fish/invertebrate sounds"), FISH),
    },
    keywords={  # sections 2.3 and 2.4
        **dict.fromkeys(("background", "ambient", "noise"), AMBIENT),
        **dict.fromkeys(("vessel", "ship", "motor"), VESSEL),
        **dict.fromkeys(("whale", "dolphin", "porpoise", "biol"), BIOLOGICAL),
    },
)
