"""Reading PyTorch checkpoints without running their code, and refusing those that do not fit."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from momentgraph.extractors.common.screening import screen_weights
from momentgraph.extractors.common.weights import weight_files
from momentgraph.extractors.settings import HubSource
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json
from momentgraph.utils.tensors import FittingWeights, load_plain_tensors

STEP_COUNTER = "num_batches_tracked"


def read_checkpoint(path: Path, remedy: str) -> dict[str, Tensor]:
    """A checkpoint's tensors. The file is mapped, not read, so that a tower costs only its own weights."""
    limits.check_archive(path, limits.WEIGHTS)
    if (state := load_plain_tensors(path, path.stat().st_size, path)) is None:
        raise InputError(f"{path} is not a checkpoint of plain tensors. {remedy}")
    return state


def rename_keys(state: Mapping[str, Tensor], names: Mapping[str, str]) -> dict[str, Tensor]:
    """Replace parts of a state's keys. Where several parts match, the first in `names` wins."""
    pattern = re.compile("|".join(map(re.escape, names)))
    return {pattern.sub(lambda match: names[match[0]], key): value for key, value in state.items()}


def load_exactly(network: nn.Module, state: Mapping[str, Tensor], path: Path, remedy: str) -> None:
    """Load a state whose keys and shapes are the network's, no more and no fewer."""
    # Batch norms' step counters are no weights, and older files lack them.
    wanted, state = (
        {k: v for k, v in s.items() if not k.endswith(STEP_COUNTER)} for s in (network.state_dict(), state)
    )
    misshapen = [key for key in wanted.keys() & state.keys() if wanted[key].shape != state[key].shape]
    refuse_misfit(path, remedy, wanted.keys() - state.keys(), state.keys() - wanted.keys(), misshapen)
    state = {key: value.to(wanted[key].dtype) for key, value in state.items()}
    network.load_state_dict(state, strict=False, assign=True)


def refuse_misfit(
    path: Path, remedy: str, missing: Collection[str], unexpected: Collection[str], misshapen: Collection[str]
) -> None:
    faults = {"missing": missing, "unexpected": unexpected, "misshapen": misshapen}
    if found := [f"{len(keys)} {fault}, such as {min(keys)}" for fault, keys in faults.items() if keys]:
        raise InputError(f"{path} holds other weights than this model's ({'; '.join(found)}). {remedy}")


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


def read_tensors(settings: HubSource, subfolder: str = "") -> dict[str, Tensor]:
    """Read all of a model's weights. They are mapped, so only those that are used are read."""
    folder = model_folder(settings) / subfolder
    if not (shards := weight_files(folder)):
        raise InputError(f"{folder} holds no model.safetensors or pytorch_model.bin. {settings.remedy}")
    read = (
        load_file if shards[0].suffix == ".safetensors" else partial(read_checkpoint, remedy=settings.remedy)
    )
    try:
        return {key: value for shard in shards for key, value in read(shard).items()}
    except SafetensorError as error:
        raise InputError(f"{folder} cannot be loaded ({error}). {settings.remedy}") from None


@contextmanager
def _transformers(settings: HubSource) -> Iterator[tuple[Any, Path]]:
    """Give the library and the model's folder, and turn a failure to load into a message."""
    import transformers  # takes seconds, which a run served from the cache need not spend

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    path = model_folder(settings)
    try:
        yield transformers, path
    except Exception as error:  # each file format brings its own
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{path} cannot be loaded ({reason}). {settings.remedy}") from None


def load_preprocessor(class_name: str, settings: HubSource, **options: Any) -> Any:
    """Load a tokenizer or a processor with transformers."""
    with _transformers(settings) as (library, path):
        return getattr(library, class_name).from_pretrained(path, trust_remote_code=False, **options)


def load_pretrained(class_name: str, settings: HubSource) -> Any:
    """Load a model with transformers. Missing weights, which it would fill at random, are an error."""
    with (
        _transformers(settings) as (library, path),
        FittingWeights(sum(file.stat().st_size for file in weight_files(path)), "config.json"),
    ):
        model, report = getattr(library, class_name).from_pretrained(
            path,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=False,
            use_kernels=False,  # they are code, which it would fetch from the hub
            weights_only=True,
        )
    unexpected = [key for key in report["unexpected_keys"] if not key.endswith(STEP_COUNTER)]
    misshapen = [key for key, *_ in report["mismatched_keys"]]
    refuse_misfit(path, settings.remedy, report["missing_keys"], unexpected, misshapen)
    return model
