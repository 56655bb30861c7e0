"""What a file may ask of the decoders. Each limit lies well above real footage."""

from momentgraph.utils.errors import MediaError

MAX_HOURS = 72
MAX_PIXELS = 8192 * 8192
# Models scale the short side up, so a sliver would become a huge picture.
MAX_ASPECT = 32
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1000, 384_000


def check_duration(seconds: float, evidence: str) -> None:
    if seconds > MAX_HOURS * 3600:
        raise MediaError(f"lasts {seconds / 3600:,.1f} hours by its {evidence}; the limit is {MAX_HOURS}")


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(f"has frames of {width} x {height}; the limit is {MAX_PIXELS:,} pixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise MediaError(f"has frames of {width} x {height}; one side may be {MAX_ASPECT} times the other")


def check_sample_rate(rate: int) -> None:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise MediaError(
            f"has sound at {rate:,} Hz; it must lie between {MIN_SAMPLE_RATE:,} and {MAX_SAMPLE_RATE:,}"
        )
