"""What the train and evaluate stages both read."""

from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from momentgraph.datasets.records import Dataset
from momentgraph.extractors.settings import Role
from momentgraph.features.store import StreamStore
from momentgraph.features.stream import TextTable
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.records import Splits
from momentgraph.tasks.base import Task
from momentgraph.training.folder import Provenance
from momentgraph.utils.devices import naming_the_setting
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json

MEMORY_SETTINGS = ("batch_size", "max_segments")


class Inputs(NamedTuple):
    annotated: Dataset
    splits: Splits
    task: Task
    provenance: Provenance


def open_inputs(plan: Plan, model: str) -> Inputs:
    inputs = plan.model(model).inputs
    annotated, splits = (
        read_json(layout.annotations(plan.name), Dataset),
        read_json(layout.splits(plan.name), Splits),
    )
    stores = {role: StreamStore(layout.features(plan.name, role)) for role in plan.roles}
    _check_widths(plan, stores)
    # Imported by name, so that one task's code is no part of the other's stamps.
    opener = import_module(f"momentgraph.pipeline.{plan.task}_inputs")
    provenance = Provenance(
        {role: store.index.identity for role, store in stores.items() if role in inputs},
        {part: plan.language_identity(part) for part in ("parser", "words")} if "words" in inputs else {},
    )
    return Inputs(annotated, splits, opener.open_task(plan.name, annotated, splits, stores), provenance)


def input_paths(plan: Plan) -> list[Path]:
    """The earlier outputs that a task may be opened from."""
    whole = layout.annotations, layout.splits, layout.parses, layout.words
    by_role = [path(plan.name, role) for path in (layout.features, layout.text) for role in plan.roles]
    return [*(path(plan.name) for path in whole), *by_role]


def within_memory(plan: Plan, model: str) -> AbstractContextManager[None]:
    """Running out of memory in this block names the settings that govern it."""
    values = plan.model(model).model_dump()
    sizes = " or ".join(f"{name} (now {values[name]})" for name in MEMORY_SETTINGS if name in values)
    remedies = [f"lower {sizes} under models.{model} in params.yaml"] * bool(sizes)
    return naming_the_setting(", or ".join([*remedies, "set MOMENTGRAPH_DEVICE to a device with more"]))


def _check_widths(plan: Plan, stores: dict[Role, StreamStore]) -> None:
    """Only the user vouches for the space of imported features and plug-ins; a width can disprove it."""
    for role, store in stores.items():
        if (partner := plan.roles[role].text) and store.index.vocabulary is None:
            width = TextTable.load(layout.text(plan.name, role)).vectors.shape[1]
            if width != store.width:
                raise InputError(
                    f"the {role} features are {store.width} wide, but {partner}'s text is {width}"
                )
