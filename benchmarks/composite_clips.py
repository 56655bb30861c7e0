"""Ten-second clips assembled from ESC-10's real sounds and real pictures, laid out as a user's data set.

Each split, and the unlabelled pool, takes its sounds from its own ESC-10 folds, so none shares a recording.
There are only eight pictures of the classes, so all splits show the same ones, cropped afresh.
"""

import csv
from functools import cache

import av
import numpy as np
from PIL import Image, ImageOps

from momentgraph.media.sound import read_windows

RATE, SIDE, SECONDS = 16_000, 224, 10
# For each class: its ESC-10 folder's number, and how its pictures' names begin.
CLASSES = {
    "dog barking": (1, "dog"),
    "sea waves": (3, "sea"),
    "clock ticking": (5, "clock"),
    "chainsaw": (8, "chainsaw"),
    "rooster crowing": (9, "rooster"),
    "fire crackling": (10, "fire"),
}
OTHER_SOUNDS = (2, 4, 6, 7)
OTHER_PICTURES = (
    "cello",
    "drumkit",
    "elephant",
    "frog",
    "hammer",
    "kettle",
    "penguin",
    "toilet",
    "violin",
    "zebra",
)
PARTS = {"pool": (60, "12"), "train": (180, "3"), "val": (60, "4"), "test": (120, "5")}  # clips, folds
AUDIBLE = 0.25  # of a recording's loudest second; ESC-10 pads its recordings with silence
EMPTY_CLIPS = 0.24  # as in OV-AVEBench
POOL_AGREEMENT = 0.85


@cache
def audible_seconds(path):
    seconds = np.array(list(read_windows(path, np.arange(5.0), 1.0, RATE)))
    levels = seconds.std(axis=1)
    return seconds[levels >= AUDIBLE * levels.max()]


class Studio:
    """A subject is a class's name, or None for something else."""

    def __init__(self, data, folds, random):
        self.data, self.folds, self.random = data, folds, random

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def sound(self, subject, seconds):
        number = CLASSES[subject][0] if subject else self.pick(OTHER_SOUNDS)
        recording = self.pick(sorted(self.data.glob(f"esc10/{number:03d}*/[{self.folds}]-*.ogg")))
        samples = np.resize(audible_seconds(recording), seconds * RATE) * self.random.uniform(0.4, 1)
        return samples + self.random.normal(0, 0.002, len(samples))

    def frames(self, subject, seconds):
        other = self.data / "tuxpaint_pairs" / f"{self.pick(OTHER_PICTURES)}.png"
        own = subject and sorted(self.data.glob(f"esc10_pictures/{CLASSES[subject][1]}__*"))
        picture = Image.open(self.pick(own) if subject else other).convert("RGBA")
        backdrop = Image.new("RGBA", picture.size, tuple(self.random.integers(90, 240, 3).tolist()))
        scene = Image.alpha_composite(backdrop, picture).convert("RGB")
        scene = ImageOps.mirror(scene) if self.random.random() < 0.5 else scene
        for _ in range(seconds):  # the camera wanders, and at times shows little of the subject
            size = np.array(scene.size) * self.random.uniform(0.35, 1)
            corner = (scene.size - size) * self.random.random(2)
            yield scene.resize((SIDE, SIDE), box=(*corner, *(corner + size)))

    def write(self, path, scenes):
        """`scenes` are (seconds, what is seen, what is heard)."""
        path.parent.mkdir(parents=True, exist_ok=True)
        samples = np.concatenate([self.sound(heard, seconds) for seconds, _, heard in scenes])
        with av.open(path, "w", options={"fflags": "+bitexact"}) as container:
            picture = container.add_stream("libx264", 1, options={"preset": "ultrafast", "threads": "1"})
            picture.codec_context.width = picture.codec_context.height = SIDE
            audio = container.add_stream("pcm_s16le", RATE, layout="mono")
            for seconds, seen, _ in scenes:
                for image in self.frames(seen, seconds):
                    container.mux(picture.encode(av.VideoFrame.from_image(image)))
            frame = av.AudioFrame.from_ndarray(np.float32(samples[None]), format="fltp", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(picture.encode(None) + audio.encode(frame) + audio.encode(None))

    def event_scenes(self, label):
        """Scenes of the event alternate with ones where it is only seen, only heard, or neither."""
        count = self.pick((1, 1, 1, 2, 2, 3, 4))
        lengths = 1 + self.random.multinomial(SECONDS - count, self.random.dirichlet(np.ones(count)))
        has_event, first = self.random.random() >= EMPTY_CLIPS, self.random.integers(count)
        backgrounds = [(label, None), (None, label), (None, None)]
        return [
            (
                int(seconds),
                *((label, label) if has_event and (i - first) % 2 == 0 else self.pick(backgrounds)),
            )
            for i, seconds in enumerate(lengths)
        ]

    def pool_scenes(self):
        subjects = [*CLASSES, None]
        heard = [self.pick(subjects) for _ in range(SECONDS)]
        return [(1, h if self.random.random() < POOL_AGREEMENT else self.pick(subjects), h) for h in heard]


def assemble(data, folder):
    """Write `videos`, `pool` and `events.csv` into the folder."""
    rows = [("video", "start", "end", "label", "split")]
    for number, (part, (count, folds)) in enumerate(PARTS.items()):
        studio = Studio(data, folds, np.random.default_rng(number))
        for clip in range(count):
            name, label = f"{part}_{clip:03d}.mkv", list(CLASSES)[clip % len(CLASSES)]
            if part == "pool":
                studio.write(folder / "pool" / name, studio.pool_scenes())
                continue
            scenes = studio.event_scenes(label)
            studio.write(folder / "videos" / name, scenes)
            ends = np.cumsum([seconds for seconds, *_ in scenes])
            spans = [(end - s, end) for end, (s, *both) in zip(ends, scenes, strict=True) if all(both)]
            rows += [(name, *span, label, part) for span in spans or [("", "")]]
    with (folder / "events.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
