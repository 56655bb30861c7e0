"""`i3d`, `detr` and `clip` beside the usual loop, from video files to features.

    python -m benchmarks.extractors --short CLIP... --long VIDEO [--only NAME...]

The usual loop takes one video at a time through OpenCV, the library's own preprocessing and float32.
Both sides have their models loaded. `detr` has its real weights; the others have random ones at full size.
"""

import argparse
import os
import tempfile
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from PIL import Image
from torchvision import transforms

from benchmarks.timing import machine, print_comparison, timed
from momentgraph.device import pick_device
from momentgraph.extractors.catalogue import ClipSettings, DetrSettings, I3dSettings
from momentgraph.features.extraction import Extraction
from momentgraph.media.source import Source
from tests.support.examples import raw_rows
from tests.support.hub_models import save_clip
from tests.support.i3d import features_and_logits, save_random_i3d


def opencv_frames(path, times):
    capture, position, frame = cv2.VideoCapture(str(path)), -1, None
    rate = capture.get(cv2.CAP_PROP_FPS)
    for time in times:
        while position < int((time + 6e-4) * rate) and (found := capture.read())[0]:
            position, frame = position + 1, found[1]
        yield Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def i3d(scratch, device):
    state = torch.load(save_random_i3d(scratch / "i3d.pt"), map_location=device)
    prepare = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()])

    def usual(frames):
        return features_and_logits(
            state, 2 * torch.stack([*map(prepare, frames)], dim=1)[None].to(device) - 1
        )[0]

    return I3dSettings(weights=str(scratch / "i3d.pt")), "visual", usual, 32


def detr(scratch, device):
    folder = DetrSettings().weights_path()
    model = transformers.AutoModelForObjectDetection.from_pretrained(folder).to(device)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)

    def usual(frames):
        return model(**processor(frames, return_tensors="pt").to(device)).logits.softmax(-1)[..., :-1].amax(1)

    return DetrSettings(), "objects", usual, 1


def clip(scratch, device):
    folder = save_clip(scratch / "clip", full_size=True)
    model = transformers.CLIPModel.from_pretrained(folder).to(device)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)

    def usual(frames):
        return model.get_image_features(**processor(frames, return_tensors="pt").to(device)).pooler_output

    return ClipSettings(weights=str(folder)), "visual", usual, 32


@torch.no_grad()
def usual_loop(path, times, usual, frames_per_batch):
    frames, outputs = opencv_frames(path, times), []
    while batch := list(islice(frames, frames_per_batch)):
        outputs.append(usual(batch).cpu())
    return torch.cat(outputs)


def compare(extraction, usual, frames_per_batch, paths, out):
    videos = {str(path): Source(path) for path in paths}
    ours, _ = timed(lambda: extraction.write(videos, out))
    theirs, lowest = 0, 1
    for source in videos.values():
        found, count = extraction.cache.get(source.content()), extraction.encoder.tower.reads.count
        times = found["times"][:, :1] + (np.arange(count) + 0.5) / count * extraction.settings.step_seconds
        seconds, expected = timed(lambda: usual_loop(source.path, times.ravel(), usual, frames_per_batch))  # noqa: B023
        theirs += seconds
        lowest = min(
            lowest, float(torch.cosine_similarity(torch.from_numpy(found["values"]), expected).min())
        )
    return (ours, theirs), lowest


def main(arguments, scratch):
    os.environ["MOMENTGRAPH_CACHE"] = str(scratch / "cache")
    device, rows = pick_device(), {}
    for case in (case for case in (i3d, detr, clip) if case.__name__ in arguments.only):
        settings, role, usual, frames_per_batch = case(scratch, device)
        extraction = Extraction(settings, role)
        frames = raw_rows(extraction.encoder.tower, 1)[0]
        extraction.encoder([extraction.encoder.tower.prepare(frames)])
        usual(frames)
        for name, paths in (
            (f"{len(arguments.short)} short clips", arguments.short),
            ("1 long video", [arguments.long]),
        ):
            seconds, lowest = compare(extraction, usual, frames_per_batch, paths, scratch / role)
            rows[f"{settings.name}, {name}, {extraction.encoder.dtype}, lowest cosine {lowest:.5f}"] = seconds
    print(f"\n{machine(device)}")
    print_comparison("usual loop", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--short", nargs="+", type=Path, required=True)
    parser.add_argument("--long", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=["i3d", "detr", "clip"])
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
