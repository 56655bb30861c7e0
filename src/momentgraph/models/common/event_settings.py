"""The event models' sections. Defaults are the paper's, or docs/events.md's where it is silent."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from momentgraph.extractors.settings import ExtractorSettings, Role
from momentgraph.models.settings import ModelSettings, TrainingSettings


class BackgroundSettings(ModelSettings):
    name = "background"
    task = "events"
    implementation = "momentgraph.models.baselines.events:Background"


class TrainingFreeSettings(ModelSettings):
    name = "training-free"
    task = "events"
    implementation = "momentgraph.models.baselines.events:TrainingFree"
    inputs = ("visual", "audio")

    rule: Literal["plain", "official"] = "plain"


class FineTunedSettings(TrainingSettings):
    name = "fine-tuned"
    task = "events"
    implementation = "momentgraph.models.baselines.fine_tuned:FineTuned"
    inputs = ("visual", "audio")

    epochs: PositiveInt = 10
    learning_rate: PositiveFloat = 5e-5
    gradient_clip: PositiveFloat = 0.8
    mixed_precision: bool = True
    temperature: PositiveFloat = 1.0
    # Stored vectors have length 1; ImageBind hands the benchmark audio of length 20.
    audio_scale: PositiveFloat = 20.0
    visual_scale: PositiveFloat = 1.0
    decoding: Literal["segment", "joint"] = "segment"


class HschgSettings(FineTunedSettings):
    name = "hschg"
    implementation = "momentgraph.models.hschg.model:Hschg"
    figures = "momentgraph.models.hschg.figures:draw"

    temperature: PositiveFloat = 0.1
    layers: NonNegativeInt = 4
    mdte: bool = True  # multi-directional temporal edges
    dtgm: bool = True  # dual-threshold gating mechanism
    bsc: bool = True  # bidirectional semantic constraints
    temporal_window: PositiveInt = 2  # K_t
    alignment_radius: NonNegativeInt = 0  # P
    tau: float = 0.5
    tau_1: float = 0.2
    tau_2: float = 0.5
    w_1: float = 0.5
    w_2: float = 0.8
    gamma: float = 0.1
    intra_entailment: NonNegativeFloat = 0.1  # lambda, for L_in
    cross_entailment: NonNegativeFloat = 0.1  # lambda, for L_cr
    curvature: PositiveFloat = 1.0
    penalty: Literal["cone", "cosine"] = "cone"

    def objections(self, extractors: Mapping[Role, ExtractorSettings]) -> list[str]:
        visual, audio = extractors["visual"], extractors["audio"]
        # Equal settings settle it without reading the weights.
        if visual.text_encoder == audio.text_encoder or visual.space() == audio.space():
            return super().objections(extractors)
        return [f"compares sound with picture directly, but {audio.name} and {visual.name} share no space"]


class HschgPlusSettings(TrainingSettings):
    name = "hschg-plus"
    task = "events"
    implementation = "momentgraph.models.hschg_plus.model:HschgPlus"
    figures = "momentgraph.models.hschg_plus.figures:draw"
    inputs = ("visual", "audio")

    epochs: PositiveInt = 8
    steps_per_epoch: PositiveInt | None = 100
    learning_rate: PositiveFloat = 5e-3
    schedule: Literal["constant", "cosine"] = "cosine"
    gradient_clip: PositiveFloat = 1.0
    width: PositiveInt = 16
    radius: PositiveInt = 9  # in segments
    held_out_share: float = Field(0.5, ge=0, le=1)  # of the classes, treated as unseen for each training clip


EVENT_MODELS = (BackgroundSettings, TrainingFreeSettings, FineTunedSettings, HschgSettings, HschgPlusSettings)

# The paper's Figure 4 peaks at the defaults. Its text gives no other values, so these lie on either side.
SWEEPS = {"gamma": (0.02, 0.5), "tau": (0.3, 0.7), "tau_1": (0.0, 0.4), "tau_2": (0.3, 0.7)}
EVENT_VARIANTS: dict[str, dict[str, object]] = {
    "training-free-official": {"base": "training-free", "rule": "official"},
    "fine-tuned-t0.1": {"base": "fine-tuned", "temperature": 0.1},
    "hschg-decoded": {"base": "hschg", "decoding": "joint"},
    "hschg-no-graph": {"base": "hschg", "layers": 0},
    "hschg-no-entailment": {"base": "hschg", "intra_entailment": 0, "cross_entailment": 0},
    "hschg-no-mdte": {"base": "hschg", "mdte": False},
    "hschg-no-dtgm": {"base": "hschg", "dtgm": False},
    "hschg-no-bsc": {"base": "hschg", "bsc": False},
    "hschg-intra-only": {"base": "hschg", "cross_entailment": 0},
    "hschg-cross-only": {"base": "hschg", "intra_entailment": 0},
    "hschg-cosine": {"base": "hschg", "penalty": "cosine"},
    **{
        f"hschg-{setting.replace('_', '')}-{value}": {"base": "hschg", setting: value}
        for setting, values in SWEEPS.items()
        for value in values
    },
}
