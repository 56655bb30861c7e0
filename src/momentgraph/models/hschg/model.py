"""HSCHG: the fine-tuned baseline's temporal layer and classifier, with the graph between them.

Shapes: B clips, T segments, D width, C classes with background.
"""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from momentgraph.models.base import padded
from momentgraph.models.baselines.fine_tuned import FineTuned, Segments
from momentgraph.models.common.event_settings import HschgSettings
from momentgraph.models.common.masks import masked_mean
from momentgraph.models.hschg.graph import GraphLayer, Nodes
from momentgraph.models.hschg.losses import Entailment
from momentgraph.tasks.events.examples import ClipExample

CROSS_SCALES = (0.15, 0.35, 0.6, 1.0)  # lambda_l of eq. 13 for four layers; other depths interpolate


class Hschg(FineTuned):
    settings: HschgSettings

    def __init__(self, settings: HschgSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        depths = np.arange(1, settings.layers + 1) * len(CROSS_SCALES) / max(settings.layers, 1)
        scales = np.interp(depths - 1, range(len(CROSS_SCALES)), CROSS_SCALES).tolist()
        self.layers = nn.ModuleList(GraphLayer(widths["visual"], scale, settings) for scale in scales)
        self.entailment = Entailment(widths["visual"], settings)

    @property
    def graph_layers(self) -> list[GraphLayer]:
        return cast(list[GraphLayer], list(self.layers))

    def graph(self, examples: Sequence[ClipExample], depth: int | None = None) -> tuple[Nodes, Nodes, Tensor]:
        """Both modalities' nodes after `depth` layers, or all, and which segments are real."""
        heard, seen, real = self.temporal(examples)
        audio, visual = Nodes(heard, masked_mean(heard, real)), Nodes(seen, masked_mean(seen, real))
        for layer in self.graph_layers[:depth]:
            audio, visual = layer(audio, visual, real)
        return audio, visual, real

    def encode(self, examples: Sequence[ClipExample]) -> Segments:
        audio, visual, real = self.graph(examples)
        return Segments(audio.segments, visual.segments, real)

    def gauges(self, examples: Sequence[ClipExample]) -> dict[str, float]:
        """The thresholds were tuned on ImageBind; on other features they may pass every edge, or none."""
        audio, visual, real = self.graph(examples, depth=0)
        gauges = {"curvature": self.settings.curvature}
        for number, layer in enumerate(self.graph_layers, start=1):
            shares = layer.edge_shares(audio, visual, real)
            gauges |= {f"edges/{name}_layer_{number}": float(share) for name, share in shares.items()}
            audio, visual = layer(audio, visual, real)
        return gauges

    def losses(self, examples: Sequence[ClipExample]) -> dict[str, Tensor]:
        """Eq. 20."""
        audio, visual, real = self.graph(examples)
        prompts, targets = examples[0].prompts, self.targets(examples)
        in_event = padded([np.asarray(clip.targets) != prompts.background for clip in examples])
        # A clip with several classes takes the video prompt of its longest.
        labels = functional.one_hot(targets, len(prompts.visual))[..., :-1]
        segment_counts = (labels * real[..., None]).sum(dim=1)
        video_text = self.tensor(prompts.whole_video)[segment_counts.argmax(dim=-1)]  # (B, D)
        intra, cross = self.entailment(
            [audio, visual], self.tensor(prompts.visual)[targets], video_text, torch.from_numpy(in_event)
        )
        return {
            "segment": self.classification_loss(Segments(audio.segments, visual.segments, real), examples),
            "intra_entailment": self.settings.intra_entailment * intra,
            "cross_entailment": self.settings.cross_entailment * cross,
        }
