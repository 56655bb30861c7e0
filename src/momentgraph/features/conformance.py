"""Checks that an extractor keeps the promises which the cache and the models rely on."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.common.encoder import Encoder, sample_rows
from momentgraph.extractors.imported import Archive
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, ModelSource
from momentgraph.features.importing import is_table, open_archive
from momentgraph.features.runner import Runner
from momentgraph.features.text import find_labeller
from momentgraph.media.source import Source
from momentgraph.utils.errors import MediaError

ROWS, CHANGED_ROW = 3, 1
FRAMES_PER_ROW, SAMPLE_RATE = 12, 16_000


@dataclass(frozen=True)
class Finding:
    role: str
    check: str
    fault: str | None


def check_extractor(settings: ExtractorSettings) -> Iterator[Finding]:
    if isinstance(settings, ImportedSettings):
        yield _run("imported", "shapes", lambda: _archive_fault(settings))
        return
    assert isinstance(settings, ModelSource)
    settings.weights_id()
    checked = []
    with TemporaryDirectory() as scratch:
        clips = [
            _write_clip(Path(scratch, f"{n}.mkv"), settings.step_seconds, changed=n == 1) for n in range(2)
        ]
        for role in [*settings.roles, *["text"] * settings.has_text_tower]:
            trial = _Trial(settings, role, clips)
            yield (shapes := _run(role, "shapes", trial.shapes))
            # Roles that share a tower share its behaviour, and the other checks assume right shapes.
            if not shapes.fault and (reads := trial.encoder.tower.reads) not in checked:
                checked.append(reads)
                yield _run(role, "repeatability", trial.repeatability)
                yield _run(role, "batch independence", trial.independence)
                if role != "text":
                    yield _run(role, "times", trial.times)


def _run(role: str, name: str, check: Callable[[], str | None]) -> Finding:
    try:
        return Finding(role, name, check())
    except Exception as error:  # a plug-in may raise anything
        return Finding(role, name, f"raised {type(error).__name__}: {error}")


class _Trial:
    """One role's checks. Each returns its fault, or None. `shapes` comes first, and makes the encoder."""

    def __init__(self, settings: ModelSource, role: str, clips: list[Source]) -> None:
        self.settings, self.role, self.clips = settings, role, clips

    def _encode(self, rows: list, encoder: Encoder | None = None) -> NDArray[np.float32]:
        encoder = encoder or self.encoder
        if self.role == "text":
            return encoder.encode_texts(rows)
        return encoder([encoder.tower.prepare(row) for row in rows])

    def shapes(self) -> str | None:
        self.encoder = Encoder(self.settings, self.role)
        self.rows: list = sample_rows(self.encoder.tower, self.settings.step_seconds)
        vectors = self._encode(self.rows)
        if vectors.ndim != 2 or len(vectors) != len(self.rows):
            return f"{len(self.rows)} rows gave an array of shape {vectors.shape}, not (rows, width)"
        if not np.isfinite(vectors).all():
            return "gives values that are not finite"
        if self.settings.text_encoder and not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3):
            return "is compared with text, so its vectors must have length 1"
        if self.settings.text_encoder and self.role in ("visual", "audio"):
            width = Encoder(self.settings.text_encoder, "text").encode_texts(["a dog"]).shape[1]
            if width != vectors.shape[1]:
                return f"is {vectors.shape[1]} wide, but its text is {width}"
        if self.role in LABEL_ROLES:
            labeller = find_labeller(self.encoder)
            scores = labeller.score(vectors)
            if scores.shape != (len(vectors), len(labeller.vocabulary)) or not scores.min() >= 0:
                return f"gives {scores.shape} scores for {len(labeller.vocabulary)} labels, or some below 0"
        return None

    def repeatability(self) -> str | None:
        again = self._encode(self.rows, Encoder(self.settings, self.role))
        if not np.array_equal(self._encode(self.rows), again):
            return "gives other values for the same rows; look for unseeded randomness or state"
        return None

    def independence(self) -> str | None:
        first, other = self.rows
        other = first[::-1] if self.role == "text" else other  # of one length, so that they share a batch
        alone, leading, trailing = (self._encode(rows) for rows in ([first], [first, other], [other, first]))
        if not np.array_equal(alone[0], leading[0]) or not np.array_equal(alone[0], trailing[1]):
            return "a row's vector depends on the other rows of its batch, or on its place there"
        return None

    def times(self) -> str | None:
        plain, changed = (result for _, result in Runner(self.encoder).encode(self.clips))
        if isinstance(plain, MediaError) or isinstance(changed, MediaError):
            return f"a generated clip {plain if isinstance(plain, MediaError) else changed}"
        moved = np.flatnonzero((plain.values != changed.values).any(axis=1)).tolist()
        if moved != [CHANGED_ROW]:
            return f"two clips differ only during row {CHANGED_ROW}, but the rows that differ are {moved}"
        return None


def _write_clip(path: Path, step_seconds: float, *, changed: bool) -> Source:
    """Write a clip of lossless noise. The changed one has other noise in the middle of one row."""

    def is_changed(times: NDArray) -> NDArray:
        return changed & (np.abs(times / step_seconds - CHANGED_ROW - 0.5) < 0.3)

    random, seconds = np.random.default_rng(0), ROWS * step_seconds
    frame_rate = math.ceil(FRAMES_PER_ROW / step_seconds)
    blots = random.integers(256, size=(2, 6, 8, 3), dtype=np.uint8).repeat(16, axis=1).repeat(16, axis=2)
    sample_times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    samples = (
        random.normal(0, 0.02, len(sample_times)) + is_changed(sample_times) * np.sin(3000 * sample_times) / 2
    )
    with av.open(path, "w") as container:
        picture = container.add_stream("ffv1", frame_rate, width=128, height=96)
        sound = container.add_stream("pcm_f32le", SAMPLE_RATE, layout="mono")
        for is_other in is_changed(np.arange(int(seconds * frame_rate)) / frame_rate):
            container.mux(picture.encode(av.VideoFrame.from_ndarray(blots[int(is_other)], format="rgb24")))
        block = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
        block.sample_rate, block.pts = SAMPLE_RATE, 0
        container.mux([*picture.encode(None), *sound.encode(block), *sound.encode(None)])
    return Source(path, seconds)


def _archive_fault(settings: ImportedSettings) -> str | None:
    """What is wrong with an archive's rows. It has no batches and no randomness to check."""
    settings.weights_id()
    if is_table(settings.paths[0]):
        return None if open_archive(settings, "objects")[1] else "holds no detections"
    for archive in (Archive(path, settings.key) for path in settings.paths):
        widths = set()
        for video in archive.entries:
            try:
                widths.add(archive.rows(video).shape[1])
            except MediaError as error:
                return f"{video} {error}"
        if len(widths) != 1:
            return f"{archive.path} holds rows of the widths {sorted(widths)}, not of one"
    return None
