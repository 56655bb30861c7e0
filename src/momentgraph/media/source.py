"""What the decoders read: a media file, or a folder of frames."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from momentgraph.utils.hashing import content_sha256, digest

IMAGE_SUFFIXES = (".jpeg", ".jpg", ".png")


@dataclass(frozen=True)
class Source:
    path: Path
    # Where a benchmark fixes the length, more is cut off and less is padded. A folder of frames needs it.
    fixed_seconds: float | None = None
    is_mute: bool = False  # its sound is taken to be silence

    def content(self) -> str:
        if not os.access(self.path, os.R_OK):
            # No cache holds this key, so the decoder gets to report the file, and the run goes on.
            return digest(["unreadable", os.fsencode(self.path).hex()])
        return self.content_for(content_sha256(self.path))

    def content_for(self, sha256: str) -> str:
        """What `content` gives while the file has this hash."""
        is_altered = self.fixed_seconds or self.is_mute
        return digest([sha256, self.fixed_seconds, self.is_mute]) if is_altered else sha256


def frame_files(folder: Path) -> list[Path]:
    """In the order of their numbers, so that 10.jpg follows 9.jpg."""
    files = (file for file in folder.glob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(
        files, key=lambda file: ([int(number) for number in re.findall(r"\d+", file.stem)], file.name)
    )
