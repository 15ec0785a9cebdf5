from .ice.command import SeaIce as SeaIce, sea_ice as sea_ice
from .seasons.command import Presence as Presence, presence as presence
from .songs.command import Songs as Songs, song_types as song_types
