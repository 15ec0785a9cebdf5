"""The commands that turn a run's results into the paper's figures."""

from seapam import Command
from seapam_bowhead.ice.command import ice_command
from seapam_bowhead.seasons.command import presence_command
from seapam_bowhead.songs.command import songs_command

COMMANDS = [
    Command("bowhead presence", presence_command),
    Command("bowhead songs", songs_command),
    Command("bowhead ice", ice_command),
]
