"""HSCHG as its authors' code trains it (github.com/xia-zhe/HSCHG at 9d40e76), which is not as published.

The baseline is trained first and frozen. A copy of its temporal layer, and the graph, then each add a bounded
correction that starts at zero. Shapes: B clips, T segments, D width.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from momentgraph.models.baselines.fine_tuned import FineTuned
from momentgraph.models.hschg.graph import ModalityNodes
from momentgraph.models.hschg.model import Hschg
from momentgraph.models.hschg.settings import HschgReleasedSettings
from momentgraph.tasks.events.batches import ClipBatch, ClipLoader


class HschgReleased(Hschg):
    Settings = HschgReleasedSettings

    def __init__(self, settings: HschgReleasedSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        width = widths["visual"]
        self.baseline = FineTuned(settings.model_copy(update={"decoding": "segment"}), widths)
        self.baseline_steps = 0  # that are still to be taken
        self.projections = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(2))
        for weight in self.projections.parameters():
            nn.init.zeros_(weight)

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.baseline_steps)

    def set_extra_state(self, state: Tensor) -> None:
        self.baseline_steps = int(state)

    def calibrate(self, training: ClipLoader) -> None:
        super().calibrate(training)
        steps = self.settings.steps_per_epoch or math.ceil(len(training.examples) / self.settings.batch_size)
        self.baseline_steps = self.settings.baseline_epochs * steps

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        return self.baseline.losses(batch) if self.baseline_steps else super().losses(batch)

    def after_step(self) -> None:
        if self.baseline_steps:
            self.baseline_steps -= 1
            self.audio_layer.load_state_dict(self.baseline.audio_layer.state_dict())
            self.visual_layer.load_state_dict(self.baseline.visual_layer.state_dict())

    def nodes(self, batch: ClipBatch) -> tuple[ModalityNodes, ModalityNodes]:
        with torch.no_grad():
            frozen = self.baseline.eval().temporal(batch)
        copied, corrected = self.temporal(batch), []
        graph = self.graph(copied, batch.mask)
        for base, copy, own, project in zip(frozen, copied, graph, self.projections, strict=True):
            bound = self.settings.bound * base.square().mean(dim=-1, keepdim=True).sqrt()  # (B, T, 1)
            of_graph = project(layer_norm(own.segments, base.shape[-1:]))
            corrected.append(
                ModalityNodes(base + bound * (torch.tanh(copy - base) + of_graph.tanh()), own.video)
            )
        return corrected[0], corrected[1]
