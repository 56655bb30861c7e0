"""The benchmarks, with their papers' settings. Anything written in params.yaml overrides a preset."""

from dataclasses import dataclass, field
from typing import Any

from momentgraph.datasets.ov_avebench import LABELS, META
from momentgraph.extractors.common.weights import default_path
from momentgraph.models.settings import TaskName
from momentgraph.pipeline.params import Entries
from momentgraph.utils.downloads import PinnedFile

OV_AVEL = "jasongief/OV-AVEL", "b5fe1d685d0c6d0d6fd80312b5ccde79f9b73ea6"
CG_SPLITS = "YYJMJC/Compositional-Temporal-Grounding", "2372337e9166b8e26b83ce936a8474c6ae127290"
OV_AVEBENCH_SHA256 = {
    META: "be11b74e67ffcfe4eaabd8ea0f6959bc0c4c359c23030face76895b62437b477",
    LABELS: "c6d4c368958a1ed7595ac59e5d371dff52cf144a1f88b1e0269ac9b59f025b34",
}
CHARADES_SHA256 = {
    "train.json": "c66556077d8b6a1fd7ee91641f994cd1341c11adfa4fc078434c9fe7a4b93d8d",
    "test_trivial.json": "45eec9d3c46187235309344ab937a065b409cbdc3f3f9d926da6fd05302d822d",
    "novel_composition.json": "c92beda2c861bb0da356d94bba131d49e20a59d893d6e182bda1ee68a852514d",
    "novel_word.json": "f3ccd59c9f18e221028138faaf9bdddb5215e2550215ca62c8f24659168eb7f3",
}
ACTIVITYNET_SHA256 = {
    "train.json": "31a6e0aa938f1f0d469bcb8d5492de7f9e9f77f74ba5676772db052057e26102",
    "test_trivial.json": "32c4d12ff1cdf35f4b48cf4d93bbb2c71beb802d693f57e0afc90347aaa937a4",
    "novel_composition.json": "d44d2c456974a4661bf14008d6316926e3b04d7ab9d48ed694861dc28602fe1b",
    "novel_word.json": "74e071738ece6d75ab1237c04a9a8cdebc939d3d65b015181596a84ae14f782c",
}


@dataclass(frozen=True)
class Preset:
    task: TaskName
    corpora: tuple[str, ...] = ()  # where its videos come from, to tell which features have seen them
    annotations: tuple[PinnedFile, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    extractors: Entries = field(default_factory=dict)
    models: Entries = field(default_factory=dict)
    parser: dict[str, Any] = field(default_factory=dict)
    word_vectors: dict[str, Any] = field(default_factory=dict)


def _files(source: tuple[str, str], folder: str, checksums: dict[str, str]) -> tuple[PinnedFile, ...]:
    return tuple(PinnedFile(*source, f"{folder}/{name}", sha256) for name, sha256 in checksums.items())


def _visa(corpus: str, annotations: tuple[PinnedFile, ...], visual: str, frame_rate: int) -> Preset:
    segment_seconds = 32 / frame_rate
    c3d = {
        "base": "imported",
        "path": default_path("sub_activitynet_v1-3.c3d.hdf5"),
        "trained_on": ["Sports-1M"],
    }
    return Preset(
        "grounding",
        (corpus,),
        annotations,
        roles={"visual": visual, "actions": "i3d", "objects": "faster-rcnn"},
        split={"source": "published"},
        extractors={
            "i3d": {"step_seconds": segment_seconds},
            "faster-rcnn": {"step_seconds": segment_seconds},
            "c3d": c3d,
        },
        # I3D gives one vector for a segment; the C3D archive gives one every 8 frames.
        models={
            name: {"segment_seconds": segment_seconds, "clips_per_segment": 1 if visual == "i3d" else 4}
            for name in ("visa", "visa-assl")
        },
        parser={
            "name": "srl-bert",
            "weights": default_path("structured-prediction-srl-bert.2020.12.15.tar.gz"),
        },
        word_vectors={"name": "glove", "weights": default_path("glove.840B.300d.zip")},
    )


def presets() -> dict[str, Preset]:
    return {
        "ov-avebench": Preset(
            "events",
            ("OV-AVEBench", "VGGSound"),
            _files(OV_AVEL, "meta_anno_files", OV_AVEBENCH_SHA256),
            roles={"visual": "imagebind", "audio": "imagebind"},
        ),
        "charades-cg": _visa("Charades", _files(CG_SPLITS, "Charades-CG", CHARADES_SHA256), "i3d", 24),
        "activitynet-cg": _visa(
            "ActivityNet", _files(CG_SPLITS, "ActivityNet_CG", ACTIVITYNET_SHA256), "c3d", 30
        ),
    }
