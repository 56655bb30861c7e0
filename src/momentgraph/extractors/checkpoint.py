"""Reading PyTorch checkpoints without running their code, and refusing those that do not fit."""

from collections.abc import Collection, Mapping
from pathlib import Path

from torch import Tensor, nn

from momentgraph import limits
from momentgraph.errors import InputError
from momentgraph.tensors import load_plain_tensors

STEP_COUNTER = "num_batches_tracked"


def read_checkpoint(path: Path, remedy: str) -> dict[str, Tensor]:
    """The file is mapped, not read, so that a tower costs only its own weights."""
    limits.check_archive(path, limits.WEIGHTS)
    if (state := load_plain_tensors(path, path.stat().st_size, path)) is None:
        raise InputError(f"{path} is not a checkpoint of plain tensors. {remedy}")
    return state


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
