"""Make the data of `benchmarks.charades` and `benchmarks.charades_events` from public downloads.

python -m benchmarks.charades_data Charades_v1_480 Charades OUT
MOMENTGRAPH_TEST_DATA=OUT python -m benchmarks.charades
"""

import argparse
import csv
import json
from pathlib import Path

import h5py

import momentgraph
from momentgraph.pipeline.presets import presets

VALIDATION_ONE_IN, UNSEEN_ONE_IN = 10, 4


def cut_splits(published, videos, out):
    """Write Charades-CG's splits of these videos alone, and return the videos that train."""
    out.mkdir(parents=True, exist_ok=True)
    for path in published:
        kept = {video: own for video, own in json.loads(path.read_bytes()).items() if video in videos}
        (out / path.name).write_text(json.dumps(kept))
    return set(json.loads((out / "train.json").read_bytes()))


def action_rows(charades, videos, training):
    """Charades' timed actions. The training rows lack every fourth class, which is thus unseen."""
    lines = (charades / "Charades_v1_classes.txt").read_text().lower().splitlines()
    names = dict(line.strip().split(" ", 1) for line in lines)
    unseen = list(names)[UNSEEN_ONE_IN - 1 :: UNSEEN_ONE_IN]
    splits = dict.fromkeys(training, "train") | dict.fromkeys(sorted(training)[::VALIDATION_ONE_IN], "val")
    with (charades / "Charades_v1_test.csv").open(encoding="utf-8") as file:
        records = {record["id"]: record for record in csv.DictReader(file)}
    for video in sorted(videos):
        split, seconds = splits.get(video, "test"), float(records[video]["length"])
        actions = (action.split() for action in records[video]["actions"].split(";") if action)
        events = [
            (float(start), min(float(end), seconds), names[code])
            for code, start, end in actions
            if float(start) < min(float(end), seconds) and not (split == "train" and code in unseen)
        ]
        yield from ((video, *event, split, seconds) for event in events or [("", "", "background")])


def write_features(files, out, weights=None):
    momentgraph.extract(files, "clip", out / "store", weights)
    with h5py.File(out / "features.hdf5", "w") as archive:
        for video, arrays in momentgraph.open_features(out / "store").items():
            archive[video] = arrays["visual"].astype("float16")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", type=Path, help="the folder of Charades' MP4 files")
    parser.add_argument("annotations", type=Path, help="the folder from Charades.zip")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    out = options.out / "charades_clip"
    (listed,) = (own for own in presets()["charades-sta"].annotations if own.name == "charades_sta_test.txt")
    videos = {line.split()[0] for line in listed.fetch().read_text().splitlines()}
    training = cut_splits(
        [own.fetch() for own in presets()["charades-cg"].annotations], videos, out / "splits"
    )
    with (out / "actions.csv").open("w", newline="") as file:
        header = "video", "start", "end", "label", "split", "video_duration"
        csv.writer(file).writerows([header, *action_rows(options.annotations, videos, training)])
    write_features([options.videos / f"{video}.mp4" for video in sorted(videos)], out)


if __name__ == "__main__":
    main()
