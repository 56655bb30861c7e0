"""How large an input may be. docs/limits.md and docs/media.md state each limit.

Nothing here imports a heavy library, so that a refusal comes at once.
"""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from momentgraph.utils.errors import InputError, MediaError

MB, GB = 10**6, 10**9


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def fault(self, amount: float) -> str | None:
        """What is wrong with this amount, as the continuation of a name."""
        return f"is over the limit of {self.most:,} {self.unit}" if amount > self.most else None

    def check(self, amount: float, subject: object) -> None:
        if fault := self.fault(amount):
            raise InputError(f"{subject} {fault}")

    def check_video(self, amount: float, finding: str) -> None:
        """Fail one video, and not the run."""
        if self.fault(amount):
            raise MediaError(f"{finding}; the limit is {self.most:,} {self.unit}")


ROWS = Limit(2_000_000, "rows")
LINE = Limit(1_000_000, "characters in a line")
CELLS = Limit(50_000_000, "cells")
TEXT_FILE = Limit(500 * MB, "bytes")
WORKBOOK = Limit(1 * GB, "bytes")

SENTENCE = Limit(2_000, "characters")
NAME = Limit(500, "characters")
CLASSES = Limit(5_000, "classes")
LABELS = Limit(30_000, "labels")
QUESTIONS = Limit(10_000, "sentences")

ARRAY = Limit(4 * GB, "bytes")
WEIGHTS = Limit(32 * GB, "bytes")
SRL_ARCHIVE = Limit(4 * GB, "bytes")
DESCRIPTION = Limit(16 * MB, "bytes")
# Anything may unpack to the free amount, since small arrays of zeros are common.
GROWTH, FREE_BYTES = Limit(200, "unpacked bytes for each stored one"), 64 * MB

LAYERS, WIDTH, SIDE = Limit(256, "layers"), Limit(1_000_000, "values"), Limit(4_096, "pixels")
SETTINGS = {
    "layers": LAYERS,
    "members": Limit(256, "members"),
    "width": WIDTH,
    "max_segments": Limit(16_384, "segments"),
    "clips_per_segment": Limit(256, "clips"),
    "frames": Limit(1_024, "frames"),
    "proposals": Limit(10_000, "proposals"),
    "short_side": SIDE,
    "step_seconds": Limit(600, "seconds"),
}
STEPS = Limit(100, "steps a second")

HOURS, PIXELS = Limit(72, "hours"), Limit(8192 * 8192, "pixels")
ASPECT = Limit(32, "times the other side")  # models scale the short side up, so a sliver would become huge
SAMPLE_RATE, SAMPLE_PERIOD = Limit(384_000, "Hz"), Limit(1, "ms for each sample")


def check_duration(seconds: float, evidence: str) -> None:
    HOURS.check_video(seconds / 3600, f"lasts {seconds / 3600:,.1f} hours by its {evidence}")


def check_frame_size(width: int, height: int) -> None:
    PIXELS.check_video(width * height, finding := f"has frames of {width} x {height}")
    ASPECT.check_video(max(width, height) / max(min(width, height), 1), finding)


def check_sample_rate(rate: int) -> None:
    SAMPLE_RATE.check_video(rate, finding := f"has sound at {rate:,} Hz")
    SAMPLE_PERIOD.check_video(1000 / max(rate, 1), finding)


def check_settings(values: Mapping[str, object], subject: object) -> None:
    """Check the settings of a model or an extractor that multiply memory."""
    for key, value in values.items():
        if isinstance(value, int | float) and key in SETTINGS:
            SETTINGS[key].check(value, f"{subject}: `{key}`")
        if isinstance(value, float) and key in ("step_seconds", "segment_seconds"):
            STEPS.check(1 / value, f"{subject}: `{key}`")


def check_file(path: Path, limit: Limit) -> None:
    """Check a file's size, and refuse a device or a pipe, whose reading need never end."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a plain file' if path.exists() else 'does not exist'}")
    limit.check(path.stat().st_size, path)


def check_unpacked(declared: int, stored: int, limit: Limit, subject: object) -> None:
    limit.check(declared, f"{subject}, unpacked,")
    if declared > FREE_BYTES:
        GROWTH.check(declared / max(stored, 1), subject)


def check_members(archive: zipfile.ZipFile, stored: int, limit: Limit, subject: object) -> None:
    """Check a zip archive's declared size. Readers stop there, except in bzip2 and LZMA members."""
    members = archive.infolist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(f"{subject} is packed by another method than deflate; pack it as a plain zip")
    check_unpacked(sum(member.file_size for member in members), stored, limit, subject)


def check_archive(path: Path, limit: Limit) -> None:
    """Check a file's size, and what it would unpack to if it is a zip archive."""
    check_file(path, limit)
    try:
        with zipfile.ZipFile(path) as archive:
            check_members(archive, path.stat().st_size, limit, path)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return  # its reader says what it should have been
