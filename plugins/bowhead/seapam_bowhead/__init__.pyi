from .ice.command import SeaIce as SeaIce, sea_ice as sea_ice
from .seasons.command import Presence as Presence, presence as presence
from .songs.analysis import Songs as Songs
from .songs.command import song_types as song_types
