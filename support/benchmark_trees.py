"""Small trees in the benchmarks' layouts: cuts of real clips under the ids of real rows.

The cuts do not show what the rows say, so scores on them mean nothing.
"""

import csv
import json
from itertools import count

import av
import h5py
import numpy as np
from PIL import Image

from support.media import write_media

CG_FILES = {"train": 4, "test_trivial": 1, "novel_composition": 1, "novel_word": 1}


class Cutter:
    """Each cut starts later than the last, so no two are the same."""

    def __init__(self, clip):
        with av.open(clip) as container:
            self.frames = [
                frame.to_ndarray(width=160, height=96, format="rgb24") for frame in container.decode(video=0)
            ]
        with av.open(clip) as container:
            self.rate = container.streams.audio[0].codec_context.rate
            self.sound = np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)
        self.starts = count()

    def cut(self, seconds):
        """One frame a second, and the sound."""
        first = next(self.starts)
        frames = [self.frames[(first + 24 * second) % len(self.frames)] for second in range(seconds)]
        return frames, np.roll(self.sound, -first * self.rate // 24, axis=1)[:, : seconds * self.rate]


def ov_avebench(folder, data):
    """Both downloads, and the annotations of just their clips."""
    source = data / "annotations" / "ov_avebench"
    with (source / "ovave_dataset_meta.csv").open() as file:
        rows = list(csv.DictReader(file))
    kinds = {}
    for row in rows:
        kinds.setdefault((row["split"], row["cls_type"], row["cls_name"] == rows[0]["cls_name"]), row)
    cutter = Cutter(data / "av_clips" / "--9O4XZOge4.mp4")
    for number, row in enumerate(kinds.values()):
        frames, sound = cutter.cut(10)
        name, split = f"{row['cls_name']}/{row['vid_name']}", folder / "preprocessed" / row["split"]
        (split / "video" / name).mkdir(parents=True)
        for second, frame in enumerate(frames, 1):
            Image.fromarray(frame).save(split / "video" / name / f"{second:08d}.jpg")
        write_media(
            split / "audio" / f"{name}.wav", sound=sound, sound_codec="pcm_s16le", sound_rate=cutter.rate
        )
        seconds = 10 - 2 * (number % 2)  # many raw clips end early
        raw = {"rate": 1, "sound": sound[:, : seconds * cutter.rate], "sound_rate": cutter.rate}
        write_media(folder / "raw" / row["split"] / f"{name}.mp4", frames[:seconds], **raw)
    with (folder / "ovave_dataset_meta.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in kinds.values())])
    return [folder / "ovave_dataset_meta.csv", source / "released_ovavel_dataset_anno.json"]


def compositional(folder, data, name):
    """The shortest videos of each split, their annotations, and a C3D archive for them."""
    cutter, files = Cutter(data / "grounding_clips" / "3MSZA.mp4"), []
    (folder / "videos").mkdir(parents=True)
    with h5py.File(folder / "c3d.hdf5", "w") as archive:
        for split, wanted in CG_FILES.items():
            videos = json.loads((data / "annotations" / name / f"{split}.json").read_bytes())
            chosen = sorted(videos, key=lambda video: videos[video]["duration"])[:wanted]
            for video in (video for video in chosen if video not in archive):
                seconds = int(np.ceil(videos[video]["duration"]))
                write_media(folder / "videos" / f"{video}.mp4", cutter.cut(seconds)[0], rate=1)
                archive[f"{video}/c3d_features"] = np.random.default_rng(len(archive)).normal(
                    size=(4 * seconds, 500)
                )
            files.append(folder / f"{split}.json")
            files[-1].write_text(json.dumps({video: videos[video] for video in chosen}))
    return files


def glove(path):
    random = np.random.default_rng(0)
    words = ["the", "a", "person", "man", "is", "door", "playing", "in", "on"]
    path.write_text(
        "".join(f"{word} {' '.join(f'{x:.4f}' for x in random.normal(size=300))}\n" for word in words)
    )
    return path
