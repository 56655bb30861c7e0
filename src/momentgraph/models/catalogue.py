"""Finding a model: by a built-in's name, or as `module:Class`."""

from functools import cache
from typing import Any

from momentgraph.models.baselines import settings as baselines
from momentgraph.models.hschg import settings as hschg
from momentgraph.models.hschg_plus.settings import HschgPlusSettings
from momentgraph.models.qd_detr.settings import QdDetrSettings
from momentgraph.models.settings import ModelSettings
from momentgraph.models.visa import settings as visa
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.models.vslnet.settings import VslNetSettings
from momentgraph.utils.errors import InputError
from momentgraph.utils.plugins import load_class

# A built-in keeps its settings beside its model, so that reading params.yaml loads no PyTorch.
BUILT_IN = (
    baselines.BackgroundSettings,
    baselines.TrainingFreeSettings,
    baselines.CentredSettings,
    baselines.FineTunedSettings,
    hschg.HschgSettings,
    hschg.HschgReleasedSettings,
    HschgPlusSettings,
    baselines.WholeVideoSettings,
    baselines.ConstantSettings,
    baselines.VerbPriorSettings,
    baselines.SimilaritySettings,
    visa.VisaSettings,
    visa.VisaAsslSettings,
    VisaPlusSettings,
    VslNetSettings,
    QdDetrSettings,
)
MODELS: dict[str, type[ModelSettings]] = {kind.name: kind for kind in BUILT_IN}
VARIANTS: dict[str, Any] = {**baselines.VARIANTS, **hschg.VARIANTS, **visa.VARIANTS}
BLIND_MODELS = ("whole-video", "constant", "verb-prior")


@cache
def model_kind(name: str) -> type[ModelSettings] | None:
    """The class of a model's settings. For `module:Class` this imports the module."""
    if ":" not in name:
        return MODELS.get(name)
    declared = getattr(load_class(name), "Settings", None)
    if not (isinstance(declared, type) and issubclass(declared, ModelSettings) and hasattr(declared, "task")):
        raise InputError(
            f"{name} must subclass EventModel or GroundingModel, and its Settings must subclass theirs"
        )
    return type(
        declared.__name__,
        (declared,),
        {"name": name, "implementation": name, "__module__": declared.__module__},
    )
