"""Feeding an encoder: threads decode and prepare videos ahead of it, and batches run across videos."""

import os
import queue
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from momentgraph.errors import InputError, MediaError
from momentgraph.extractors.encoder import Encoder
from momentgraph.features.rows import prepared_rows
from momentgraph.features.stream import Stream
from momentgraph.media.source import Source

PICTURES_AHEAD = 64  # for each decoding thread; this bounds memory, whatever a video's length


def worker_count() -> int:
    """Decoding threads. The number changes speed and nothing else."""
    value = os.environ.get("MOMENTGRAPH_WORKERS") or str(min(2 * (os.cpu_count() or 1), 16))
    if not value.isdecimal() or int(value) < 1:
        raise InputError(f"MOMENTGRAPH_WORKERS is {value!r}; it must be a whole number from 1 up")
    return int(value)


class _Ahead:
    """Runs an iterator in a thread of its own, a bounded way ahead of its reader."""

    def __init__(self, items: Iterator, room: int) -> None:
        self._queue: queue.Queue = queue.Queue(room)
        self._abandoned = False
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
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def abandon(self) -> None:
        self._abandoned = True
        while not self._queue.empty():
            self._queue.get()
        self._thread.join()


def _side_by_side(sources: Iterable[Source], encoder: Encoder) -> Generator[tuple[Source, _Ahead]]:
    """Keep the next few videos decoding, and hand them over in order."""
    tower, step = encoder.tower, encoder.settings.step_seconds
    room = max(2, PICTURES_AHEAD // getattr(tower.reads, "count", 1))
    started = ((source, _Ahead(prepared_rows(source, tower, step), room)) for source in sources)
    running = deque(islice(started, worker_count()))
    try:
        while running:
            yield running[0]
            running.popleft()
            running.extend(islice(started, 1))
    finally:
        for _, rows in running:
            rows.abandon()


@dataclass
class _Job:
    source: Source
    times: list[NDArray] = field(default_factory=list)
    vectors: list[NDArray] = field(default_factory=list)
    error: MediaError | None = None

    def result(self) -> Stream | MediaError:
        if self.error:
            return self.error
        values = np.stack(self.vectors)
        if not np.isfinite(values).all():
            return MediaError("gives features that are not finite")
        return Stream(np.stack(self.times), values)


def encode_videos(
    sources: Iterable[Source], encoder: Encoder
) -> Iterator[tuple[Source, Stream | MediaError]]:
    """Each video's stream, or why there is none, in order and as soon as its last row is encoded."""
    batch: list[tuple[_Job, NDArray]] = []
    decoded: deque[_Job] = deque()

    def flush() -> Iterator[tuple[Source, Stream | MediaError]]:
        if batch:
            jobs, rows = zip(*batch, strict=True)
            for job, vector in zip(jobs, encoder(rows), strict=True):
                job.vectors.append(vector)
            batch.clear()
        while decoded:
            job = decoded.popleft()
            yield job.source, job.result()

    with closing(_side_by_side(sources, encoder)) as videos:
        for source, rows in videos:
            job = _Job(source)
            try:
                for span, row in rows:
                    job.times.append(span)
                    batch.append((job, row))
                    if len(batch) == encoder.batch_size:
                        yield from flush()
            except MediaError as error:
                job.error = error
            decoded.append(job)
            if not batch:
                yield from flush()
    yield from flush()
