"""What the user gave is what is prepared: columns, names, splits and leaks, as `check` sees them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.datasets.records import Dataset, Query
from momentgraph.pipeline import layout
from momentgraph.pipeline.checking import check_footage
from momentgraph.pipeline.loading import load_plans
from momentgraph.stages import prepare
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json
from support.media import grey, noise_clip, remux, tone, write_media

EVENTS = "video,start,end,label"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage") / "clips"
    for seed in range(4):
        noise_clip(folder / f"c{seed}.mp4", 10, seed)
    return folder


@pytest.fixture
def check(clips, tmp_path):
    def run(*lines, videos=clips):
        (tmp_path / "a.csv").write_text("\n".join(lines))
        return check_footage(videos, tmp_path / "a.csv")

    return run


def moments(findings):
    return [tuple(moment.values())[:4] for moment in findings.moments]


def test_a_measured_length_beats_the_duration_column(check):
    for column in ("duration", "video duration"):
        found = check(f"{EVENTS},{column}", "c0,1.2,3.5,a,2", "c0,6,9,a,3", "c1,5,8,a,NA", "c2,5,8,a,3")
        assert [moment[1:3] for moment in moments(found)] == [(1.2, 3.5), (6, 9), (5, 8), (5, 8)]
        assert found.problems == []


@pytest.mark.parametrize(
    ("rows", "seconds"),
    [
        (["1.2,3.5,2", "6,9,3"], 0),
        (["5,7.4,2"], 0),
        (["2,7,6"], 0),
        (["5,8,0.05"], 0),
        (["0,10,10", "0,10,10", "2,4,10"], 10),
        (["1,4,9.5", "5,8,NA"], 9.5),
    ],
)
def test_without_videos_span_lengths_are_not_taken_for_the_videos(tmp_path, rows, seconds):
    (tmp_path / "a.csv").write_text("video,label,start,end,duration\n" + "\n".join(f"a,x,{r}" for r in rows))
    dataset = prepare_dataset([tmp_path / "a.csv"], None, "events")
    assert dataset.videos["a"].duration_seconds == seconds
    assert not [problem for problem in dataset.problems if "span" in problem]


@pytest.mark.parametrize("unit", ["(min.)", "(mm.ss)", "(frame no.)", "[1/10 s]", "(h:mm)", "(分)", "#", "%"])
def test_a_time_column_in_any_other_unit_is_refused(check, unit):
    assert (
        f"'start {unit}' must be in seconds" in check(f"video,start {unit},end,label", "c0,1,2,a").errors[0]
    )


def test_seconds_are_chosen_over_frames_and_a_promised_clock_is_required(check):
    found = check("video,start (frame),Start [sec.],end (mm:ss),label", "c0,25,1,0:02,a", "c1,25,1,1.30,a")
    assert moments(found) == [("c0.mp4", 1, 2, "a")]
    assert "row 3: end is '1.30', though its header promises" in found.errors[0]


def test_a_behaviour_export_gives_events_and_a_point_marks_its_second(check):
    header = "Description,Media file name,Behavior,Start (s),Stop (s),Duration (s),group"
    found = check(header, "noon,c0,walk,1,3,2,NA", "noon,c0,peck,7.4,7.4,NA,NA", "noon,c0,peck,10,10,NA,")
    assert moments(found) == [("c0.mp4", 1, 3, "walk"), ("c0.mp4", 7, 8, "peck"), ("c0.mp4", 9, 10, "peck")]
    for rival in ("activity", "Behavioral category", "Code"):
        assert "choose with --task" in check(f"video,start,end,description,{rival}", "c0,1,2,a,b").errors[0]


@pytest.mark.parametrize("times", [",", "NA,NA", "-,"])
def test_a_class_without_times_is_an_error(check, times):
    assert "a.csv row 2: 'bell' has no times" in check(EVENTS, f"c0,{times},bell").errors[0]


def test_a_row_never_joins_a_file_of_another_extension(check):
    found = check(EVENTS, "c0.mp4,1,2,a", "c0.mov,3,4,b", "C1.MP4,1,2,a", "c2.avi,1,2,a")
    assert moments(found)[:3] == [("c1.mp4", 1, 2, "a"), (None, 3, 4, "b"), ("c0.mp4", 1, 2, "a")]
    assert found.problems == [
        "a.csv row 3: c0.mov has no file; c0.mp4 has another extension",
        "a.csv row 5: c2.avi has no file; c2.mp4 has another extension",
    ]


def test_every_video_is_seen_whatever_its_name_and_neighbours(check, clips, tmp_path):
    folder = shutil.copytree(clips, tmp_path / "clips")
    write_media(folder / "c0.flac", sound=tone(2), sound_codec="flac")
    write_media(folder / "c1.mkv", [grey(1)] * 20)
    write_media(folder / "anim.gif", [grey(2)] * 20, codec="gif", pixels="rgb8")
    for number, name in enumerate(["phone.3g2", "bare", "take.001", "spare"]):
        write_media(folder / "new.mp4", [grey(50 + 20 * number)] * 20).rename(folder / name)
    (folder / "notes").write_text("no video")
    names = ["anim.gif", "bare", "c0.mp4", "c1.mkv", "c1.mp4", "phone.3g2", "take.001"]
    found = check("video,start,end,sentence", *(f"{name},0,1,hop" for name in names), videos=folder)
    assert (found.problems, sorted(moment[0] for moment in moments(found))) == ([], names)
    assert sorted(found.unannotated) == ["c0.flac", "c2.mp4", "c3.mp4", "spare"]
    found = check("video,start,end,sentence", "c0,0,1,hop", "c1,0,1,hop", videos=folder)
    assert found.problems == ["a.csv row 3: c1 could be c1.mkv or c1.mp4"]


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("group", "Anna", "anna"),
        ("group_id", "Site  01", "site_1"),
        ("Group Name", "7", "7.0"),
        ("video_group", "Site1", "site 1"),
        ("group_idx", "Nan", "Nan"),
    ],
)
def test_a_group_leaks_in_any_spelling(check, column, one, other):
    rows = f"c0,1,2,a,{one},train", "c1,1,2,a,b,val", f"c2,1,2,a,{other},test"
    assert "c0 in train and c2 in test" in check(f"{EVENTS},{column},split", *rows).errors[0]


@pytest.mark.parametrize("column", ["label", "sentence"])
@pytest.mark.parametrize("suffix", [".mkv", ".mov", ".ts", ".flv"])
def test_a_remuxed_copy_leaks(check, clips, tmp_path, suffix, column):
    folder = shutil.copytree(clips, tmp_path / "clips")
    remux([folder / "c0.mp4"], folder / f"copy{suffix}")
    rows = "c0,1,2,a,train", "c1,1,2,a,val", "c2,1,2,a,test", "copy,1,2,a,test"
    (error,) = check(f"video,start,end,{column},split", *rows, videos=folder).errors
    assert error.endswith(":\n  c0 in train and copy in test")


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["x_validation.csv", "x_test_iid.tsv", "x_test_ood.csv"], ["val", "test_iid", "test_ood"]),
        (["devSet.csv", "test.csv", "hard-testing.txt"], ["val", "test", "test_hard"]),
        (["val_release.csv", "test1_release.csv", "test2_release.csv"], ["val", "test_1", "test_2"]),
        (["test_ood.csv"], ["test_ood"]),
        (["val_release.csv", "test_with_gt.csv"], ["val", "test"]),
        (["testset.csv"], ["test"]),
        (["test_1_2.csv", "test_2_1.csv"], ["test_1_2", "test_2_1"]),
        (["val.csv", "test-dev.csv", "test-std.csv"], ["val", "test_dev", "test_std"]),
    ],
)
def test_each_file_of_a_folder_is_a_split_or_is_reported(clips, tmp_path, names, splits):
    for number, name in enumerate(["x_training.csv", *names, "extra.csv"]):
        (tmp_path / name).write_text(f"{EVENTS}\nc{number},1,2,a")
    found = check_footage(clips, tmp_path)
    assert [moment["split"] for moment in found.moments] == ["train", *splits]
    assert found.problems == [
        f"{tmp_path / 'extra.csv'} is not read, since it is no file named after a split"
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("train_1.csv val_1.csv test_1.csv", ["train", "val", "test"]),
        ("train_dev.csv test_dev.csv", ["train", "test"]),
        ("train_test_split_train.csv train_test_split_test.csv", ["train", "test"]),
        ("test_trivial.csv test_novel_word.csv", ["test_trivial", "novel_word"]),
        (
            "train.csv test_unseen_in_train.csv",
            "test_unseen_in_train.csv is named after test_unseen and train",
        ),
        ("train.csv train_val.csv", "train_val.csv is named after train and val"),
        ("train.csv test.csv test.tsv", "test.tsv could each be the split test"),
        ("train.csv train.tsv test.csv", "train.tsv could each be the split train"),
        ("dog_training_train.csv dog_training_extra.csv", "extra.csv row 2: the split is empty"),
        ("val.csv test.csv", "no row is in the split 'train'"),
    ],
)
def test_a_file_s_split_is_never_guessed_or_lost(clips, tmp_path, names, expected):
    for number, name in enumerate(names.split(), 1):
        (tmp_path / name).write_text(f"{EVENTS}\nc{number},1,2,a")
    found = check_footage(clips, tmp_path)
    if isinstance(expected, str):
        assert expected in found.errors[0]
    else:
        assert [moment["split"] for moment in found.moments] == expected


def test_a_readme_is_named_but_no_problem_and_a_backup_is_not_read(clips, tmp_path):
    for number, name in enumerate(["train.csv", "val.csv", "test.csv"]):
        (tmp_path / name).write_text(f"{EVENTS}\nc{number},1,2,a")
    for name in ("README.txt", "train.csv.dvc"):
        (tmp_path / name).write_text("outs: []")
    result = CliRunner().invoke(app, ["check", "--videos", str(clips), "--annotations", str(tmp_path)])
    assert result.exit_code == 0
    assert "README.txt is not read" in result.stdout
    shutil.copy(tmp_path / "test.csv", tmp_path / "test.csv.bak")
    found = check_footage(clips, tmp_path)
    assert (list(found.splits), len(found.problems)) == (["train", "val", "test"], 1)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("video,start (Sek.),end (秒),label", "c0,1,2,a"),
        ("video,start (ss.ms),end (seconds from start),label", "c0,1,2,a"),
        ("video,start,end,start_sec,unit,label", "c0,0:01,0:02,1,ICU,a"),
        ("video,start,end,query,action", "c0,1,2,a,b"),
        ("video,start,end,description,labelled by,fold", "c0,1,2,a,b,3"),
        ("id,video,Start,End,class,length", "1,c0,1,2,a,1"),
    ],
)
def test_a_table_that_leaves_no_doubt_is_read(check, header, row):
    assert moments(check(header, row)) == [("c0.mp4", 1, 2, "a")]


@pytest.mark.parametrize(
    ("column", "cells", "said"),
    [
        ("unit", ("min", "min"), "row 2: the unit is min"),
        ("start_sec", ("0.2", "0.2"), "row 2: start is 5, but in seconds 0.2"),
        ("Dataset split", ("Training", "test"), "'Dataset split' holds splits"),
    ],
)
def test_a_column_that_contradicts_the_reading_is_an_error(check, column, cells, said):
    rows = (f"c{number},5,8,a,{cell}" for number, cell in enumerate(cells))
    assert said in check(f"{EVENTS},{column}", *rows).errors[0]


@pytest.mark.parametrize("spelling", ["A", "site/a", "a.mov"])
def test_one_array_under_two_names_is_refused(tmp_path, spelling):
    (folder := tmp_path / "features" / "site").mkdir(parents=True)
    for name in "ab":
        np.save(folder / f"{name}.npy", np.ones((10, 4), np.float32))
    rows = "a.mp4,1,2,x,train", "b,1,2,x,val", f"{spelling},1,2,x,test"
    (table := tmp_path / "a.csv").write_text("\n".join(["video,start,end,sentence,split", *rows]))
    arguments = ["check", "--annotations", str(table), "--features", str(folder.parent), "--step", "1"]
    assert "are both site/a in" in CliRunner().invoke(app, arguments).stdout


def test_a_list_of_classes_is_not_one_class(check):
    assert "row 2: 'dog,cat' lists several" in check(f"{EVENTS}s", 'c0,1,2,"dog,cat"').errors[0]
    assert moments(check(f"{EVENTS}s", 'c0,1,2,"race car, racing"'))[0][3] == "race car, racing"


@pytest.mark.parametrize(
    ("layout", "entry"),
    [
        ("{%s}", {"duration": 9, "timestamps": [[1, 2]], "sentences": ["a"]}),
        ('{"database": {%s}}', {"annotations": [{"segment": [1, 2], "label": "a"}]}),
    ],
)
def test_a_video_that_json_lists_twice_loses_no_rows(check, layout, entry):
    twice = ", ".join([f'"c0": {json.dumps(entry)}'] * 2)
    assert "a.csv has the key 'c0' twice" in check(layout % twice).errors[0]


def test_cleaning_counts_what_it_changes(clips, tmp_path):
    rows = ["1,2,train", "1,2,train", "3,2,train", "8,12,test", "11,12,test"]
    (tmp_path / "a.csv").write_text("video,sentence,start,end,split\n" + "\n".join(f"c0,a,{r}" for r in rows))
    assert prepare_dataset([tmp_path / "a.csv"], clips, "grounding").changed_rows == {
        "test": {"ends_after_video": 2},
        "train": {"empty_or_reversed": 1, "repeated_rows": 1},
    }


def test_content_chooses_the_reader_and_a_format_overrules_it(clips, tmp_path):
    (path := tmp_path / "a.dat").write_text("c0 1 2##a dog runs, fast\n")
    assert moments(check_footage(clips, path)) == [("c0.mp4", 1, 2, "a dog runs, fast")]
    assert "no header row" in check_footage(clips, path, format="table").errors[0]
    assert "is neither charades-sta" in check_footage(clips, path, format="pathlib:Path").errors[0]


TIMES = st.integers(-10, 130).map(lambda tenths: tenths / 10)
NAMES = st.sampled_from(["c0", "c0.mp4", "C1", "c1.mov", "c2.mp4", "gone"])
ROWS = st.tuples(NAMES, TIMES, TIMES, st.sampled_from(["a", "B", "b.", "NA"]), TIMES | st.just("NA"))


@settings(max_examples=40)
@given(st.sampled_from(["label", "sentence"]), st.lists(ROWS, max_size=6))
def test_check_lists_what_prepare_writes(clips, tmp_path_factory, column, rows):
    def command(*arguments):
        return CliRunner().invoke(app, [*arguments, "--videos", str(clips), "--annotations", "a.csv"]).stdout

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("work"))
        lines = [f"video,start,end,{column},duration", "c3,0,1,a,1", *(",".join(map(str, r)) for r in rows)]
        Path("a.csv").write_text("\n".join(lines))
        listed = json.loads(command("check", "--json"))
        params = {task: {"datasets": [], "models": []} for task in ("events", "grounding")}
        params[listed["task"]] = {
            "datasets": ["d"],
            "models": ["background" if column == "label" else "constant"],
        }
        params["datasets"] = {"d": {"annotations": "a.csv", "videos": str(clips)}}
        Path("params.yaml").write_text(json.dumps(params))
        if faults := [error for error in listed["errors"] if error.startswith("a.csv row")]:
            with pytest.raises(InputError) as caught:
                prepare.run(load_plans()["d"])
            assert sorted(str(caught.value).split("\n  ")[1:]) == sorted(faults)
            return
        prepare.run(load_plans()["d"])
        written = read_json(layout.annotations("d"), Dataset)
    assert [tuple(moment.values())[:4] for moment in listed["moments"]] == [
        (written.videos[item.video].file, *span, text)
        for item in written.items
        for span, text in (
            [(span, item.sentence) for span in item.spans]
            if isinstance(item, Query)
            else [(event.span, event.label) for event in item.events]
        )
    ]
    assert len(listed["problems"]) == len(written.problems)
    assert all(any(line.endswith(problem) for line in listed["problems"]) for problem in written.problems)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("span_lengths.csv", {"train": 2, "val": 1, "test": 2}),
        ("minutes.csv", "must be in seconds"),
        ("label_without_times.csv", "row 2: 'bell' has no times"),
        ("group_case.csv", "c1 in train and c3 in test"),
        ("behaviour_export.tsv", {"train": 1, "val": 1, "test": 1}),
        ("two_test_splits", {"train": 1, "val": 1, "test_iid": 1, "test_ood": 1}),
        ("validation_file", {"train": 4, "val": 1, "given_val": 1}),
        ("same_stem/t.csv", {"train": 1, "val": 1, "test": 1}),
        ("other_extensions/t.csv", {"train": 5, "val": 1, "test": 1}),
    ],
)
def test_the_reported_inputs(shared_data, name, expected):
    path = shared_data / "reported_inputs" / name
    found = check_footage(path.parent / "clips", path)
    if isinstance(expected, str):
        assert expected in found.errors[0]
    else:
        assert (found.errors, found.problems, found.splits) == ([], [], expected)
