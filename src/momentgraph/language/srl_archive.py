"""AllenNLP's archive of a BERT role labeller, read without unpacking it or running anything in it."""

import io
import json
import re
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from momentgraph.utils import limits
from momentgraph.utils.downloads import hub_file
from momentgraph.utils.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

REMEDY = (
    "Download https://storage.googleapis.com/allennlp-public-models/"
    "structured-prediction-srl-bert.2020.12.15.tar.gz and give its path as parser.weights in params.yaml"
)
CONFIG, WEIGHTS, LABELS = "config.json", "weights.th", "vocabulary/labels.txt"
PINNED_BERTS = {"bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594"}
GOOGLES_BERTS = re.compile(r"(?:google-bert/)?(bert-(?:base|large)-(?:un)?cased)")


class BertShape(BaseModel):
    """All that is taken of a BERT's configuration. Its other keys could name code to fetch and run."""

    vocab_size: PositiveInt = 30522
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    intermediate_size: PositiveInt = 3072
    max_position_embeddings: PositiveInt = 512
    type_vocab_size: PositiveInt = 2
    layer_norm_eps: PositiveFloat = 1e-12
    hidden_act: Annotated[str, Field(pattern="^(gelu|gelu_new|relu|silu|swish)$")] = "gelu"

    def matrix_values(self) -> int:
        embeddings = self.vocab_size + self.max_position_embeddings + self.type_vocab_size
        layer = 4 * self.hidden_size + 2 * self.intermediate_size
        return self.hidden_size * (embeddings + self.num_hidden_layers * layer)


@dataclass(frozen=True)
class SrlArchive:
    path: Path
    state: "dict[str, Tensor]"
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
        shape = BertShape.model_validate(
            bert if isinstance(bert, dict) else json.loads(_bert_file(bert, "config.json"))
        )
        limits.LAYERS.check(shape.num_hidden_layers, f"{path}: its BERT")
        limits.CLASSES.check(len(labels := members[LABELS].decode().splitlines()), f"{path}: {LABELS}")
        word_pieces = _bert_file(tokenizer, "vocab.txt").removesuffix("\n").split("\n")
        state = _read_state(members[WEIGHTS], path)
    except KeyError as error:
        raise InputError(f"{path} is not an SRL archive: it lacks {error}. {REMEDY}") from error
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"{path} is damaged or not a tar archive. {REMEDY}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: it describes no BERT and labels. {REMEDY}") from error
    if shape.matrix_values() > sum(value.numel() for value in state.values()):
        raise InputError(f"the weights in {path} do not fit its BERT and labels. {REMEDY}")
    return SrlArchive(path, state, labels, shape.model_dump(), word_pieces, "uncased" in tokenizer)


def _read_members(path: Path) -> dict[str, bytes]:
    limits.check_file(path, limits.SRL_ARCHIVE)
    stored, members = path.stat().st_size, {}

    class Measured(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
            """Check each header's size. An extended one is read whole, and may set another size."""
            limits.check_unpacked(self.offset + self.size, stored, limits.SRL_ARCHIVE, path)
            member: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
            limits.check_unpacked(member.offset + member.size, stored, limits.SRL_ARCHIVE, path)
            return member

    with tarfile.open(path, tarinfo=Measured) as archive:
        for member in archive:
            name = str(PurePosixPath(member.name))
            if name in (CONFIG, LABELS):
                limits.DESCRIPTION.check(member.size, f"{path}: {name}")
            if (
                name in (CONFIG, WEIGHTS, LABELS)
                and member.isfile()
                and (file := archive.extractfile(member))
            ):
                members[name] = file.read()
    return members


def _read_state(content: bytes, path: Path) -> "dict[str, Tensor]":
    stored, subject = path.stat().st_size, f"{path}: {WEIGHTS}"
    if content.startswith(b"PK"):
        limits.check_members(zipfile.ZipFile(io.BytesIO(content)), stored, limits.SRL_ARCHIVE, subject)

    from momentgraph.utils.tensors import load_plain_tensors

    if (state := load_plain_tensors(io.BytesIO(content), stored, subject)) is None:
        raise InputError(f"{subject} is damaged, or holds more than plain tensors. {REMEDY}")
    return state


def _bert_file(bert: str, name: str) -> str:
    """Read a file of the BERT that the archive names: a folder here or Google's own, but no other."""
    try:
        if Path(bert).is_dir():
            file = Path(bert, name)
        elif known := GOOGLES_BERTS.fullmatch(bert):
            file = hub_file(
                f"google-bert/{known[1]}", PINNED_BERTS.get(known[1]), name, "The SRL archive needs it."
            )
        else:
            raise ValueError("only Google's BERTs are downloaded; put its files in a folder of that name")
        limits.check_file(file, limits.DESCRIPTION)
        return file.read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(
            f"the SRL archive needs {name} of {bert}, which could not be had: {error}"
        ) from error
