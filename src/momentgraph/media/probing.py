"""Measuring each file once, so that adding ten videos to a data set opens ten."""

import json
from dataclasses import astuple
from functools import cache
from pathlib import Path

import av

from momentgraph.media.container import MediaInfo, probe
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest, remembered


def remembered_probe(path: Path) -> MediaInfo:
    """Probe a file once, until it changes. A refusal is not remembered, since its cause may pass."""
    return MediaInfo(*json.loads(remembered(_method(), path, lambda: json.dumps(astuple(probe(path))))))


@cache
def _method() -> str:
    return digest([av.__version__, code_hashes(probe.__module__)])
