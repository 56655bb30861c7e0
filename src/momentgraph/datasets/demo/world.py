"""How a shape looks, moves and sounds, and writing a video of such scenes."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SIDE, FRAME_RATE, SAMPLE_RATE = 224, 6, 16_000

# A colour has a pitch, in hertz; a shape has a timbre (its harmonics) and a number of pulses a second.
COLOURS = {
    "red": ((215, 30, 30), 220),
    "orange": ((250, 135, 15), 277),
    "yellow": ((250, 225, 25), 349),
    "green": ((30, 160, 55), 440),
    "blue": ((30, 75, 220), 554),
    "purple": ((135, 45, 180), 698),
}
SHAPES = {
    "circle": ((1,), 1),
    "square": ((1, 3, 5), 2),
    "triangle": ((1, 2), 3),
    "star": ((1, 2, 3, 4, 5, 6), 5),
    "heart": ((1, 4), 4),
}
MOTIONS = ("slides", "bounces", "wobbles", "grows")


class Thing(NamedTuple):
    colour: str
    shape: str

    def __str__(self) -> str:
        return f"{self.colour} {self.shape}"


THINGS = [Thing(colour, shape) for colour in COLOURS for shape in SHAPES]
# Never seen or heard in a training video, though each of their colours and shapes is.
HELD_OUT = [Thing(colour, shape) for colour, shape in zip(COLOURS, [*SHAPES, "square"], strict=True)]
FAMILIAR = [thing for thing in THINGS if thing not in HELD_OUT]


@dataclass(frozen=True)
class Scene:
    seconds: int
    seen: Thing | None = None
    heard: Thing | None = None
    motion: str = MOTIONS[0]


def write_video(path: Path, scenes: list[Scene], random: np.random.Generator, *, sound: bool) -> None:
    """H.264 and AAC, on one thread so that the bytes repeat."""
    path.parent.mkdir(parents=True, exist_ok=True)
    backdrop = tuple((random.integers(195, 235) + random.integers(-6, 7, size=3)).tolist())
    with av.open(path, "w", options={"fflags": "+bitexact"}) as container:
        picture = container.add_stream("libx264", FRAME_RATE, options={"preset": "ultrafast", "threads": "1"})
        picture.codec_context.width = picture.codec_context.height = SIDE
        # The default AAC coder is several times slower, and can loop for ever on pure tones.
        audio = (
            container.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="mono") if sound else None
        )
        for scene in scenes:
            for image in _frames(scene, backdrop, random):
                container.mux(picture.encode(av.VideoFrame.from_ndarray(np.asarray(image), format="rgb24")))
        container.mux(picture.encode(None))
        if audio:
            samples = np.concatenate([_samples(scene, random) for scene in scenes])
            frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux(audio.encode(frame) + audio.encode(None))


def _frames(scene: Scene, backdrop: tuple[int, ...], random: np.random.Generator) -> list[Image.Image]:
    home = SIDE * random.uniform(0.42, 0.58, size=2)
    radius = SIDE * random.uniform(0.2, 0.28)
    images = []
    for time in np.arange(scene.seconds * FRAME_RATE) / FRAME_RATE:
        image = Image.new("RGB", (SIDE, SIDE), backdrop)
        if scene.seen:
            points = radius * _move(_outline(scene.seen.shape), scene.motion, time / scene.seconds, time)
            corners = np.column_stack([points.real, points.imag]) + home
            ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=COLOURS[scene.seen.colour][0])
        images.append(image)
    return images


def _outline(shape: str) -> NDArray[np.complex128]:
    """Corners in the complex plane, about one unit from the origin; the imaginary axis points down."""
    corners = {"triangle": 3, "square": 4, "star": 10}.get(shape, 48)
    angle = 2 * np.pi * (np.arange(corners) + (shape == "square") / 2) / corners
    if shape == "heart":
        height = np.array([13, -5, -2, -1]) @ np.cos(np.outer([1, 2, 3, 4], angle))
        return np.sin(angle) ** 3 - 1j * height / 16
    radii = np.resize([1.1, 0.45], corners) if shape == "star" else np.ones(corners)
    return -1j * radii * np.exp(1j * angle)


def _move(
    points: NDArray[np.complex128], motion: str, progress: float, time: float
) -> NDArray[np.complex128]:
    match motion:
        case "slides":
            return points + (progress - 0.5)
        case "bounces":
            return points + 1j * (0.4 - 0.8 * abs(np.sin(2.5 * time)))
        case "wobbles":
            return points * np.exp(0.25j * np.sin(4 * time))
    return points * (0.7 + 0.5 * progress)


def _samples(scene: Scene, random: np.random.Generator) -> NDArray[np.float32]:
    time = np.arange(scene.seconds * SAMPLE_RATE) / SAMPLE_RATE
    samples = random.normal(0, random.uniform(0.003, 0.01), len(time))
    if scene.heard:
        pitch = COLOURS[scene.heard.colour][1] * random.uniform(0.985, 1.015)
        harmonics, pulses = SHAPES[scene.heard.shape]
        tone = sum(np.sin(2 * np.pi * harmonic * pitch * time) / harmonic for harmonic in harmonics)
        samples += random.uniform(0.15, 0.35) * tone * np.sin(np.pi * pulses * time) ** 2
    return samples.astype(np.float32)
