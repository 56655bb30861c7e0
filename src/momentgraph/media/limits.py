"""The limits that a container is opened with."""

from momentgraph.utils.limits import HOURS, PIXELS, check_duration, check_frame_size

__all__ = ["MAX_HOURS", "MAX_PIXELS", "check_duration", "check_frame_size"]

MAX_HOURS, MAX_PIXELS = HOURS.most, PIXELS.most
