"""`extract --out` adds to its own stores, and loses, mixes and overwrites nothing."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.utils.errors import InputError
from support import cheap_plugin
from support.media import noise_clip
from support.workspace import contents

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copy(cheap_plugin.__file__, "adding_plugin.py")
    for seed, name in enumerate(["one/a", "one/c", "two/b", "other/a"]):
        noise_clip(tmp_path / f"{name}.mp4", 2, seed)
    yield
    sys.modules.pop("adding_plugin", None)


def extract(*sources, out="out", extractor="adding_plugin:Cheap", weights=None):
    return momentgraph.extract(sources, extractor, out, weights)


def assert_refused(message, *sources, **options):
    before = contents(Path("out"))
    with pytest.raises(InputError, match=message):
        extract(*sources, **options)
    assert contents(Path("out")) == before


def edit_indexes(change):
    for path in Path("out").glob("*/index.json"):
        change(index := json.loads(path.read_text()))
        path.write_text(json.dumps(index))


def test_runs_add_up_to_one_run_s_bytes_even_side_by_side():
    Path("one/broken.mp4").touch()
    extract("one", "two", out="whole")
    with ThreadPoolExecutor() as threads:
        list(threads.map(extract, ["one", "two"]))
    assert list(momentgraph.open_features("out")) == ["a", "b", "c"]
    assert contents(Path("out")) == contents(Path("whole"))


def test_a_video_that_failed_is_tried_again():
    Path("one/d.mp4").touch()
    extract("one")
    Path("out/visual/.DS_Store").touch()
    noise_clip(Path("one/d.mp4"), 2, seed=9)
    assert extract("one")["visual"].encoded == 1
    assert momentgraph.open_features("out").stores["visual"].index.failed == {}


def test_another_extractor_or_other_plug_in_code_is_refused(tiny_xclip):
    extract("one")
    assert_refused("holds features of adding_plugin", "two", extractor="xclip", weights=tiny_xclip)
    edit_indexes(lambda index: index["origin"]["plugin_code"].update(adding_plugin="earlier"))
    assert_refused("other plug-in code", "two")


def test_picture_and_sound_of_one_id_come_from_one_file(tiny_xclip, tiny_clap):
    extract("one", extractor="xclip", weights=tiny_xclip)
    assert_refused(r"a: other/a\.mp4", "other", extractor="xclip", weights=tiny_xclip)
    assert_refused(r"a: other/a\.mp4", "other", extractor="clap", weights=tiny_clap)
    extract("one", extractor="clap", weights=tiny_clap)
    assert set(momentgraph.open_features("out")["a"]) == {"times", "visual", "audio"}


def test_a_store_without_checksums_is_judged_by_its_features():
    extract("one")
    edit_indexes(lambda index: index.pop("origin"))
    assert_refused(r"a: other/a\.mp4", "other")
    extract("one", "two")
    assert list(momentgraph.open_features("out")) == ["a", "b", "c"]


@pytest.mark.parametrize("own", ["visual/index.json", "audio/index.json", "audio/shard-0000.h5", "visual"])
def test_a_user_s_own_file_is_never_overwritten(own):
    Path("out", own).parent.mkdir(parents=True)
    Path("out", own).write_text('{"mine": 1}')
    assert_refused("feature store", "one")


def test_a_store_with_a_user_s_file_in_it_or_given_as_the_parent_is_refused():
    extract("one")
    assert_refused("one role's store", "two", out="out/visual")
    Path("out/audio/shard-0007.h5").write_text("mine")
    assert_refused("something other than a feature store", "two")


@pytest.mark.parametrize("command", [["check-extractor"], ["extract", "one", "--out", "out", "--extractor"]])
def test_a_plug_in_of_params_yaml_runs_only_when_it_is_trusted(command):
    Path("params.yaml").write_text("extractors: {mine: {base: 'adding_plugin:Cheap'}}")
    assert "--trust" in str(CliRunner().invoke(app, [*command, "mine"]).exception)
    assert "adding_plugin" not in sys.modules
    CliRunner().invoke(app, [*command, "mine", "--trust", "adding_plugin:Cheap"])
    assert "adding_plugin" in sys.modules


def test_every_store_goes_by_its_folder_s_name():
    extract("one")
    shutil.copytree("out/visual", "out/second")
    Path("out/notes").mkdir()
    Path("out/notes/index.json").write_text("[]")
    assert set(momentgraph.open_features("out")["a"]) == {"times", "audio", "second", "visual"}
    assert set(momentgraph.open_features("out/second")["a"]) == {"times", "visual"}
