"""The role labeller run by AllenNLP itself, in a process of its own."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from momentgraph.language import allennlp_worker
from momentgraph.language.records import SrlInput
from momentgraph.language.srl_archive import CONFIG, LABELS, WEIGHTS, SrlArchive
from momentgraph.utils.environments import ALLENNLP
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json, write_json, write_text
from momentgraph.utils.progress import console


def label_roles(inputs: Sequence[SrlInput], archive: SrlArchive) -> list[list[str]]:
    python = ALLENNLP.python()
    with TemporaryDirectory() as scratch, console.status("Labelling roles with AllenNLP"):
        folder = Path(scratch)
        _unpack(archive, folder)
        write_json(folder / allennlp_worker.INPUTS, inputs)
        run = subprocess.run([python, "-I", allennlp_worker.__file__, folder], capture_output=True, text=True)
        if run.returncode:
            raise InputError(f"AllenNLP failed on {archive.path}:\n{run.stderr[-2000:]}")
        return read_json(folder / allennlp_worker.OUTPUTS, list[list[str]])


def _unpack(archive: SrlArchive, folder: Path) -> None:
    """Write the archive anew from its checked parts.

    AllenNLP would unpickle the original without restriction, import whatever its configuration names, and
    call the hub with an outdated client.
    """
    bert = folder / ("uncased" if archive.lower_case else "cased")  # the reader goes by this name
    write_json(bert / "config.json", archive.bert_config | {"model_type": "bert"})
    write_text(bert / "vocab.txt", "\n".join(archive.word_pieces) + "\n")
    write_text(folder / LABELS, "\n".join(archive.labels) + "\n")
    write_text(folder / "vocabulary/non_padded_namespaces.txt", "*labels\n")
    torch.save(archive.state, folder / WEIGHTS)
    reader = {"type": "srl", "bert_model_name": bert}
    write_json(
        folder / CONFIG,
        {"dataset_reader": reader, "model": {"type": "srl_bert", "bert_model": archive.bert_config}},
    )
