"""The settings of a file of predictions, which params.yaml lists among the models."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import field_serializer

from momentgraph.extractors.settings import ExtractorSettings
from momentgraph.models.settings import ModelSettings
from momentgraph.utils.hashing import file_sha256


class PredictionsSettings(ModelSettings):
    """Ranked spans that were computed elsewhere."""

    name = "predictions"
    task = "grounding"
    implementation = "momentgraph.pipeline.imported_predictions:import_answers"

    path: Path | tuple[Path, ...]  # such as one file for each test split

    @property
    def paths(self) -> list[Path]:
        return list(self.path if isinstance(self.path, tuple) else [self.path])

    @field_serializer("path")
    def _by_content(self, _: object) -> list[tuple[str, str]]:
        """Stamp what the files hold, and not where they lie."""
        return [(path.name, file_sha256(path)) for path in self.paths]

    def objections(self, extractors: Mapping[str, ExtractorSettings]) -> list[str]:
        return [f"is to be read from {path}, which is no file" for path in self.paths if not path.is_file()]
