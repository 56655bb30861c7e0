"""AllenNLP's archive of a BERT role labeller, read without unpacking it or running anything in it."""

import io
import json
import pickle
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from torch import Tensor

from momentgraph.errors import InputError

REMEDY = (
    "Download https://storage.googleapis.com/allennlp-public-models/"
    "structured-prediction-srl-bert.2020.12.15.tar.gz and give its path as parser.weights in params.yaml"
)
CONFIG, WEIGHTS, LABELS = "config.json", "weights.th", "vocabulary/labels.txt"
PINNED_BERTS = {
    "bert-base-uncased": ("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594")
}


@dataclass(frozen=True)
class SrlArchive:
    path: Path
    state: dict[str, Tensor]
    labels: list[str]
    bert_config: dict[str, Any]
    word_pieces: list[str]
    lower_case: bool


def read_archive(path: Path | None) -> SrlArchive:
    if path is None or not path.is_file():
        raise InputError(f"{f'{path} is not a file' if path else 'the parser has no weights'}. {REMEDY}")
    try:
        members = _read_members(path)
        config = json.loads(members[CONFIG])
        if config["model"]["type"] != "srl_bert":
            raise InputError(f"{path} holds a {config['model']['type']} model, not srl_bert. {REMEDY}")
        bert, tokenizer = config["model"]["bert_model"], config["dataset_reader"]["bert_model_name"]
        labels = members[LABELS].decode().splitlines()
        state = dict(torch.load(io.BytesIO(members[WEIGHTS]), map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:
        raise InputError(f"{path}: {WEIGHTS} holds more than plain tensors. {REMEDY}") from error
    except KeyError as error:
        raise InputError(f"{path} is not an SRL archive: it lacks {error}. {REMEDY}") from error
    except (tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged or not a tar archive. {REMEDY}") from error
    bert_config = bert if isinstance(bert, dict) else json.loads(_bert_file(bert, "config.json"))
    word_pieces = _bert_file(tokenizer, "vocab.txt").removesuffix("\n").split("\n")
    return SrlArchive(path, state, labels, bert_config, word_pieces, lower_case="uncased" in tokenizer)


def _read_members(path: Path) -> dict[str, bytes]:
    members = {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = str(PurePosixPath(member.name))
            if name in (CONFIG, WEIGHTS, LABELS) and (file := archive.extractfile(member)):
                members[name] = file.read()
    return members


def _bert_file(bert: str, name: str) -> str:
    """The archive only names its BERT, as a folder or on the hub."""
    repository, revision = PINNED_BERTS.get(bert, (bert, None))
    try:
        file = (
            Path(bert, name) if Path(bert).is_dir() else hf_hub_download(repository, name, revision=revision)
        )
        return Path(file).read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(
            f"the SRL archive needs {name} of {bert}, which could not be had: {error}"
        ) from error
