"""HSCHG: the fine-tuned baseline's temporal layer and classifier, with the graph between them.

Shapes: B clips, T segments, D width, C classes with background.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np
from torch import Tensor, nn

from momentgraph.models.baselines.fine_tuned import FineTuned
from momentgraph.models.common.functional import masked_mean
from momentgraph.models.hschg.graph import GraphLayer, ModalityNodes
from momentgraph.models.hschg.losses import Entailment
from momentgraph.models.hschg.settings import HschgSettings
from momentgraph.tasks.events.batches import ClipBatch

CROSS_SCALES = (0.15, 0.35, 0.6, 1.0)  # lambda_l of eq. 13 for four layers; other depths interpolate


class Hschg(FineTuned):
    Settings = HschgSettings

    def __init__(self, settings: HschgSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        depths = np.arange(1, settings.layers + 1) * len(CROSS_SCALES) / max(settings.layers, 1)
        scales = np.interp(depths - 1, range(len(CROSS_SCALES)), CROSS_SCALES).tolist()
        self.layers = nn.ModuleList(GraphLayer(widths["visual"], scale, settings) for scale in scales)
        self.entailment = Entailment(widths["visual"], settings)

    @property
    def graph_layers(self) -> list[GraphLayer]:
        return cast(list[GraphLayer], list(self.layers))

    def graph(
        self, segments: tuple[Tensor, Tensor], mask: Tensor, depth: int | None = None
    ) -> tuple[ModalityNodes, ModalityNodes]:
        """The audio and the visual nodes after `depth` layers, or after all."""
        audio, visual = (ModalityNodes(own, masked_mean(own, mask)) for own in segments)
        for layer in self.graph_layers[:depth]:
            audio, visual = layer(audio, visual, mask)
        return audio, visual

    def nodes(self, batch: ClipBatch) -> tuple[ModalityNodes, ModalityNodes]:
        """The audio and the visual nodes that the losses and the classifier see."""
        return self.graph(self.temporal(batch), batch.mask)

    def encode(self, batch: ClipBatch) -> tuple[Tensor, Tensor]:
        audio, visual = self.nodes(batch)
        return audio.segments, visual.segments

    def diagnostics(self, batch: ClipBatch) -> dict[str, float]:
        """The share of edges that pass each threshold, which on other features may be all, or none."""
        audio, visual = self.graph(self.temporal(batch), batch.mask, depth=0)
        values = {"curvature": self.settings.curvature}
        for number, layer in enumerate(self.graph_layers, start=1):
            for name, share in layer.edge_shares(audio, visual, batch.mask).items():
                values[f"share_of_edges_passing/{name}_layer_{number}"] = float(share)
            audio, visual = layer(audio, visual, batch.mask)
        return values

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Eq. 20."""
        (audio, visual), settings = self.nodes(batch), self.settings
        intra, cross = self.entailment([audio, visual], batch)
        logits = self.scores(audio.segments, visual.segments, batch) / settings.temperature
        return {
            "segment": self.segment_loss(logits, batch),
            "intra_entailment": settings.intra_entailment * intra,
            "cross_entailment": settings.cross_entailment * cross,
        }
