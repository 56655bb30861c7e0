"""Feeding an encoder: threads decode and prepare videos ahead of it, and batches run across videos."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from momentgraph.extractors.base import Pictures, Sound, Tower
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.pixels import scale_short_side
from momentgraph.features.stream import Stream
from momentgraph.media.pictures import read_frames, read_stills
from momentgraph.media.probing import remembered_probe
from momentgraph.media.sound import read_windows
from momentgraph.media.source import Source
from momentgraph.utils.devices import one_numpy_thread
from momentgraph.utils.errors import MediaError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.intervals import time_grid
from momentgraph.utils.settings import count_from_environment

Encoded = tuple[Source, Stream | MediaError]

PICTURES_AHEAD = 64  # for each decoding thread; this bounds memory, whatever a video's length


def row_times(source: Source, step_seconds: float) -> NDArray[np.float64]:
    return time_grid(source.fixed_seconds or remembered_probe(source.path).duration_seconds, step_seconds)


def prepared_rows(
    source: Source, tower: Tower, step_seconds: float, threads: int = 1
) -> Iterator[tuple[NDArray, NDArray]]:
    """Each row's (start, end) and its input for the tower. `threads` changes speed and nothing else."""
    times = row_times(source, step_seconds)
    rows: Iterator[object]
    match tower.reads:
        case Sound(rate) if source.is_mute:
            rows = (np.zeros(round(step_seconds * rate), np.float32) for _ in times)
        case Sound(rate, first_channel):
            rows = read_windows(source.path, times[:, 0], step_seconds, rate, first_channel=first_channel)
        case Pictures(count, short_side):
            # A short last row holds its final frame, rather than playing in slow motion.
            moments = times[:, :1] + (np.arange(count) + 0.5) / count * step_seconds
            if source.path.is_dir():
                frames = read_stills(source.path, moments.ravel() / times[-1, 1])
            else:
                frames = read_frames(source.path, moments.ravel().tolist(), threads=threads)
            if short_side:
                frames = _scaled(frames, short_side)
            rows = (list(islice(frames, count)) for _ in times)
    for span, row in zip(times, rows, strict=True):
        yield span, tower.prepare(row)


def _scaled(frames: Iterator[Image.Image], short_side: int) -> Iterator[Image.Image]:
    """Scale frames. One that is held is scaled once."""
    previous = None
    for frame in frames:
        if frame is not previous:
            previous, scaled = frame, scale_short_side(frame, short_side, Image.Resampling.BILINEAR)
        yield scaled


class _Ahead:
    """Runs an iterator in a thread of its own, a bounded way ahead of its reader."""

    def __init__(self, items: Iterator, room: int) -> None:
        self._queue: queue.Queue = queue.Queue(room)
        self._abandoned = False
        self.waited_seconds = 0.0
        self._thread = threading.Thread(target=self._produce, args=(items,), daemon=True)
        self._thread.start()

    def _produce(self, items: Iterator) -> None:
        try:
            for item in items:
                self._queue.put(item)
                if self._abandoned:
                    return
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)

    def __iter__(self) -> Iterator:
        while True:
            started, item = time.perf_counter(), self._queue.get()
            self.waited_seconds += time.perf_counter() - started
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item

    def abandon(self) -> None:
        self._abandoned = True
        while not self._queue.empty():
            self._queue.get()
        self._thread.join()


def _decoding(sources: Collection[Source], encoder: Encoder) -> Generator[tuple[Source, _Ahead]]:
    """Keep the next few videos decoding, and hand them over in order."""
    tower, step = encoder.tower, encoder.settings.step_seconds
    room = max(2, PICTURES_AHEAD // getattr(tower.reads, "count", 1))
    threads = max(1, torch.get_num_threads() // max(len(sources), 1))  # cores that no other video takes
    started = ((source, _Ahead(prepared_rows(source, tower, step, threads), room)) for source in sources)
    decoders = count_from_environment("MOMENTGRAPH_WORKERS") or min(2 * torch.get_num_threads(), 32)
    running = deque(islice(started, decoders))
    try:
        while running:
            yield running[0]
            running.popleft()
            running.extend(islice(started, 1))
    finally:
        for _, rows in running:
            rows.abandon()


@dataclass
class _Video:
    source: Source
    times: list[NDArray] = field(default_factory=list)
    vectors: list[NDArray] = field(default_factory=list)  # one for each run of equal rows
    runs: list[int] = field(default_factory=list)  # their lengths
    error: MediaError | None = None

    def new_rows(
        self, rows: Iterable[tuple[NDArray, NDArray]], on_rows: Callable[[int], None]
    ) -> Iterator[NDArray]:
        """Yield the rows that differ from the one before, so that a slide or a silence is encoded once."""
        previous = None
        try:
            for span, row in rows:
                on_rows(1)
                self.times.append(span)
                if previous is not None and np.array_equal(row, previous):
                    self.runs[-1] += 1
                else:
                    self.runs.append(1)
                    yield (previous := row)
        except MediaError as error:
            self.error = error

    def result(self) -> Stream | MediaError:
        if self.error:
            return self.error
        values = np.repeat(self.vectors, self.runs, axis=0)
        if not np.isfinite(values).all():
            return MediaError("gives features that are not finite")
        return Stream(np.stack(self.times), values)


class Runner:
    """Encodes videos in this process."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.waited_seconds = 0.0  # for the decoding threads, in total
        self.on_rows: Callable[[int], None] = lambda count: None

    @property
    def key(self) -> str:
        """A hash of everything but the video that decides its stream's bits."""
        return digest([self.encoder.key, code_hashes(__name__)])

    def encode(self, sources: Collection[Source]) -> Generator[Encoded]:
        """Each video's stream, or why there is none, in order and as soon as its last row is encoded."""
        batch: list[tuple[_Video, NDArray]] = []
        decoded: deque[_Video] = deque()

        def flush() -> Iterator[Encoded]:
            if batch:
                videos, rows = zip(*batch, strict=True)
                for video, vector in zip(videos, self.encoder(rows), strict=True):
                    video.vectors.append(vector)
                batch.clear()
            while decoded:
                video = decoded.popleft()
                yield video.source, video.result()

        with one_numpy_thread(), closing(_decoding(sources, self.encoder)) as decoding:
            for source, rows in decoding:
                video = _Video(source)
                for row in video.new_rows(rows, self.on_rows):
                    batch.append((video, row))
                    if len(batch) == self.encoder.batch_size:
                        yield from flush()
                self.waited_seconds += rows.waited_seconds
                decoded.append(video)
                if not batch:
                    yield from flush()
        yield from flush()
