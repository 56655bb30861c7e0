"""HSCHG's settings and ablations. Defaults are the paper's, or docs/events.md's where it is silent."""

from collections.abc import Mapping
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from momentgraph.extractors.settings import ExtractorSettings
from momentgraph.models.baselines.settings import FineTunedSettings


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
    # Distances from the origin. The more general a concept, the nearer it lies and the wider its cone.
    text_radius: PositiveFloat = 0.1
    video_radius: PositiveFloat = 0.2
    segment_radius: PositiveFloat = 1.5
    zero_start: bool = True  # whether the graph's residual branches start at zero
    penalty: Literal["cone", "cosine"] = "cone"

    def objections(self, extractors: Mapping[str, ExtractorSettings]) -> list[str]:
        visual, audio = extractors["visual"], extractors["audio"]
        # Equal settings settle it without reading the weights.
        if visual.text_encoder == audio.text_encoder or visual.space() == audio.space():
            return super().objections(extractors)
        return [f"compares sound with picture directly, but {audio.name} and {visual.name} share no space"]


class HschgReleasedSettings(HschgSettings):
    """The recipe of github.com/xia-zhe/HSCHG."""

    name = "hschg-released"
    implementation = "momentgraph.models.hschg.released:HschgReleased"

    epochs: PositiveInt = 2
    baseline_epochs: PositiveInt = 1  # the first of `epochs`; the rest train the correction
    bound: PositiveFloat = 0.1  # of each correction, as a share of the baseline's root mean square
    text_radius: PositiveFloat = 0.5
    video_radius: PositiveFloat = 1.0
    zero_start: bool = False


# The paper's Figure 4 peaks at the defaults. Its text gives no other values, so these lie on either side.
SWEEPS = {"gamma": (0.02, 0.5), "tau": (0.3, 0.7), "tau_1": (0.0, 0.4), "tau_2": (0.3, 0.7)}
VARIANTS: dict[str, dict[str, object]] = {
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
