"""The event models' sections. Defaults are the paper's, or docs/events.md's where it is silent."""

from collections.abc import Mapping

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from momentgraph.extractors.settings import ExtractorSettings, Role
from momentgraph.training.settings import ModelSettings, TrainingSettings


class BackgroundSettings(ModelSettings):
    name = "background"
    task = "events"
    implementation = "momentgraph.events.baselines:Background"


class TrainingFreeSettings(ModelSettings):
    name = "training-free"
    task = "events"
    implementation = "momentgraph.events.baselines:TrainingFree"
    inputs = ("visual", "audio")


class FineTunedSettings(TrainingSettings):
    name = "fine-tuned"
    task = "events"
    implementation = "momentgraph.events.fine_tuned:FineTuned"
    inputs = ("visual", "audio")

    epochs: PositiveInt = 10
    learning_rate: PositiveFloat = 5e-5
    gradient_clip: PositiveFloat = 0.8
    temperature: PositiveFloat = 1.0
    # Stored vectors have length 1; ImageBind hands the benchmark audio of length 20.
    audio_scale: PositiveFloat = 20.0
    visual_scale: PositiveFloat = 1.0


class HschgSettings(FineTunedSettings):
    name = "hschg"
    implementation = "momentgraph.events.hschg:Hschg"

    temperature: PositiveFloat = 0.1
    layers: NonNegativeInt = 4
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

    def objections(self, extractors: Mapping[Role, ExtractorSettings]) -> list[str]:
        visual, audio = extractors["visual"], extractors["audio"]
        # Equal settings settle it without reading the weights.
        if visual.text_encoder == audio.text_encoder or visual.space() == audio.space():
            return super().objections(extractors)
        return [f"compares sound with picture directly, but {audio.name} and {visual.name} share no space"]


EVENT_MODELS = (BackgroundSettings, TrainingFreeSettings, FineTunedSettings, HschgSettings)
EVENT_VARIANTS: dict[str, dict[str, object]] = {}
