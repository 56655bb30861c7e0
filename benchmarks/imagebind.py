"""`imagebind` beside the `imagebind` package: speed and agreement, at full size with random weights.

    python -m benchmarks.imagebind [CLIP.mp4 ...] [--prompts FILE]

Clips last ten seconds and have sound. Without any, generated rows are timed from memory, which needs no PyAV.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import machine, print_comparison, timed
from momentgraph.device import pick_device
from momentgraph.extractors.catalogue import ImageBindSettings
from momentgraph.extractors.encoder import Encoder
from momentgraph.media.source import Source
from tests.support import imagebind_package as package
from tests.support.examples import raw_rows
from tests.support.imagebind_checkpoint import save_random_checkpoint

MODALITIES = {"visual": "vision", "audio": "audio"}
PROMPTS = [
    f"{who} {does}"
    for who in ("dog", "church bell", "a tall man", "car")
    for does in ["ringing", "playing electric guitar", *"abcdefghijklmno"]
]


def package_clip(model, inputs):
    return {
        role: package.embed(model, MODALITIES[role], x) for role, x in zip(MODALITIES, inputs, strict=True)
    }


def from_files(model, settings, clips, scratch):
    """Our side also writes the cache and the store, and encodes an eleventh row for a clip that runs over."""
    from momentgraph import open_features
    from momentgraph.features.extraction import Extraction

    extractions, videos = (
        [Extraction(settings, role) for role in MODALITIES],
        {clip.stem: Source(clip) for clip in clips},
    )
    for extraction in extractions:
        warm_up(extraction.encoder)
    ours, _ = timed(
        lambda: [extraction.write(videos, scratch / extraction.role) for extraction in extractions]
    )
    theirs, expected = timed(lambda: [package_clip(model, package.read_clip(clip)) for clip in clips])
    found = [open_features(scratch)[clip.stem] for clip in clips]
    pairs = {
        r: (np.concatenate([f[r][:10] for f in found]), torch.cat([e[r] for e in expected]))
        for r in MODALITIES
    }
    return (ours, theirs), pairs


def from_memory(model, settings, count):
    encoders = {role: warm_up(Encoder(settings, role)) for role in MODALITIES}
    frames, sounds = (raw_rows(encoder.tower, 10 * count) for encoder in encoders.values())

    def encode(encoder, rows):
        return encoder([encoder.tower.prepare(row) for row in rows])

    def prepare(first):
        pictures = torch.stack([package.PICTURE(row[0]) for row in frames[first : first + 10]])
        return pictures, package.spectrograms(
            torch.from_numpy(np.concatenate(sounds[first : first + 10]))[None], 16000
        )

    ours, found = timed(
        lambda: [encode(*pair) for pair in zip(encoders.values(), (frames, sounds), strict=True)]
    )
    theirs, expected = timed(
        lambda: [package_clip(model, prepare(first)) for first in range(0, len(frames), 10)]
    )
    return (ours, theirs), {
        r: (f, torch.cat([e[r] for e in expected])) for r, f in zip(MODALITIES, found, strict=True)
    }


def warm_up(encoder):
    encoder([encoder.tower.prepare(row) for row in raw_rows(encoder.tower, 1)])
    return encoder


def as_commands(checkpoint, clip, scratch):
    """New processes, so both sides pay for their imports and for loading the weights."""
    script = (
        "import sys; from benchmarks.imagebind import *; "
        "package_clip(package.load(sys.argv[1]).to(pick_device()), package.read_clip(sys.argv[2]))"
    )
    ours = [Path(sys.executable).with_name("momentgraph"), "extract", clip, "--extractor", "imagebind"]
    commands = (
        [*ours, "--weights", checkpoint, "--out", scratch],
        [sys.executable, "-c", script, checkpoint, clip],
    )
    return [timed(lambda command=command: subprocess.run(command, check=True))[0] for command in commands]


def main(clips, prompts, scratch):
    os.environ["MOMENTGRAPH_CACHE"] = str(scratch / "cache")
    device, checkpoint = pick_device(), save_random_checkpoint(scratch / "imagebind.pth", full_size=True)
    model, settings = package.load(checkpoint).to(device), ImageBindSettings(weights=str(checkpoint))
    package_clip(model, (torch.zeros(1, 3, 224, 224), torch.zeros(1, 1, 128, 204)))
    rows = {}
    if clips:
        rows[f"Python, {len(clips[1:])} files"], pairs = from_files(
            model, settings, clips[1:], scratch / "python"
        )
        rows["Command, 1 file"] = as_commands(checkpoint, clips[0].absolute(), scratch / "command")
    else:
        count = 64 if device.type == "cuda" else 2
        rows[f"Python, {count} generated clips in memory"], pairs = from_memory(model, settings, count)
    text = Encoder(settings, "text")
    text.encode_texts(["warm up"])
    package.embed(model, "text", package.tokens(["warm up"]))
    ours, found = timed(lambda: text.encode_texts(prompts))
    tokens = package.tokens(prompts)  # not timed, since the package reloads its vocabulary at each call
    theirs, expected = timed(lambda: package.embed(model, "text", tokens))
    rows[f"Python, {len(prompts)} prompts"], pairs["text"] = (ours, theirs), (found, expected)
    print(f"\n{machine(device)}, {text.dtype}")
    print_comparison("package", rows)
    print(
        "\nLowest cosine:",
        ", ".join(f"{role} {package.lowest_cosine(*pair):.5f}" for role, pair in pairs.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", nargs="*", type=Path, help="two or more; the first goes to the command")
    parser.add_argument("--prompts", type=Path, help="one on each line, such as OV-AVEBench's class list")
    arguments = parser.parse_args()
    if len(arguments.clips) == 1:
        parser.error("give at least two clips")
    with tempfile.TemporaryDirectory() as folder:
        main(
            arguments.clips,
            arguments.prompts.read_text().splitlines() if arguments.prompts else PROMPTS,
            Path(folder),
        )
