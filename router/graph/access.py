"""Who may use a road or pass a junction."""

from enum import IntEnum


class Access(IntEnum):
    OPEN = 0
    DESTINATION = 1  # at a trip's ends only
    PRIVATE = 2  # likewise, and more reluctantly
    CLOSED = 3
