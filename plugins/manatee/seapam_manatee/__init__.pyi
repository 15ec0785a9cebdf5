from .counting.command import count as count
from .counting.estimate import Count as Count
