"""`imagebind` beside the `imagebind` package: from files, or without PyAV from rows in memory."""

from importlib.util import find_spec
from itertools import islice

import numpy as np

from benchmarks.speed import encoders
from benchmarks.speed.products import Limit
from benchmarks.speed.sides import Peer, Side, elsewhere, scaled
from benchmarks.speed.table import Row, counted, lowest_cosine
from benchmarks.speed.weights import find_weights
from momentgraph.extractors.catalogue import ImageBindSettings

CLIP_FLOPS, CLIP_ROWS = 3.77e12, 10  # a row is a frame and a window of sound
ROLES = ("visual", "audio")
CASE = encoders.Case(
    "imagebind", ROLES, 1, 8, 400, "package", "benchmarks.speed.package:on_files", CLIP_FLOPS / CLIP_ROWS
)


def clip_rows(bench):
    return encoders.rows(CASE, bench) if find_spec("av") else _rows_in_memory(bench)


def _generated_clip():
    from PIL import Image

    random = np.random.default_rng(0)
    blots = random.integers(256, size=(CLIP_ROWS, 18, 32, 3), dtype=np.uint8)
    sounds = 0.1 * random.standard_normal((CLIP_ROWS, 16000), np.float32)
    return [[Image.fromarray(blot).resize((640, 360))] for blot in blots], list(sounds)


def _ours_in_memory(weights, *clip):
    from concurrent.futures import ThreadPoolExecutor

    from momentgraph.extractors.common.encoder import Encoder

    threads = ThreadPoolExecutor()
    towers = [Encoder(ImageBindSettings(weights=str(weights)), role) for role in ROLES]

    def encode(encoder, rows):
        prepared, vectors = threads.map(encoder.tower.prepare, rows), []
        while batch := list(islice(prepared, encoder.batch_size)):
            vectors.append(encoder(batch))
        return np.concatenate(vectors)[:CLIP_ROWS]

    return lambda count: [encode(encoder, rows * count) for encoder, rows in zip(towers, clip, strict=True)]


def _rows_in_memory(bench):
    weights, kind = find_weights(bench, "imagebind")
    dtype, _ = (elsewhere(encoders.settle_precision, "imagebind", weights, role) for role in ROLES)
    yield f"Generated rows in memory, since `av` is not installed; {kind} weights, {dtype}."
    clip, load_peer = _generated_clip(), "benchmarks.speed.package:on_rows"
    warm_rows = bench.size(cpu=1, gpu=CLIP_ROWS, tiny=1)
    with (
        Limit(bench, dtype) as limit,
        Side(_ours_in_memory, weights, *clip, warm_up=(1,)) as ours,
        Peer("package", load_peer, weights, bench.device, *clip, warm_up=(warm_rows,)) as peer,
    ):
        yield from peer.notes
        one = peer(CLIP_ROWS)
        for count in (1, bench.size(CASE.cpu_repeats, CASE.gpu_repeats, tiny=2)):
            timing, rate = limit.around(ours, count)
            cosine, size = lowest_cosine(timing.result, one and one.result), counted(count, "clip")
            yield Row(size, "Python", timing, peer.name, scaled(one, count), cosine, count * CLIP_FLOPS, rate)
