"""Matching the names that annotations give videos to those of files, or of an archive's arrays."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from momentgraph.media.names import video_id
from momentgraph.utils.errors import MediaError

# ActivityNet puts `v_` before a YouTube id, VGGSound the start time after it, and TACoS the camera.
DECORATED = re.compile(r"(?:v_)?([\w-]{11})(?:_\d{6})?|(s\d+-d\d+)-cam-\d+")
# LLP names a clip by its YouTube id and its seconds there, but its files by the id alone.
EXCERPT = re.compile(r"(?P<source>[\w-]{11})_(?P<start>\d+)_(?P<end>\d+)")


class NameIndex:
    """The relative paths below the folder named `top`, among which the `wanted` ids are to be found."""

    def __init__(self, paths: Iterable[str], top: str, wanted: Iterable[str] = ()) -> None:
        self._top = f"/{top.casefold()}/"
        self._excerpts = Counter(match["source"] for name in wanted if (match := EXCERPT.fullmatch(name)))
        self._ids, self._endings, self._bare, self._numbers = (
            defaultdict[str, list[str]](list) for _ in range(4)
        )
        for path in paths:
            self._ids[name := video_id(path)].append(path)
            # Tables often name videos from a folder further up, on this machine or on another.
            parts = f"{top}/{name}".casefold().split("/")
            for first in range(len(parts)):
                self._endings["/".join(parts[first:])].append(path)
            if match := DECORATED.fullmatch(name.rpartition("/")[2]):
                self._bare[match[1] or match[2]].append(path)
            if parts[-1].isdecimal():
                self._numbers[str(int(parts[-1]))].append(path)

    def only(self, video: str, place: str) -> str | None:
        """Return the path that fits a video best, and refuse to choose among equals."""
        paths = next(filter(None, self.candidates(video_id(video))), list[str]())
        if len(paths) > 1:
            raise MediaError(f"could be {' or '.join(paths[:3])} in {place}")
        return paths[0] if paths else None

    def candidates(self, name: str) -> list[list[str]]:
        """List the paths that fit an id, for each way of matching, from the strictest to the loosest.

        Those are: as it is, in any letter case as either end of a path, without a benchmark's decoration,
        as a number whose leading zeros were dropped, and as the only excerpt of its source.
        """
        _, is_longer, below = name.casefold().rpartition(self._top)
        source = excerpt["source"] if (excerpt := EXCERPT.fullmatch(name)) else ""
        return [
            [path for path in self._ids[name] if path == name],
            self._ids[name],
            self._endings[self._top[1:] + below if is_longer else name.casefold()],
            self._bare[name],
            self._bare[name.removeprefix("v_")],
            self._numbers[name],
            self._bare[source] if self._excerpts[source] <= 1 else [],
        ]
