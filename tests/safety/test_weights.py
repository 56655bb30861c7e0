"""Checkpoints and archives from others. Each payload would only make a marker in the test's folder."""

import io
import json
import pickle
import shutil
import tarfile

import h5py
import numpy as np
import pytest
import torch

from momentgraph import open_features
from momentgraph.extractors.base import load_extractor
from momentgraph.extractors.catalogue import BoundAudioSettings, DetrSettings, XClipSettings
from momentgraph.extractors.common.checkpoints import load_pretrained, read_checkpoint, read_tensors
from momentgraph.extractors.faster_rcnn import read_pickled_arrays
from momentgraph.extractors.imported import Archive
from momentgraph.language import srl_allennlp
from momentgraph.language.srl_archive import read_archive
from momentgraph.language.vectors import read_glove
from momentgraph.pipeline.loading import load_plans
from momentgraph.utils.errors import InputError, MediaError
from support.oversized import SAMPLES, declaring_hdf5, declaring_zip

BERT = {"hidden_size": 2, "intermediate_size": 2, "num_attention_heads": 1, "num_hidden_layers": 1}
BERT |= {"max_position_embeddings": 2, "vocab_size": 2}


def test_the_payload_works_where_nothing_guards(payload, marker):
    pickle.loads(pickle.dumps(payload))
    assert marker.is_dir()
    marker.rmdir()


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_runs_nothing(tmp_path, payload, zipped):
    torch.save({"weight": payload}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r"a\.pt is not a checkpoint of plain tensors"):
        read_checkpoint(tmp_path / "a.pt", "")


def test_the_detectors_pickle_runs_nothing_and_cannot_announce_a_huge_array(tmp_path, payload):
    class Announced:
        def __reduce__(self):
            return np.ndarray, ((10**8,),)

    for planted in (payload, Announced(), np.array([1], object)):
        (tmp_path / "a.pkl").write_bytes(pickle.dumps({"model": {"a": planted}}))
        with pytest.raises(InputError, match="not a detectron2 checkpoint of plain arrays"):
            read_pickled_arrays(tmp_path / "a.pkl", "")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_the_detectors_pickle_gives_arrays_of_any_layout(tmp_path, protocol):
    rows = np.arange(6.0).reshape(2, 3)
    arrays = {"c": rows, "fortran": np.asfortranarray(rows), "big": rows.astype(">f4")}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"model": arrays}, protocol))
    read = read_pickled_arrays(tmp_path / "a.pkl", "")
    assert [own.tolist() for own in read.values()] == [rows.tolist()] * 3


def test_a_sound_map_is_safetensors_or_nothing(tmp_path, payload):
    torch.save(payload, tmp_path / "map")
    with pytest.raises(InputError, match="is no map of bound-audio"):
        load_extractor(BoundAudioSettings(weights=str(tmp_path / "map"))).tower("audio").build()


def test_a_stores_shard_cannot_declare_itself_huge(tmp_path):
    store = shutil.copytree(SAMPLES / "features" / "visual", tmp_path / "visual")
    with h5py.File(declaring_hdf5(store / "shard-0000.h5", (10, 10**8), "values"), "a") as shard:
        shard["times"] = np.zeros((10, 2))
    with pytest.raises(InputError, match="limit of 200 unpacked bytes"):
        open_features(store)["é"]


def test_one_stored_number_cannot_pose_as_a_huge_tensor(tmp_path):
    torch.save({"weight": torch.zeros(1).expand(10**9)}, tmp_path / "a.pt")
    with pytest.raises(InputError, match="limit of 200 unpacked bytes"):
        read_checkpoint(tmp_path / "a.pt", "")


@pytest.fixture
def srl_archive(tmp_path):
    (tmp_path / "bert").mkdir()
    (tmp_path / "bert" / "vocab.txt").write_text("[UNK]\ndog\n")

    def write(state=None, bert=BERT, tokenizer=tmp_path / "bert", others=(), **config):
        torch.save(state or {"weight": torch.ones(100)}, weights := io.BytesIO())
        config["model"] = {"type": "srl_bert", "bert_model": bert}
        config["dataset_reader"] = {"type": "planted.Reader", "bert_model_name": str(tokenizer)}
        members = {"config.json": json.dumps(config).encode(), "weights.th": weights.getvalue()}
        members |= {"vocabulary/labels.txt": b"O\n"} | dict.fromkeys(others, b"")
        with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
            for name, content in members.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return tmp_path / "a.tar.gz"

    return write


def test_the_srl_archives_weights_run_nothing(srl_archive, payload):
    with pytest.raises(InputError, match="more than plain tensors"):
        read_archive(srl_archive({"weight": payload}))


def test_no_member_of_an_archive_is_written_out(srl_archive, marker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "bert")
    assert read_archive(srl_archive(others=["../marker", str(marker)])).labels == ["O"]
    for name in ("../marker", str(marker)):
        assert read_glove(declaring_zip(tmp_path / "a.zip", 8, b"dog 1 2\n", name), ["dog"]).tolist() == [
            [1, 2]
        ]


