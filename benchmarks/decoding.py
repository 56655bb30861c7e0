"""Ways to sample one RGB frame a second. Each returns the count; `threads=None` is the library's default."""

import os
from itertools import cycle, islice
from pathlib import Path

import numpy as np

FRAMES_AT_ONCE = 32  # a batch of every frame would not fit in memory for a long video


def ours(path: Path, threads: int | None = None) -> int:
    from momentgraph.media.container import probe
    from momentgraph.media.pictures import read_frames

    times = np.arange(0.5, probe(Path(path)).duration_seconds).tolist()
    return sum(1 for _ in read_frames(Path(path), times, threads=threads or os.cpu_count() or 1))


def opencv(path: Path, threads: int | None = None) -> int:
    """The usual loop: read every frame, and keep one a second."""
    import cv2

    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads or 0])
    cv2.setNumThreads(threads or -1)
    rate, number, count = capture.get(cv2.CAP_PROP_FPS), 0, 0
    while (frame := capture.read()[1]) is not None:
        if number == int((count + 0.5) * rate):
            cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            count += 1
        number += 1
    return count


def decord(path: Path, threads: int | None = None) -> int:
    from decord import VideoReader

    reader = VideoReader(str(path), num_threads=threads or 0)
    rate = reader.get_avg_fps()
    numbers = (np.arange(0.5, len(reader) / rate) * rate).astype(int).tolist()
    batches = (numbers[first : first + FRAMES_AT_ONCE] for first in range(0, len(numbers), FRAMES_AT_ONCE))
    return sum(reader.get_batch(batch).shape[0] for batch in batches)


def torchcodec(path: Path, threads: int | None = None) -> int:
    """Its own default is one thread, so `None` asks for FFmpeg's choice, as its advice on speed does."""
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(path, num_ffmpeg_threads=threads or 0)
    times = np.arange(
        decoder.metadata.begin_stream_seconds + 0.5, decoder.metadata.end_stream_seconds
    ).tolist()
    batches = (times[first : first + FRAMES_AT_ONCE] for first in range(0, len(times), FRAMES_AT_ONCE))
    return sum(len(decoder.get_frames_played_at(batch)) for batch in batches)


def make_720p(
    path: Path, seconds: float, key_seconds: float = 2, b_frames: int = 3, footage: Path | None = None
) -> Path:
    """Generated H.264 at 30 frames a second: the start of `footage` in a loop, or else a panned texture."""
    import av

    if footage:
        with av.open(footage) as source:
            pictures = [frame.reformat(1280, 720, "yuv420p") for frame in islice(source.decode(video=0), 150)]
    else:
        noise = np.random.default_rng(0).integers(256, size=(45, 120, 3), dtype=np.uint8)
        wide = av.VideoFrame.from_ndarray(noise).to_ndarray(width=1920, height=720)
        crops = (np.ascontiguousarray(wide[:, left : left + 1280]) for left in range(0, 450, 3))
        pictures = [av.VideoFrame.from_ndarray(crop).reformat(format="yuv420p") for crop in crops]
    options = {
        "preset": "veryfast",
        "g": str(round(30 * key_seconds)),
        "bf": str(b_frames),
        "sc_threshold": "0",
    }
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, options, width=1280, height=720)
        for number, frame in enumerate(islice(cycle(pictures + pictures[::-1]), round(30 * seconds))):
            frame.pts, frame.time_base, frame.pict_type = number, 1 / stream.codec_context.framerate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
