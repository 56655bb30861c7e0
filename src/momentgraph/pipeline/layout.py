"""Where each stage's outputs lie in a workspace. dvc.yaml declares the same paths."""

from pathlib import Path
from typing import NamedTuple, get_args

from momentgraph.extractors.settings import Role

DATA = Path("data")
STAMPS, SCORES, REPORT = DATA / "stamps", DATA / "scores", DATA / "report"
CURVES, PREPARED, SPLITS = DATA / "curves", DATA / "prepared", DATA / "splits"
FEATURES, TEXT = DATA / "features", DATA / "text"
PAGE = REPORT / "index.html"
# dvc.yaml cannot list names that only params.yaml knows, so all streams but the four roles share a folder.
STREAMS = "streams"
# `dvc metrics show` sorts its columns, and a capital comes before the test splits' names.
VALIDATION_KEY = "Validation"


def stamp(dataset: str, stage: str) -> Path:
    return STAMPS / dataset / f"{stage}.json"


def attempt(dataset: str, stage: str) -> Path:
    return DATA / "attempts" / dataset / f"{stage}.json"


def demo(dataset: str) -> Path:
    return DATA / "demo" / dataset


def annotations(dataset: str) -> Path:
    return PREPARED / dataset / "annotations.json"


def texts_to_embed(dataset: str) -> Path:
    return PREPARED / dataset / "texts.json"


def manifest(dataset: str) -> Path:
    return PREPARED / dataset / "videos.json"


def problems(dataset: str) -> Path:
    return PREPARED / dataset / "problems.txt"


def sound_map(dataset: str) -> Path:
    return DATA / "bound" / dataset / "map.safetensors"


def parses(dataset: str) -> Path:
    return DATA / "parsed" / f"{dataset}.json"


def splits(dataset: str) -> Path:
    return SPLITS / dataset / "splits.json"


def audit(dataset: str) -> Path:
    return SPLITS / dataset / "audit.json"


def features(dataset: str, stream: str) -> Path:
    return FEATURES / dataset / _place(stream)


def text(dataset: str, stream: str) -> Path:
    return TEXT / dataset / f"{_place(stream)}.safetensors"


def _place(stream: str) -> str:
    return stream if stream in get_args(Role) else f"{STREAMS}/{stream}"


def words(dataset: str) -> Path:
    return DATA / "words" / f"{dataset}.safetensors"


def blind_results(dataset: str) -> Path:
    return SCORES / dataset / "blind.json"


class Run(NamedTuple):
    """One model, trained on one data set with one seed."""

    dataset: str
    model: str
    seed: int

    def _below(self, folder: Path) -> Path:
        return folder / self.dataset / self.model / f"seed-{self.seed}"

    @property
    def model_folder(self) -> Path:
        return self._below(DATA / "models")

    @property
    def curves(self) -> Path:
        return self._below(CURVES)

    @property
    def validation(self) -> Path:
        """The scores on the validation split, in the shape of `metrics`, under `VALIDATION_KEY`."""
        return self._below(SCORES) / "validation.json"

    @property
    def metrics(self) -> Path:
        return self._below(SCORES) / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self._below(SCORES) / "predictions.json"

    @property
    def details(self) -> Path:
        """Holds the result and any figures."""
        return self._below(SCORES) / "details"

    @property
    def result(self) -> Path:
        return self.details / "result.json"

    @property
    def training_stamp(self) -> Path:
        return stamp(self.dataset, f"train-{self.model}")
