"""Each benchmark's layout: a small sample, and randomly damaged copies of it."""

import json

import h5py
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.pipeline.checking import check_footage
from momentgraph.utils.errors import InputError
from support.media import noise_clip

ID = "AAAAAAAAAAA"
CAPTION = {"timestamps": [[1, 4]], "sentences": ["a bell"]}
QUERY = {"qid": 1, "vid": ID, "query": "a bell", "duration": 10, "relevant_windows": [[1, 4]]}
LABELLED = {"duration": 10, "subset": "train", "annotations": [{"segment": [1, 4], "label": "A bell"}]}
TIMED = "filename\tonset\toffset\tevent_labels\n"
# Each holds the moment "a bell", from 1 to 4 s. The first file is the one to read.
LAYOUTS = {
    "Charades-STA": {"a.txt": f"{ID} 1 4##a bell\n"},
    "ActivityNet": {"a.json": json.dumps({f"v_{ID}": CAPTION | {"duration": 10}})},
    "Charades-CD": {"a.json": json.dumps({ID: CAPTION | {"video_duration": 10, "decode_fps": 16}})},
    "TACoS": {
        "a.json": json.dumps({f"{ID}.avi": CAPTION | {"timestamps": [[2, 8]], "fps": 2, "num_frames": 20}})
    },
    "QVHighlights": {"a.json": json.dumps(QUERY)},
    "AVE": {"a.txt": f"Category&VideoID&Quality&StartTime&EndTime\nA bell&{ID}&good&1&4\n"},
    "UnAV-100": {"a.json": json.dumps({"version": "1", "database": {ID: LABELLED}})},
    "DCASE": {"a.tsv": f"filename\tonset\toffset\tevent_label\n{ID}.wav\t1.000\t4.000\tA bell\n"},
    "LLP's times": {"a.csv": f"{TIMED}{ID}_20_30\t1\t4\tA bell\n"},
    "LLP": {
        "AVVP_val_pd.csv": f"filename\tevent_labels\n{ID}_20_30\tA_bell,Speech\n",
        "AVVP_eval_audio.csv": f"{TIMED}{ID}_20_30\t0\t4\tA_bell\n{ID}_20_30\t0\t9\tSpeech\n",
        "AVVP_eval_visual.csv": f"{TIMED}{ID}_20_30\t1\t7\tA_bell\n",
    },
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


def moments(findings):
    return [(m["video"], m["start"], m["end"], m.get("label", m.get("sentence"))) for m in findings.moments]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return noise_clip(tmp_path_factory.mktemp("clips") / f"{ID}.mp4", 10, 0).parent


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_told_by_its_content(tmp_path, clips, layout):
    found = check_footage(clips, write(tmp_path, LAYOUTS[layout]))
    assert (moments(found), found.problems) == ([(f"{ID}.mp4", 1, 4, "a bell")], [])


def test_the_reported_layouts(shared_data):
    folder = shared_data / "reported_inputs/layouts"
    found = [moments(check_footage(folder / "clips", file)) for file in folder.glob("*.*")]
    assert [[moment[1:3] for moment in own] for own in found] == [[(1, 4)]] * 6


PIECES = [
    b"",
    b"\xff",
    b"\0",
    b"\n",
    b"\t",
    b"&",
    b",",
    b'"',
    b"-",
    b"0",
    b"1e999",
    b"NaN",
    b"null",
    b"[",
    b"{}",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 9, 999]), st.sampled_from(PIECES)), max_size=3
)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(edits=EDITS, choice=st.integers(0, 2))
def test_a_damaged_copy_is_read_or_refused_by_name(tmp_path_factory, layout, edits, choice):
    files = {name: text.encode() for name, text in LAYOUTS[layout].items()}
    damaged = list(files)[choice % len(files)]
    for place, length, piece in edits:
        at = int(place * len(files[damaged]))
        files[damaged] = files[damaged][:at] + piece + files[damaged][at + length :]
    (folder := tmp_path_factory.getbasetemp() / layout).mkdir(exist_ok=True)
    path = write(folder, files)
    try:
        assert prepare_dataset([path], None, read_annotations([path]).task).videos
    except InputError as error:
        assert damaged in str(error)


def test_an_excerpt_is_never_taken_from_a_whole_or_a_shared_file(tmp_path, clips):
    found = check_footage(clips, write(tmp_path, {"a.tsv": f"{TIMED}{ID}_20_25\t1\t4\tbell"}))
    assert f"lasts 10 s; cut it to {ID}_20_25" in found.problems[0]
    rows = f"{TIMED}{ID}_20_30\t1\t4\tbell\n{ID}_50_60\t1\t4\tbell"
    assert check_footage(clips, write(tmp_path, {"a.tsv": rows})).videos == 0


