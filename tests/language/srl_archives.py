"""Archives in the layout of AllenNLP's published role labeller, with random weights."""

import io
import json
import tarfile

import torch
from transformers import BertConfig, BertModel

CORE = ("ARG0", "ARG1", "ARG2", "ARG3", "ARG4")
MODIFIERS = ("ADJ", "ADV", "CAU", "COM", "DIR", "DIS", "EXT", "GOL", "LOC", "MNR", "MOD", "NEG", "PRP", "TMP")
ARGUMENTS = (*CORE, *(f"ARGM-{modifier}" for modifier in MODIFIERS))
ROLES = ("V", *(prefix + argument for prefix in ("", "R-", "C-") for argument in ARGUMENTS))
LABELS = ["O", *(f"{edge}-{role}" for role in ROLES for edge in "IB")]
TINY_BERT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "max_position_embeddings": 128,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "vocab_size": 30522,
}


def random_state(bert_config, spread):
    torch.manual_seed(0)
    config = BertConfig(**bert_config)
    shapes = {f"bert_model.{key}": value.shape for key, value in BertModel(config).state_dict().items()}
    shapes["tag_projection_layer.weight"] = len(LABELS), config.hidden_size
    shapes["tag_projection_layer.bias"] = (len(LABELS),)
    state = {key: torch.randn(shape) * spread for key, shape in shapes.items()}
    for key, value in state.items():
        if key.endswith("LayerNorm.weight"):
            value += 1
        elif key.endswith(("word_embeddings.weight", "tag_projection_layer.weight")):
            value *= 5  # so that neighbouring words get different tags
    return state | {"bert_model.embeddings.position_ids": torch.arange(config.max_position_embeddings)[None]}


def write_archive(path, state, bert=TINY_BERT, model_type="srl_bert"):
    weights = io.BytesIO()
    torch.save(state, weights)
    config = {
        "dataset_reader": {"type": "srl", "bert_model_name": "bert-base-uncased"},
        "model": {"type": model_type, "bert_model": bert, "embedding_dropout": 0.1},
    }
    members = {
        "config.json": json.dumps(config).encode(),
        "weights.th": weights.getvalue(),
        "vocabulary/labels.txt": "\n".join([*LABELS, ""]).encode(),
        "vocabulary/non_padded_namespaces.txt": b"*tags\n*labels\n",
    }
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path
