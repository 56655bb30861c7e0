"""Makes the sample of a stored format with the installed release, and is the plug-in that the sample names.

python format_samples.py version-N
"""

import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import torch
import yaml
from torch import nn

import momentgraph
from momentgraph.extractors.base import Extractor, Pictures, Sound, Text, Tower

PLUGIN = "format_samples:Waves"
COLOURS = {"red": (220, 30, 30), "green": (30, 200, 40), "blue": (20, 50, 230), "grey": (120, 120, 120)}
SENTENCES, CLASSES = ["the red light shines", "a blue light shines"], ["red", "green", "blue"]
VISA = {"width": 8, "heads": 2, "layers": 1, "epochs": 2}
MODELS = {
    "events": {"training-free": {}, "hschg": {"layers": 1}, "hschg-plus": {"steps_per_epoch": 10}},
    "grounding": {
        "constant": {},
        "similarity": {},
        "visa": VISA,
        "visa-assl": VISA,
        "visa-plus": {"width": 4},
    },
}


class Project(nn.Module):
    def forward(self, rows):
        return nn.functional.normalize((rows.float()[:, :3, None] * torch.arange(1, 5) / 80).sin().sum(dim=1))


class Waves(Extractor):
    """A colour, its tone and its name all give the same three numbers."""

    roles = ("visual", "audio", "objects", "text")

    def tower(self, role):
        if role == "text":
            return Tower(Text(), lambda text: np.array(colour_in(text)), Project)
        if role == "audio":
            return Tower(Sound(8000), lambda samples: 255 * samples[:3], Project)
        return Tower(Pictures(), lambda frames: np.array(frames[0].getpixel((0, 0))), Project)


def colour_in(text):
    return next((rgb for name, rgb in COLOURS.items() if name in text), (len(text) + 100, 121, 119))


def write_video(path, seconds, seed):
    """Write a lossless video that changes colour every three seconds, and return each scene's colour."""
    random = np.random.default_rng(seed)
    names = [
        list(COLOURS)[(seed + scene * (1 + seed % 2 * 2) + scene // 4) % 4] for scene in range(seconds // 3)
    ]
    shades = np.repeat([COLOURS[name] for name in names], 3, axis=0) + random.integers(-15, 16, (seconds, 3))
    with av.open(path, "w") as container:
        picture = container.add_stream("ffv1", 1, width=16, height=16, pix_fmt="bgr0")
        sound = container.add_stream("pcm_f32le", 8000, layout="mono")
        for shade in shades:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(np.full((16, 16, 3), shade, np.uint8))))
        samples = np.concatenate([np.resize(shade / 255, 8000) for shade in shades]).astype(np.float32)
        block = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        block.sample_rate, block.pts = 8000, 0
        container.mux([*picture.encode(None), *sound.encode(block), *sound.encode(None)])
    return names


def answers(model, scratch):
    """What a model folder says of a short video, and of one that it reads in windows."""
    finder, found = momentgraph.load(model, trust=PLUGIN), []
    for seconds in (12, 45):
        write_video(video := Path(scratch, f"{seconds}.mkv"), seconds, seed=100)
        is_events = Path(model).name in MODELS["events"]
        found += finder.events(video, CLASSES) if is_events else finder.locate(video, SENTENCES, top=2)
    return found


def make(out):
    shutil.copy(__file__, ".")
    Path("videos").mkdir()
    scenes = [
        (n, 3 * k, name) for n in range(16) for k, name in enumerate(write_video(f"videos/{n}.mkv", 12, n))
    ]
    for column, text in (("label", "{}"), ("sentence", "the {} light shines")):
        rows = [f"{n},{start},{start + 3},{text.format(name)}" for n, start, name in scenes if name != "grey"]
        Path(f"{column}.csv").write_text("\n".join([f"video,start,end,{column}", *rows]))
    both = {"videos": "videos", "visual": "waves"}
    params = {task: {"datasets": [task], "models": list(own)} for task, own in MODELS.items()} | {
        "datasets": {
            "events": both | {"annotations": "label.csv", "audio": "waves"},
            "grounding": both | {"annotations": "sentence.csv", "actions": "none", "objects": "waves"},
        },
        "extractors": {"waves": {"base": PLUGIN, "precision": "float32", "objects": list(COLOURS)}},
        "word_vectors": {"name": "encoder", "encoder": "waves"},
        "seeds": [0],
        "models": MODELS["events"] | MODELS["grounding"],
    }
    subprocess.run(["momentgraph", "init", "."], check=True)
    Path("params.yaml").write_text(yaml.safe_dump(params))
    subprocess.run(["dvc", "repro", "train-events", "train-grounding"], check=True)
    found = {}
    for task, own in MODELS.items():
        for name in own:
            found[name] = answers(shutil.copytree(f"data/models/{task}/{name}/seed-0", out / name), ".")
    (out / "answers.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        make(target)
