import h5py
import numpy as np
import pytest

from momentgraph import open_features
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.importing import import_features
from momentgraph.features.store import StreamStore
from momentgraph.utils.errors import InputError

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.fixture
def imported(tmp_path):
    def run(path, durations=None, role="visual", **settings):
        settings = ImportedSettings(path=path, trained_on=["Kinetics-400"], **settings)
        import_features(settings, role, durations or {"v_a": 6.0}, tmp_path / "out" / role)
        return open_features(tmp_path / "out")

    return run


def hdf5(path, name):
    with h5py.File(path, "w") as file:
        file[name] = ROWS
    return path


LAYOUTS = {
    "VSLNet and SHINE": lambda folder: np.save(folder / "v_a.npy", ROWS),
    "LGI": lambda folder: np.save(folder / "v_a.npy", ROWS.reshape(4, 1, 1, 1, 3)),
    "Lighthouse": lambda folder: np.savez(folder / "a.npz", features=ROWS.astype(np.float16)),
    "PC-Net and MS-2D-TAN": lambda folder: hdf5(folder / "i3d_features.hdf5", "v_a"),
    "ActivityNet C3D": lambda folder: hdf5(folder / "c3d.hdf5", "v_a/c3d_features"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_spread_over_the_duration(tmp_path, imported, layout):
    (folder := tmp_path / "archive").mkdir()
    video = imported(LAYOUTS[layout](folder) or folder)["v_a"]
    assert video["times"].tolist() == [[0, 1.5], [1.5, 3], [3, 4.5], [4.5, 6]]
    assert np.array_equal(video["visual"], ROWS)


def test_published_streams_are_joined_and_cut_to_the_shortest(shared_data, imported):
    folders = [
        shared_data / "qvhighlights_feature_sample" / f"{name}_video_features"
        for name in ("clip", "slowfast")
    ]
    name = "qtyBzFV9yTs_60.0_210.0"
    parts = [np.load(folder / f"{name}.npz")["features"] for folder in folders]
    video = imported(tuple(folders), {name: 150.0}, step_seconds=2)[name]
    assert video["times"][[0, -1]].tolist() == [[0, 2], [148, 150]]
    assert np.array_equal(video["visual"], np.concatenate([part[:75] for part in parts], axis=1))


def test_bad_videos_are_listed_and_a_wrong_step_is_noticed(tmp_path, imported):
    arrays = {"good": ROWS, "long": ROWS, "nan": ROWS * np.nan, "pickled": np.array([print], object)}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    imported(tmp_path, dict.fromkeys([*arrays, "absent"], 4.2) | {"long": 60}, step_seconds=1)
    store = StreamStore(tmp_path / "out" / "visual")
    assert store["good"].times[-1].tolist() == [3, 4.2]
    assert list(store.index.failed) == ["absent", "long", "nan", "pickled"]
    assert store.index.failed["long"] == "has 4 rows, which at step_seconds 1 do not make its 60 s"


def test_a_damaged_header_fails_its_video_alone(tmp_path, imported):
    np.save(tmp_path / "good.npy", ROWS)
    (tmp_path / "bad.npy").write_bytes((tmp_path / "good.npy").read_bytes().replace(b"}", b"("))
    assert list(imported(tmp_path, {"good": 4, "bad": 4})) == ["good"]


def test_several_arrays_need_a_key(tmp_path, imported):
    np.savez(tmp_path / "a.npz", rgb=ROWS, flow=-ROWS)
    with pytest.raises(InputError, match="rgb, flow; set `key`"):
        imported(tmp_path)
    assert np.array_equal(imported(tmp_path, key="flow")["v_a"]["visual"], -ROWS)


def test_detections_as_scores_or_as_a_table(tmp_path, imported):
    (tmp_path / "scores").mkdir()
    np.save(tmp_path / "scores" / "v_a.npy", [[0.9, 0.1], [0.2, 0.7]])
    (tmp_path / "labels.txt").write_text("door\ncup\n")
    video = imported(tmp_path / "scores", role="objects", labels=tmp_path / "labels.txt")["v_a"]
    assert video["objects"].tolist() == [["door", "cup"], ["cup", "door"]]
    (tmp_path / "found.csv").write_text("video,start,end,label,score\nv_a,0,4,Door,0.5\nv_a,3,3,cup,0.75")
    video = imported(tmp_path / "found.csv", role="objects", step_seconds=2)["v_a"]
    assert video["objects"][:2, 0].tolist() == ["door", "cup"]
    assert video["objects_scores"].tolist() == [[0.5, 0], [0.75, 0.5], [0, 0]]
    (tmp_path / "found.csv").write_text("video,start,end,label,score\nday/V_A.mp4,0,4,door,0.5")
    assert imported(tmp_path / "found.csv", role="objects")["v_a"]["objects"][0, 0] == "door"


@pytest.mark.parametrize(
    ("trained_on", "flagged"),
    [(["Kinetics"], False), (["Kinetics", "charades"], True), (["Charades-STA"], True)],
)
def test_features_that_have_seen_the_test_videos_are_known(trained_on, flagged):
    assert ImportedSettings(path="a", trained_on=trained_on).has_seen(("mine", "Charades")) == flagged


@pytest.mark.parametrize(
    ("source", "corpus", "flagged"),
    [
        ("WIT", "with-text", False),
        ("Avenue", "AVE", False),
        ("AVE", "ave_small", True),
        ("UCF101", "ucf", True),
    ],
)
def test_an_acronym_is_not_taken_for_the_start_of_a_word(source, corpus, flagged):
    assert ImportedSettings(path="a", trained_on=[source]).has_seen((corpus,)) == flagged


@pytest.mark.parametrize(
    ("stored", "video"),
    [
        ("Abuse/x.mp4", "x"),
        ("X", "x.avi"),
        ("007", "7"),
        ("s13-d21-cam-002", "s13-d21"),
        ("abcdefghijk", "abcdefghijk_20_30"),
        ("x_rgb", "x"),
    ],
)
def test_ids_are_matched_as_those_of_videos_are(tmp_path, imported, stored, video):
    (file := tmp_path / "archive" / f"{stored}.npy").parent.mkdir(parents=True)
    np.save(file, ROWS)
    for path in (tmp_path / "archive", hdf5(tmp_path / "a.h5", stored)):
        assert np.array_equal(imported(path, {video: 4}, key="rgb")[video]["visual"], ROWS)


def test_a_failed_import_shows_ids_of_both_sides_and_guesses_none(tmp_path, imported):
    for name in ("new", "org"):
        (tmp_path / "archive" / name).mkdir(parents=True)
        np.save(tmp_path / "archive" / name / "a.npy", ROWS)
    with pytest.raises(
        InputError, match=r"(?s)a could be new/a or org/a.*b is not in.*archive: new/a, org/a"
    ):
        imported(tmp_path / "archive", {"a": 4, "b": 4})
