"""Loading models through transformers."""

from typing import Any

import torch

from momentgraph.errors import InputError
from momentgraph.extractors.checkpoint import refuse_misfit
from momentgraph.extractors.settings import HubSettings
from momentgraph.files import read_json


def read_config(settings: HubSettings, name: str) -> dict[str, Any]:
    path = settings.weights_path() / name
    if not path.is_file():
        raise InputError(f"{path} does not exist. {settings.remedy}")
    return read_json(path, dict[str, Any])


def load_pretrained(class_name: str, settings: HubSettings) -> Any:
    """transformers fills missing weights at random; here they are an error."""
    import transformers  # takes seconds, which a run served from the cache need not spend

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    path = settings.weights_path()
    try:
        model, report = getattr(transformers, class_name).from_pretrained(
            path,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            trust_remote_code=False,
        )
    except Exception as error:  # each file format brings its own
        raise InputError(
            f"{path} cannot be loaded ({str(error).splitlines()[0]}). {settings.remedy}"
        ) from None
    # Step counters of batch norms that have since been frozen are no weights.
    unexpected = [key for key in report["unexpected_keys"] if not key.endswith("num_batches_tracked")]
    misshapen = [key for key, *_ in report["mismatched_keys"]]
    refuse_misfit(path, settings.remedy, report["missing_keys"], unexpected, misshapen)
    return model