def test_allennlp_gets_only_numbers_and_a_configuration_of_ours(srl_archive, tmp_path):
    """Its PyTorch unpickles without restriction, and it imports what a configuration names."""
    (weight := torch.ones(100)).note = "planted"
    bert = BERT | {"type": "planted.Model", "attn_implementation": "planted/kernel"}
    path = srl_archive({"weight": weight}, bert, include_package=["planted"], others=["planted.py"])
    srl_allennlp._unpack(read_archive(path), tmp_path / "out")
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert len(files) == 6
    assert not any(b"planted" in file.read_bytes() or "planted" in file.name for file in files)
    assert torch.load(tmp_path / "out" / "weights.th")["weight"].tolist() == [1] * 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tokenizer": "stranger/bert"}, "only Google's BERTs are downloaded"),
        ({"bert": "stranger/bert"}, "only Google's BERTs are downloaded"),
        ({"bert": BERT | {"hidden_size": 10**6}}, "do not fit"),
        ({"bert": BERT | {"num_hidden_layers": 10**9}}, "limit of 256 layers"),
        ({"bert": [1]}, "is damaged"),
    ],
)
def test_the_srl_archive_cannot_choose_a_download_or_a_size(srl_archive, downloads, change, message):
    with pytest.raises(InputError, match=message):
        read_archive(srl_archive(**change))
    assert downloads == []


def test_an_imported_array_runs_nothing(tmp_path, payload):
    np.save(tmp_path / "plain.npy", np.array([payload], object))
    np.savez(tmp_path / "zipped.npz", np.array([payload], object))
    (tmp_path / "bare.npy").write_bytes(pickle.dumps(payload))
    for video in ("plain", "zipped", "bare"):
        with pytest.raises(MediaError, match="is no array of numbers"):
            Archive(tmp_path, None).rows(video)


@pytest.mark.parametrize("way", ["link", "link behind a soft link", "storage", "virtual"])
def test_an_hdf5_file_cannot_read_another_file(tmp_path, way):
    with h5py.File(private := str(tmp_path / "private.h5"), "w") as file:
        file["rows"] = np.ones((2, 2))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["a"] = h5py.ExternalLink(private, "rows")
        elif way == "storage":
            file.create_dataset("a", (2, 2), np.uint8, external=[(private, 0, 4)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((2, 2), float)
            layout[:] = h5py.VirtualSource(private, "rows", (2, 2))
            file.create_virtual_dataset("a/features", layout)
        else:
            file["deep/down"], file["a"] = h5py.ExternalLink(private, "/"), h5py.SoftLink("/deep/down/rows")
    with pytest.raises(InputError, match=r"a\.h5: .*(a link to another file|its values in other files)"):
        Archive(tmp_path / "a.h5", None).rows("a")


def edited(folder, copy, file="config.json", **changes):
    shutil.copytree(folder, copy)
    config = json.loads((copy / file).read_bytes()) if (copy / file).exists() else {}
    (copy / file).write_text(json.dumps(config | changes))
    return str(copy)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"auto_map": {"AutoConfig": "planted.Config"}, "model_type": "planted"}, "`auto_map` would have"),
        ({"backbone_config": {"auto_map": {"AutoBackbone": "planted.Net"}}}, "`auto_map` would have"),
        ({"attn_implementation": "stranger/kernel"}, "`attn_implementation` would have"),
        ({"_attn_implementation_internal": {"": "stranger/kernel"}}, "`_attn_implementation_internal`"),
        ({"backbone": "stranger/net", "backbone_config": None}, "`backbone` would have"),
        ({"backbone_config": {"model_type": "timm_backbone", "backbone": "hf-hub:a/b"}}, "`backbone` would"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "`quantization_config` would have"),
        ({"configuration_files": ["config.1.0.0.json"]}, "`configuration_files` would have"),
        ({"file": "adapter_config.json", "base_model_name_or_path": "stranger/net"}, "names another model"),
        ({"file": "model.safetensors.index.json", "weight_map": {"a": "../b.bin"}}, "not in its folder"),
        ({"file": "preprocessor_config.json", "auto_map": {"AutoImageProcessor": "planted.P"}}, "`auto_map`"),
        ({"file": "preprocessor_config.json", "size": {"shortest_edge": 10**5}}, "limit of 4,096 pixels"),
        ({"encoder_layers": 10**9}, "`encoder_layers` is over the limit of 256 layers"),
        ({"num_queries": 10**10}, "describes a network that is over the limit"),
    ],
)
def test_a_transformers_folder_names_no_code_download_or_absurd_size(
    tiny_detr, tmp_path, payload_source, changes, message
):
    settings = DetrSettings(weights=edited(tiny_detr, tmp_path / "model", **changes))
    (tmp_path / "model" / "planted.py").write_text(payload_source)
    with pytest.raises(InputError, match=message):
        load_extractor(settings).tower("objects").build()


def test_a_transformers_folders_pickle_runs_nothing(tiny_xclip, tmp_path, payload):
    settings = XClipSettings(weights=edited(tiny_xclip, tmp_path / "model"))
    (tmp_path / "model" / "model.safetensors").unlink()
    torch.save({"weight": payload}, tmp_path / "model" / "pytorch_model.bin")
    with pytest.raises(InputError, match="cannot be loaded"):
        load_pretrained("XCLIPModel", settings)
    with pytest.raises(InputError, match="not a checkpoint of plain tensors"):
        read_tensors(settings)


def test_yaml_runs_nothing_and_cannot_unfold_without_bound(tmp_path, marker):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))
    cases = {
        f"seeds: !!python/object/apply:os.mkdir ['{marker}']": "cannot be read",
        f"a0: &a0 [1]\n{aliases}": "unpacked, is over the limit of 16,000,000 bytes",
        "a: &a [*a]": "cannot be read",
    }
    for text, message in cases.items():
        (tmp_path / "params.yaml").write_text(text)
        with pytest.raises(InputError, match=message):
            load_plans(tmp_path / "params.yaml")
