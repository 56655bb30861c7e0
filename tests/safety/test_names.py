"""Ids and split names are data. None of them becomes part of a path that is written."""

import numpy as np
import pytest

from momentgraph import open_features
from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.importing import import_features
from momentgraph.features.store import StreamStore
from momentgraph.splits.folder import RECIPE, require_room
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import run_stages


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_a_name_reaches_no_file_outside_its_folder(tmp_path):
    for name in ("videos/inside", "outside"):
        noise_clip(tmp_path / f"{name}.mp4", 1, seed=0, sound=False)
        np.save(tmp_path / f"{name}.npy", np.ones((2, 3)))
    names = ["inside", "../outside", str(tmp_path / "outside")]
    (tmp_path / "a.csv").write_text("video,start,end,sentence\n" + "".join(f"{n},0,1,hop\n" for n in names))
    videos = prepare_dataset([tmp_path / "a.csv"], tmp_path / "videos", "grounding").videos
    assert [videos[name].file for name in names] == ["inside.mp4", None, None]
    settings = ImportedSettings(path=tmp_path / "videos", trained_on=["none"])
    import_features(settings, "visual", dict.fromkeys(names, 1.0), tmp_path / "out")
    assert list(open_features(tmp_path / "out")) == ["inside"]


def test_a_split_folder_cannot_lead_its_rewriting_elsewhere(tmp_path):
    for folder in ("splits/report", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "splits" / RECIPE).touch()
    (tmp_path / "splits" / "shine").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="shine is a link"):
        require_room(tmp_path / "splits", [])


def test_a_pipeline_on_names_that_are_paths_writes_only_its_outputs(tmp_path, marker):
    """The videos' ids and the test splits' names all lead to the marker."""
    (work := tmp_path / "work").mkdir()
    ways = [str(marker), *("../" * depth + "marker" for depth in range(1, 8))]
    rows = [f"{way},0,1,a dog runs,{way},4" for way in ways]
    rows += [f"{split},0,1,a dog runs,{split},4" for split in ("train", "val")]
    (work / "a.csv").write_text("\n".join(["video,start,end,sentence,split,duration", *rows]))
    (work / "found.csv").write_text(
        "video,start,end,label,score\n" + "".join(f"{way},0,1,{way},1\n" for way in [*ways, "train", "val"])
    )
    (work / "features").mkdir()
    for split in ("train", "val"):
        np.save(work / "features" / f"{split}.npy", np.ones((4, 3)))
    imported = {"base": "imported", "trained_on": ["none"]}
    params = {
        "grounding": {"datasets": ["g"], "models": ["constant"]},
        "datasets": {"g": {"annotations": "a.csv", "visual": "rows", "actions": "found", "objects": "found"}},
        "extractors": {"rows": imported | {"path": "features"}, "found": imported | {"path": "found.csv"}},
    }
    before = files_in(tmp_path) | {work / "params.yaml"}
    run_stages(work, params)
    assert all(file.is_relative_to(work / "data") for file in files_in(tmp_path) - before)
    assert not list(tmp_path.rglob("marker*"))
    assert sorted(StreamStore(work / "data/features/g/visual").index.failed) == sorted(ways)
