"""VISA (Li et al., 2022): variational cross-graph reasoning between a video and a sentence.

docs/visa.md marks which parts are the paper's and which are reconstructed.
Shapes: B queries, T segments, K clips in a segment, Nm video nodes, Nh language nodes, d width.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from momentgraph.models.common.dropout import Dropout
from momentgraph.models.common.graphs import GraphModel, join
from momentgraph.models.common.scaling import Centring
from momentgraph.models.grounding import drawn_spans, single_spans
from momentgraph.models.visa.aligned import pass_through, share_one_space
from momentgraph.models.visa.correspondence import (
    Correspondence,
    CrossGraphConvolution,
    PartialCorrespondence,
)
from momentgraph.models.visa.layers import EventPooling, GraphEncoder, VisualContext
from momentgraph.models.visa.likelihood import Graphs, PooledLikelihood, VotingLikelihood
from momentgraph.models.visa.losses import alignment_divergence
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.tasks.grounding.batches import Labels, Nodes, QueryBatch, QueryLoader

TIME_FREQUENCIES = 6

Levels = list[Nodes]  # events, actions and objects, each (B, N, d)


class Encoded(NamedTuple):
    """Each graph by itself."""

    segments: Nodes  # (B, T, d)
    times: Tensor  # (B, T, 2)
    video: Levels
    words: Levels


class Visa(GraphModel):
    """Regresses one interval. It has no confidence, so every answer is one span with a score of 1."""

    Settings = VisaSettings
    correspondence: Correspondence
    likelihood: VotingLikelihood | PooledLikelihood

    def __init__(self, settings: VisaSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        width = settings.width
        self.clip_scaling = Centring(widths["visual"])
        self.clip_embedding = nn.Sequential(Dropout(settings.dropout), nn.Linear(widths["visual"], width))
        self.time_embedding = nn.Linear(2 * TIME_FREQUENCIES, width)
        self.video_encoder, self.language_encoder = (
            GraphEncoder(widths["words"], width, settings.layers, settings.dropout) for _ in range(2)
        )
        self.visual_context = VisualContext(width)
        self.video_events, self.language_events = (
            EventPooling(width, settings.event_nodes, settings.heads) for _ in range(2)
        )
        self.into_video, self.into_language = CrossGraphConvolution(width), CrossGraphConvolution(width)
        self.slots = settings.actions_per_segment, settings.objects_per_segment
        if settings.span_from == "votes":
            self.correspondence = PartialCorrespondence(width)
            self.likelihood = VotingLikelihood(width, settings.dropout, settings.event_nodes, self.slots)
        else:
            self.correspondence, uses_spread = Correspondence(width), settings.span_from == "spread"
            self.likelihood = PooledLikelihood(width, settings.heads, settings.dropout, uses_spread)

    def calibrate(self, training: QueryLoader) -> None:
        super().calibrate(training)
        self.clip_scaling.fit(training.stream_rows("visual"))
        if self.settings.aligned_start:
            words = self.video_encoder.embed[0], self.language_encoder.embed[0]
            share_one_space(self.word_scaling.matrix, words, self.clip_embedding[1], self.time_embedding)
            self.apply(pass_through)

    def encode(self, batch: QueryBatch) -> Encoded:
        clips = self.embed_clips(batch)
        video = self.video_levels(self.embed_labels(self.labels(batch)), clips)
        actions, objects = self.language_encoder.read(self.phrases(batch))
        language = [self.language_events(join(actions, objects)), actions, objects]
        return Encoded(Nodes(clips.mean(dim=2), batch.mask), batch.shares, video, language)

    def embed_clips(self, batch: QueryBatch) -> Tensor:
        """(B, T, K, d), with a code of their time: nothing else in the model knows the segments' order."""
        frequencies = torch.arange(1, TIME_FREQUENCIES + 1, device=batch.shares.device)
        phases = torch.pi * batch.shares.mean(dim=-1, keepdim=True) * frequencies
        code = self.time_embedding(torch.cat([phases.sin(), phases.cos()], dim=-1))
        return self.clip_embedding(self.clip_scaling(batch.clips["visual"])) + code[:, :, None]

    def embed_labels(self, labels: Sequence[Labels]) -> list[Nodes]:
        """The actions and the objects, each (B, T, S, d)."""
        return [level.nodes(self.video_encoder.embed(level.vectors)) for level in labels]

    def video_levels(self, labels: Sequence[Nodes], clips: Tensor) -> Levels:
        actions, objects = (level.flat() for level in self.visual_context(self.video_encoder(*labels), clips))
        return [self.video_events(join(actions, objects)), actions, objects]

    def cross(self, encoded: Encoded) -> Graphs:
        pairs = list(zip(encoded.video, encoded.words, strict=True))
        return Graphs(
            encoded.segments,
            encoded.times,
            join(*(self.into_video(seen, said) for seen, said in pairs)),
            join(*(self.into_language(said, seen) for seen, said in pairs)),
        )

    def losses(self, batch: QueryBatch) -> dict[str, Tensor]:
        return self.elbo(batch, self.cross(self.encode(batch)))[0]

    def elbo(self, batch: QueryBatch, graphs: Graphs) -> tuple[dict[str, Tensor], Tensor]:
        """The negative ELBO's terms, and the posterior z. Of several right spans, one is drawn each time."""
        true, settings = drawn_spans(batch), self.settings
        prior = self.correspondence.prior(graphs.video, graphs.words)
        posterior = self.correspondence.posterior(
            graphs.video, graphs.words, self._nodes_inside(true, graphs)
        )
        alignment = self.correspondence.for_training(prior, posterior).exp()
        terms = self.likelihood.losses(graphs, alignment, true, settings.smooth_l1_beta)
        terms["divergence"] = settings.kl_weight * alignment_divergence(posterior, prior, graphs.video.mask)
        return terms, posterior[..., : graphs.words.mask.shape[1]].exp()

    def _nodes_inside(self, spans: Tensor, graphs: Graphs) -> Tensor:
        """(B, Nm): the nodes of the segments that overlap each span. In a partial z the events count too."""
        inside = (graphs.times[..., 1] > spans[:, :1]) & (graphs.times[..., 0] < spans[:, 1:])  # (B, T)
        events = inside.new_full((len(inside), self.settings.event_nodes), self.settings.span_from == "votes")
        levels = (inside.repeat_interleave(count, dim=1) for count in self.slots)
        return torch.cat([events, *levels], dim=1) & graphs.video.mask

    def _infer(self, batch: QueryBatch) -> tuple[Graphs, Tensor]:
        """The graphs and the prior z, which never sees a span."""
        graphs = self.cross(self.encode(batch))
        return graphs, self.correspondence.prior(graphs.video, graphs.words).exp()

    def answer(self, batch: QueryBatch) -> Tensor:
        graphs, prior = self._infer(batch)
        return single_spans(self.likelihood(graphs, prior), batch)

    def alignment(self, batch: QueryBatch) -> Tensor:
        graphs, prior = self._infer(batch)
        events, segments = self.settings.event_nodes, graphs.times.shape[1]
        sizes = [segments * count for count in self.slots]
        levels = prior[:, events:, events : graphs.words.mask.shape[1]].split(sizes, dim=1)
        return torch.cat([level.unflatten(1, (segments, -1)) for level in levels], dim=2)