def test_ave_takes_its_splits_from_the_lists_and_drops_a_leak(tmp_path):
    rows = "Dog&a&good&0&2\nCat&b&good&0&0\nCat&c&good&1&2\nDog&c&good&3&4\nDog&d&good&0&9\n"
    write(tmp_path, {"Annotations.txt": rows})
    for split, order in {"train": [3, 1, 0], "val": [4], "test": [2]}.items():
        with h5py.File(tmp_path / f"{split}_order.h5", "w") as file:
            file["order"] = order
    dataset = prepare_dataset([tmp_path], None, "events")
    assert [(clip.video, clip.split, clip.labels, len(clip.events)) for clip in dataset.clips] == [
        ("a", "train", ("dog",), 1),
        ("b", "train", ("cat",), 0),
        ("c", "test", ("cat",), 1),
        ("d", "val", ("dog",), 1),
    ]
    assert dataset.problems == ("Annotations.txt line 4: c is also outside training; dropped",)
    write(tmp_path, {"Annotations.txt": rows + "Dog&e&good&0&9"})
    with pytest.raises(InputError, match="do not list the 6 rows"):
        read_annotations([tmp_path])
    write(tmp_path, {"val_order.h5": b"cut"})
    with pytest.raises(InputError, match=r"val_order\.h5 is missing, damaged"):
        read_annotations([tmp_path])


def test_llps_training_classes_cover_their_clip_and_the_table_says_so(tmp_path):
    write(tmp_path, LAYOUTS["LLP"] | {"AVVP_train.csv": "filename\tevent_labels\nBBBBBBBBBBB_0_10\tDog,Cat"})
    dataset = prepare_dataset([tmp_path], None, "events")
    assert [(clip.split, [(event.label, event.span) for event in clip.events]) for clip in dataset.clips] == [
        ("val", [("a bell", (1, 4))]),
        ("train", [("cat", (0, 10)), ("dog", (0, 10))]),
    ]
    assert "have no times" in dataset.notes[0]


def test_a_subset_whose_labels_are_withheld_is_not_background(tmp_path):
    empty = LABELLED | {"annotations": []}
    videos = {"a": LABELLED, "b": empty, "c": empty | {"subset": "testing"}}
    dataset = prepare_dataset([write(tmp_path, {"a.json": json.dumps({"database": videos})})], None, "events")
    assert [(clip.video, clip.labels) for clip in dataset.clips] == [("a", ("a bell",)), ("b", ())]
    assert dataset.problems == ("a.json: no video of the subset testing has labels; left out",)


def test_dcases_durations_and_its_clips_without_events(tmp_path):
    files = LAYOUTS["DCASE"] | {"durations.tsv": f"filename\tduration\n{ID}.wav\t3.5\nb.wav\t10\n"}
    write(tmp_path, files | {"a.tsv": files["a.tsv"] + "b.wav\t\t\t\n"})
    dataset = prepare_dataset([tmp_path / name for name in files], None, "events")
    assert [[event.span for event in clip.events] for clip in dataset.clips] == [[(1, 3.5)], []]


def test_qvhighlights_files_report_val_and_hold_validation_out_of_train(tmp_path):
    untimed = {"qid": 99, "vid": "t", "query": "a bell", "duration": 10}
    files = {
        "highlight_train_release.jsonl": [QUERY | {"qid": n, "vid": f"v{n}"} for n in range(10)],
        "highlight_val_release.jsonl": [QUERY | {"qid": 20}, QUERY | {"qid": 21}],
        "highlight_test_release.jsonl": [untimed],
        "subs_train.jsonl": [QUERY],
    }
    write(tmp_path, {name: "\n".join(map(json.dumps, lines)) for name, lines in files.items()})
    found = check_footage(None, tmp_path)
    assert (found.errors, found.splits) == ([], {"train": 9, "val": 1, "given_val": 2})
    assert ["no times" in found.problems[0], "subtitles" in found.problems[1]] == [True, True]


@pytest.mark.parametrize(
    ("clipping", "ends"), [("measured", [10, 10]), ("stated", [10.5, 10.5]), ("none", [10.5, 12])]
)
def test_a_benchmarks_rule_says_where_spans_end(tmp_path, clips, clipping, ends):
    entry = CAPTION | {"duration": 10.5}
    files = {"train.json": [[1, 12]], "test.json": [[2, 12]]}
    write(tmp_path, {name: json.dumps({ID: entry | {"timestamps": own}}) for name, own in files.items()})
    queries = prepare_dataset([tmp_path], clips, "grounding", clipping=clipping).queries
    assert [end for _, end in sorted(query.spans[0] for query in queries)] == pytest.approx(ends, abs=0.05)


@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        ("ELAN", "a.eaf", '<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT AUTHOR="" FORMAT="3.0">'),
        ("ELAN", "a.txt", "Begin Time - ss.msec\tEnd Time - ss.msec\tdefault\n1.0\t4.0\tbell"),
        ("Label Studio", "a.json", '[{"id": 1, "annotations": [{"result": [{"from_name": "label"}]}]}]'),
        ("Label Studio", "a.csv", "annotation_id,annotator,id,label,lead_time,video\n1,1,1,[],2.5,a.mp4"),
        ("CVAT", "a.xml", '<?xml version="1.0"?>\n<annotations>\n  <version>1.1</version>'),
        ("VIA", "a.json", '{"project":{"pid":"__VIA_PROJECT_ID__"},"metadata":{}}'),
        (
            "VIA",
            "a.csv",
            "# Exported using VGG Image Annotator (http://www.robots.ox.ac.uk/~vgg/software/via)",
        ),
    ],
)
def test_an_annotation_tools_export_is_named(tmp_path, tool, name, content):
    with pytest.raises(InputError, match=f"{name} comes from {tool}.* Export .*video, start, end"):
        read_annotations([write(tmp_path, {name: content})])
