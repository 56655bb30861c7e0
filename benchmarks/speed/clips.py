"""Clips that give exactly the rows that are counted, cut from real or generated ones without re-encoding."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.speed.sides import Unavailable
from benchmarks.speed.table import counted

GENERATED_CLIPS, GENERATED_SECONDS, GENERATED_RATE = 4, 10, 25


@dataclass(frozen=True)
class Clips:
    folder: Path
    paths: list[Path]
    seconds: int
    sizes: list[tuple[int, int]]  # of the first few, which the rest repeat

    @property
    def distinct(self):
        return self.paths[: len(self.sizes)]

    @property
    def repeats(self):
        return len(self.paths) // len(self.sizes)

    def __str__(self):
        heights = sorted({height for _, height in self.sizes})
        span = "-".join(f"{height}p" for height in dict.fromkeys([heights[0], heights[-1]]))
        return f"{counted(len(self.paths), 'clip')}, {span}"


def origin(bench):
    return "Real clips" if bench.videos else "Generated clips"


def make_clips(bench, name, distinct, repeats=1, seconds=None):
    """Each copy has its own title, so that no cache takes it for another."""
    seconds = seconds or bench.size(cpu=10, gpu=10, tiny=2)
    sources = list(islice(_sources(bench, seconds), distinct))
    if not sources:
        raise Unavailable(f"the folder of videos holds no MP4 file with {seconds} s of picture and sound")
    folder, count = bench.fresh(name), len(sources) * repeats
    paths = [folder / f"{number:05}.mp4" for number in range(count)]
    sizes = [_cut(source, path, seconds) for path, source in zip(paths, cycle(sources))]
    return Clips(folder, paths, seconds, sizes[: len(sources)])


def _sources(bench, seconds):
    from momentgraph.media.container import probe

    for path in sorted((bench.videos or bench.kept("generated-clips", _generate)).glob("*.mp4")):
        found = probe(path)
        if found.has_picture and found.has_sound and found.duration_seconds >= seconds:
            yield path


def _generate(folder):
    """A panned texture at 360p, with a tone in noise."""
    from PIL import Image

    from support.media import tone, write_media

    random, frames = np.random.default_rng(0), GENERATED_SECONDS * GENERATED_RATE
    for number in range(GENERATED_CLIPS):
        blots = Image.fromarray(random.integers(256, size=(18, 60, 3), dtype=np.uint8))
        wide = np.asarray(blots.resize((640 + 2 * frames, 360)))
        sound = tone(GENERATED_SECONDS, 300 + 100 * number, rate=44100, channels=2)
        write_media(
            folder / f"{number}.mp4",
            [wide[:, 2 * frame : 2 * frame + 640] for frame in range(frames)],
            rate=GENERATED_RATE,
            sound=sound + 0.1 * random.normal(size=sound.shape),
            sound_rate=44100,
        )
    return folder


def _cut(source, path, seconds):
    """Each stream stops before its first packet that would run over. Returns the picture's size."""
    import av

    with av.open(source) as whole, av.open(path, "w") as part:
        picture, sound = whole.streams.video[0], whole.streams.audio[0]
        open_streams = {own.index: part.add_stream_from_template(own) for own in (picture, sound)}
        part.metadata["title"] = path.stem
        for packet in whole.demux(picture, sound):
            if packet.dts is None or (packet.pts + packet.duration) * packet.time_base > seconds:
                open_streams.pop(packet.stream_index, None)
            elif packet.stream_index in open_streams:
                packet.stream = open_streams[packet.stream_index]
                part.mux(packet)
        return picture.codec_context.width, picture.codec_context.height
