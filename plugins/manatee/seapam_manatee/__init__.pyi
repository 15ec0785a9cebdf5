from .counting.command import count as count
from .counting.outcome import Count as Count
