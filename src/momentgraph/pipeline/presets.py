"""The benchmarks' presets: each file in presets/ is one. Anything written in params.yaml overrides it."""

from pathlib import Path
from typing import Any

import yaml

from momentgraph.datasets.settings import Clipping
from momentgraph.extractors.common.weights import default_path
from momentgraph.models.settings import TaskName
from momentgraph.pipeline.params import Entries
from momentgraph.utils.downloads import PinnedFile
from momentgraph.utils.settings import Settings


class Preset(Settings):
    task: TaskName
    corpora: tuple[str, ...] = ()  # where its videos come from, to tell which features have seen them
    metrics: tuple[str, ...] = ()  # the keys of metrics.json that its papers report
    annotations: tuple[PinnedFile, ...] = ()
    clipping: Clipping = "measured"
    roles: dict[str, str] = {}  # the extractor of each role or further stream
    split: dict[str, Any] = {}
    extractors: Entries = {}
    models: Entries = {}
    parser: dict[str, Any] = {}
    word_vectors: dict[str, Any] = {}


class _Loader(yaml.SafeLoader):
    """Reads `!weights NAME` as that file in the cache's weights folder."""


_Loader.add_constructor("!weights", lambda _, node: default_path(node.value))


def presets() -> dict[str, Preset]:
    files = sorted(Path(__file__).with_name("presets").glob("*.yaml"))
    return {file.stem: Preset.model_validate(yaml.load(file.read_bytes(), _Loader)) for file in files}
