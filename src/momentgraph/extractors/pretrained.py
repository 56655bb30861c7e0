"""Loading models through transformers."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from momentgraph.errors import InputError
from momentgraph.extractors.checkpoint import STEP_COUNTER, read_checkpoint, refuse_misfit
from momentgraph.extractors.screening import screen_weights, weight_files
from momentgraph.extractors.settings import HubSource
from momentgraph.files import read_json
from momentgraph.tensors import FittingWeights


def model_folder(settings: HubSource) -> Path:
    screen_weights(folder := settings.weights_path())
    return folder


def model_file(settings: HubSource, name: str) -> Path:
    path = model_folder(settings) / name
    if not path.is_file():
        raise InputError(f"{path} does not exist. {settings.remedy}")
    return path


def read_config(settings: HubSource, name: str) -> dict[str, Any]:
    return read_json(model_file(settings, name), dict[str, Any])


def read_tensors(settings: HubSource) -> dict[str, Tensor]:
    """All of a model's weights. They are mapped, so only those that are used are read."""
    folder = model_folder(settings)
    if not (shards := sorted(folder.glob("model*.safetensors"))):
        return read_checkpoint(model_file(settings, "pytorch_model.bin"), settings.remedy)
    try:
        return {key: value for shard in shards for key, value in load_file(shard).items()}
    except SafetensorError as error:
        raise InputError(f"{folder} cannot be loaded ({error}). {settings.remedy}") from None


def load_pretrained(class_name: str, settings: HubSource) -> Any:
    """transformers fills missing weights at random; here they are an error."""
    import transformers  # takes seconds, which a run served from the cache need not spend

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    path = model_folder(settings)
    try:
        with FittingWeights(sum(file.stat().st_size for file in weight_files(path)), "config.json"):
            model, report = getattr(transformers, class_name).from_pretrained(
                path,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                trust_remote_code=False,
                use_kernels=False,  # they are code, which it would fetch from the hub
                weights_only=True,
            )
    except Exception as error:  # each file format brings its own
        raise InputError(
            f"{path} cannot be loaded ({str(error).splitlines()[0]}). {settings.remedy}"
        ) from None
    unexpected = [key for key in report["unexpected_keys"] if not key.endswith(STEP_COUNTER)]
    misshapen = [key for key, *_ in report["mismatched_keys"]]
    refuse_misfit(path, settings.remedy, report["missing_keys"], unexpected, misshapen)
    return model
