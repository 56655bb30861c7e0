"""A generated input just over each limit, and the command that must refuse it."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.pipeline import layout
from momentgraph.utils import limits
from momentgraph.utils.files import write_json
from support import oversized
from support.media import grey, tone, write_media
from support.oversized import declaring_zip, sheet_row, sparse_file, workbook_of

Case = tuple[str, list[object], str]  # its name, the arguments, and what the message must hold
TABLE = "video,start,end,sentence\n"


def text(name: str, content: str) -> Path:
    Path(name).write_text(content)
    return Path(name)


def annotation_cases() -> Iterator[Case]:
    def make(file: Path) -> list[object]:
        return ["splits", "make", file, "--out", "out"]

    def check(file: Path) -> list[object]:
        return ["check", "--videos", "videos", "--annotations", file]

    rows, sentence, long = limits.ROWS.most + 1, "a person opens the door and walks out", "x" * 2001
    line = json.dumps({"vid": "a", "query": sentence, "duration": 9, "relevant_windows": [[0, 1]]})
    video = {"duration": 9, "sentences": [sentence] * rows, "timestamps": [[0, 1]] * rows}
    for name, content in {
        "a.csv": TABLE + f"a,0,1,{sentence}\n" * rows,
        "a.tsv": (TABLE + f"a,0,1,{sentence}\n" * rows).replace(",", "\t"),
        "a.txt": f"a 0 1##{sentence}\n" * rows,
        "a.jsonl": f"{line}\n" * rows,
        "a.json": json.dumps({"a": video}),
    }.items():
        yield f"rows, {name}", make(text(name, content)), "2,000,000 rows"
    cells = '<row r="{0}"><c r="A{0}"><v>{0}</v></c><c><v>0</v></c><c><v>1</v></c><c><v>2</v></c></row>'
    sheet = "".join(map(cells.format, range(2, rows + 1)))
    yield "rows, a.xlsx", check(workbook_of(Path("a.xlsx"), sheet)), "2,000,000 rows"
    sheet = "".join(sheet_row(number, "x", ["XFD"]) for number in range(2, 5000))
    yield "cells", check(workbook_of(Path("a.xlsx"), sheet)), "50,000,000 cells"
    yield "workbook", check(declaring_zip(Path("a.xlsx"), 2 * limits.GB)), "1,000,000,000 bytes"
    yield "text file", check(sparse_file(Path("a.csv"), limits.GB)), "500,000,000 bytes"
    yield "line", check(sparse_file(Path("a.csv"), 400 * limits.MB)), "1,000,000 characters"
    table = text("a.csv", TABLE + f"a,0,1,{sentence}\n" * 10_000 + f"a,0,1,{long}")
    yield "sentence, after 10,000 rows", make(table), "2,000 characters"
    yield "cell", check(text("a.csv", f"{TABLE}a,0,1,{'x' * 131_073}")), "131072"
    labels = TABLE.replace("sentence", "label")
    yield "label", check(text("a.csv", f"{labels}a,0,1,{long}")), "500 characters"
    yield (
        "labels",
        check(text("a.csv", labels + "".join(f"a,0,1,c{n}\n" for n in range(5001)))),
        "5,000 classes",
    )


def question_cases() -> Iterator[Case]:
    locate, events = ["locate", "videos/a.mp4"], ["events", "videos/a.mp4", "--classes"]
    yield "sentence, locate", [*locate, "x" * 2001], "2,000 characters"
    yield "sentences", [*locate, *["a dog"] * 10_001], "10,000 sentences"
    yield "class name", [*events, "x" * 501], "500 characters"
    yield "classes", [*events, ",".join(f"c{n}" for n in range(5001))], "5,000 classes"
    weights = [*locate, "a dog", "--weights"]
    yield "checkpoint", [*weights, sparse_file(Path("a.pt"), 33 * limits.GB)], "32,000,000,000 bytes"
    yield "checkpoint, growth", [*weights, declaring_zip(Path("a.pt"), limits.GB)], "200 unpacked"
    Path("hub").mkdir()
    text("hub/config.json", '{"text_config": {"num_hidden_layers": 1000000000}}')
    yield "layers, config.json", [*weights, "hub"], "256 layers"
    for key in ("layers", "width", "max_segments", "clips_per_segment"):
        change = {key: 10**9}
        folder = oversized.edited_model(Path(key), "visa", lambda card, c=change: card["settings"].update(c))
        yield f"{key}, model.json", [*locate, "a dog", "--model", folder], f"{limits.SETTINGS[key].most:,}"
    sparse_file(folder / "model.json", limits.GB)
    yield "model.json", [*locate, "a dog", "--model", folder], "16,000,000 bytes"


def stage_cases() -> Iterator[Case]:
    def stage(*arguments: str, path: object = "arrays", **sections: object) -> list[object]:
        params = {
            "grounding": {"datasets": ["g"], "models": ["visa"]},
            "datasets": {"g": {"annotations": "a.csv", "videos": "videos", "visual": "rows"}},
            "extractors": {"rows": {"base": "imported", "path": str(path), "trained_on": ["none"]}},
        }
        for name, section in sections.items():
            params[name] = params.get(name, {}) | section
        text("params.yaml", yaml.safe_dump(params))
        return ["stage", *arguments]

    write_json(layout.manifest("g"), [video := Video("a", 9)])
    write_json(layout.annotations("g"), Dataset({"a": video}, (Query("q", "a", "hop", ((0, 1),)),)))
    extract, header = ("extract", "g", "visual"), oversized.array_header((10**7, 1024))
    for kind, size in {"npy": 0, "npz": len(header), "npz, declared": 5 * limits.GB}.items():
        Path(kind).mkdir()
        declaring_zip(Path(kind, "a.npz"), size, header) if size else Path(kind, "a.npy").write_bytes(header)
        yield f"array, {kind}", stage(*extract, path=kind), "4,000,000,000 bytes"
    for rows, message in ((10**7, "4,000,000,000 bytes"), (10**5, "200 unpacked")):
        hdf5 = oversized.declaring_hdf5(Path("a.h5"), (rows, 1024))
        yield f"array, HDF5 of {rows:,} rows", stage(*extract, path=hdf5), message
    found = text(
        "found.csv", "video,start,end,label,score\n" + "".join(f"a,0,1,c{n},1\n" for n in range(1000))
    )
    write_json(layout.manifest("g"), [Video("a", 60_000)])
    dataset = {"annotations": "a.csv", "videos": "videos", "objects": "rows"}
    yield (
        "detections",
        stage("extract", "g", "objects", path=found, datasets={"g": dataset}),
        "50,000,000 cells",
    )
    parser = {"name": "srl-bert", "weights": str(oversized.declaring_tar(Path("a.tar.gz"), 5 * limits.GB))}
    yield "SRL archive", stage("parse", "g", parser=parser), "4,000,000,000 bytes"
    glove = {"name": "glove", "weights": str(declaring_zip(Path("a.zip"), 33 * limits.GB))}
    yield "GloVe", stage("stamp", word_vectors=glove), "32,000,000,000 bytes"
    declaring_zip(Path("a.zip"), 100 * limits.MB, bytes(100 * limits.MB))
    yield "GloVe, real growth", stage("stamp", word_vectors=glove), "200 unpacked"
    settings = {"models": {"visa-plus": {"members": 257}}, "grounding": {"models": ["visa-plus"]}}
    yield "members", stage("stamp", datasets={"g": {"demo": {"videos": 12}}}, **settings), "256 members"
    for base, role, key, value, message in (
        ("i3d", "actions", "frames", 1025, "1,024 frames"),
        ("i3d", "actions", "step_seconds", 601, "600 seconds"),
        ("i3d", "actions", "step_seconds", 0.001, "100 steps"),
        ("xclip", "actions", "actions", ["x"] * 30_001, "30,000 labels"),
        ("faster-rcnn", "objects", "proposals", 10_001, "10,000 proposals"),
        ("detr", "objects", "short_side", 4097, "4,096 pixels"),
    ):
        dataset = {"annotations": "a.csv", "videos": "videos", "visual": "rows", role: base}
        yield (
            f"{key}, {message}",
            stage("stamp", datasets={"g": dataset}, extractors={base: {key: value}}),
            message,
        )
    text(
        "params.yaml",
        "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9)),
    )
    yield "params.yaml", ["stage", "stamp"], "16,000,000 bytes"
    Path("params.yaml").unlink()


def media_cases() -> Iterator[Case]:
    hours, side = limits.HOURS.most, int(limits.PIXELS.most**0.5) + 16
    files = {
        f"{hours}": write_media(Path("long.mkv"), [grey(0)] * 2, stamps=[0, 3600 * (hours + 1)]),
        "pixels": write_media(Path("large.mp4"), [grey(0, side)]),
        "times the other": write_media(Path("sliver.mkv"), [np.zeros((16, 1024, 3), np.uint8)]),
        "Hz": write_media(Path("slow.wav"), sound=tone(1, rate=500), sound_rate=500, sound_codec="pcm_s16le"),
    }
    for message, file in files.items():
        command = ["events", file, "--classes", "dog"] if file.suffix == ".wav" else ["locate", file, "a dog"]
        yield f"media, {file}", command, message


def cases() -> Iterator[Case]:
    """They are written into the current folder, each just before it is needed."""
    write_media(Path("videos/a.mp4"), [grey(0)] * 10, sound=tone(1))
    for group in (annotation_cases, question_cases, stage_cases, media_cases):
        yield from group()
