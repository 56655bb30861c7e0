"""Small media files whose content tells the time."""

from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np

from momentgraph.media.pictures import read_frames


def write_media(path, frames=(), *, rate=10, stamps=None, sound=None, sound_start=0.0, **options):
    """`frames` are RGB arrays, shown at `stamps` (seconds) if given; `sound` is (channels, samples)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=options.get("container", {})) as container:
        if len(frames):
            video = container.add_stream(
                options.get("codec", "libx264"),
                Fraction(rate).limit_denominator(1001),
                options.get("encoder", {}),
            )
            video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
            if stamps is not None:
                video.codec_context.time_base = Fraction(1, 1000)
            video.codec_context.pix_fmt = options.get("pixels", "yuv420p")
            if "turn" in options:
                video.set_display_rotation(*options["turn"])
            if "aspect" in options:
                video.codec_context.sample_aspect_ratio = options["aspect"]
        if sound is not None:
            sound_rate, layout = (
                options.get("sound_rate", 16000),
                {1: "mono", 2: "stereo", 6: "5.1"}[len(sound)],
            )
            codec = options.get("sound_codec", "aac")
            # The default AAC coder can loop for ever on pure tones.
            audio = container.add_stream(
                codec, sound_rate, {"aac_coder": "fast"} if codec == "aac" else {}, layout=layout
            )
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            if stamps is not None:
                frame.pts, frame.time_base = round(1000 * stamps[number]), Fraction(1, 1000)
            container.mux(video.encode(frame))
        if len(frames):
            container.mux(video.encode(None))
        if sound is not None:
            for first in range(0, sound.shape[1], 1000):
                samples = np.ascontiguousarray(sound[:, first : first + 1000], np.float32)
                block = av.AudioFrame.from_ndarray(samples, "fltp", layout)
                block.sample_rate, block.time_base = sound_rate, Fraction(1, sound_rate)
                block.pts = round(sound_start * sound_rate) + first
                container.mux(audio.encode(block))
            container.mux(audio.encode(None))
    return path


def grey(level, side=32):
    return np.full((side, side, 3), level, np.uint8)


def tone(seconds, hertz=440, rate=16000, channels=1):
    return np.tile(0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate), (channels, 1))


def noise_clip(path, seconds, seed, *, sound=True):
    random = np.random.default_rng(seed)
    frames = random.integers(256, size=(2 * seconds, 6, 8, 3), dtype=np.uint8).repeat(8, 1).repeat(8, 2)
    samples = (
        0.1 * random.normal(size=(1, 16000 * seconds)) + tone(seconds, 200 + 50 * seed) if sound else None
    )
    return write_media(path, frames, rate=2, sound=samples)


def remux(sources, path, shift=lambda packet: 0, **options):
    """Copy every stream of some files into one, moving each packet by `shift(packet)` seconds."""
    with ExitStack() as stack:
        output = stack.enter_context(av.open(path, "w", options=options))
        inputs = [stack.enter_context(av.open(source)) for source in sources]
        copies = [[output.add_stream_from_template(stream) for stream in file.streams] for file in inputs]
        for file, streams in zip(inputs, copies, strict=True):
            for packet in file.demux():
                if packet.size:
                    ticks = round(shift(packet) / packet.time_base)
                    packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
                    packet.stream = streams[packet.stream_index]
                    output.mux(packet)
    return path


def levels(path, times):
    """The mean level of the picture at each time."""
    return [np.asarray(frame).mean() for frame in read_frames(path, times)]
