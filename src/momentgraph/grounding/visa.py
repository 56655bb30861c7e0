"""VISA (Li et al., 2022): variational cross-graph reasoning between a video and a sentence.

docs/grounding.md marks which parts are the paper's and which are reconstructed.
Shapes: B queries, T segments, K clips in a segment, Nm video nodes, Nh language nodes, d width.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from momentgraph.grounding.correspondence import Correspondence, CrossGraphConvolution, Likelihood
from momentgraph.grounding.examples import QueryExample
from momentgraph.grounding.graphs import Slots, segment_video, sentence_slots
from momentgraph.grounding.layers import EventPooling, GraphEncoder, Nodes, VisualContext, join
from momentgraph.grounding.losses import alignment_divergence, regression_loss
from momentgraph.grounding.model import GroundingModel, only_span
from momentgraph.grounding.scaling import Centring, Whitening
from momentgraph.grounding.settings import VisaSettings

TIME_FREQUENCIES = 6
VIDEOS_IN_MEMORY = 1024

_segment_video = lru_cache(VIDEOS_IN_MEMORY)(segment_video)


class Graphs(NamedTuple):
    """Both graphs after cross-graph convolution. Nodes run events first, then actions, then objects."""

    segments: Nodes  # (B, T, d)
    times: Tensor  # (B, T, 2)
    video: Nodes  # (B, Nm, d)
    words: Nodes  # (B, Nh, d)


class Visa(GroundingModel):
    def __init__(self, settings: VisaSettings, widths: Mapping[str, int]) -> None:
        super().__init__(settings, widths)
        self.settings, width = settings, settings.width
        self.clip_scaling, self.word_scaling = Centring(widths["visual"]), Whitening(widths["words"])
        self.clip_embedding = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(widths["visual"], width))
        self.time_embedding = nn.Linear(2 * TIME_FREQUENCIES, width)
        self.video_encoder, self.language_encoder = (
            GraphEncoder(widths["words"], width, settings.layers, settings.dropout) for _ in range(2)
        )
        self.visual_context = VisualContext(width)
        self.video_events, self.language_events = (
            EventPooling(width, settings.event_nodes, settings.heads) for _ in range(2)
        )
        self.into_video, self.into_language = CrossGraphConvolution(width), CrossGraphConvolution(width)
        self.correspondence = Correspondence(width)
        self.likelihood = Likelihood(width, settings.heads, settings.dropout)

    def calibrate(self, training: Sequence[QueryExample]) -> None:
        videos = dict.fromkeys(query.footage for query in training)
        self.clip_scaling.fit(footage.stream("visual").values for footage in videos)
        levels = (level for query in training for level in sentence_slots(query.parse, query.lexicon))
        self.word_scaling.fit(np.concatenate([level.vectors[level.filled] for level in levels]))

    def encode(self, examples: Sequence[QueryExample]) -> Graphs:
        segments, times, video = self._video_levels(examples)
        language = self._language_levels(examples)
        pairs = list(zip(video, language, strict=True))
        return Graphs(
            segments,
            times,
            join(*(self.into_video(seen, said) for seen, said in pairs)),
            join(*(self.into_language(said, seen) for seen, said in pairs)),
        )

    def _video_levels(self, examples: Sequence[QueryExample]) -> tuple[Nodes, Tensor, list[Nodes]]:
        videos = [_segment_video(query.footage, self.settings) for query in examples]
        times = self.stack([video.times for video in videos])
        clips = self.clip_scaling(self.stack([video.clips for video in videos]))
        clips = self.clip_embedding(clips) + self._time_code(times)[:, :, None]  # (B, T, K, d)
        lexicon = examples[0].lexicon
        labels = (
            self._nodes([video.slots(role, lexicon) for video in videos]) for role in ("actions", "objects")
        )
        actions, objects = (self.visual_context(level, clips).flat() for level in self.video_encoder(*labels))
        segments = Nodes(clips.mean(dim=2), times[..., 1] > 0)
        return segments, times, [self.video_events(join(actions, objects)), actions, objects]

    def _language_levels(self, examples: Sequence[QueryExample]) -> list[Nodes]:
        levels = zip(*(sentence_slots(query.parse, query.lexicon) for query in examples), strict=True)
        actions, objects = (level.flat() for level in self.language_encoder(*map(self._nodes, levels)))
        return [self.language_events(join(actions, objects)), actions, objects]

    def _nodes(self, levels: Sequence[Slots]) -> Nodes:
        vectors = self.word_scaling(self.stack([level.vectors for level in levels]))
        return Nodes(vectors, self.stack([level.filled for level in levels]))

    def _time_code(self, times: Tensor) -> Tensor:
        """Nothing else in the model knows the order of the segments."""
        frequencies = torch.arange(1, TIME_FREQUENCIES + 1, device=times.device)
        phases = torch.pi * times.mean(dim=-1, keepdim=True) * frequencies
        return self.time_embedding(torch.cat([phases.sin(), phases.cos()], dim=-1))

    def losses(self, examples: Sequence[QueryExample]) -> dict[str, Tensor]:
        """The negative ELBO. A query with several right spans trains on one of them, drawn each time."""
        drawn = [
            np.divide(q.spans[int(torch.randint(len(q.spans), ()))], q.footage.duration_seconds)
            for q in examples
        ]
        true = self.tensor(np.array(drawn, np.float32))
        graphs = self.encode(examples)
        prior = self.correspondence.prior(graphs.video, graphs.words)
        posterior = self.correspondence.posterior(
            graphs.video, graphs.words, self._nodes_inside(true, graphs)
        )
        predicted = self.likelihood(*graphs, posterior.exp())
        return {
            "regression": regression_loss(predicted, true, self.settings.smooth_l1_beta),
            "divergence": self.settings.kl_weight * alignment_divergence(posterior, prior, graphs.video.real),
        }

    def _nodes_inside(self, spans: Tensor, graphs: Graphs) -> Tensor:
        """(B, Nm): the action and object nodes of the segments that overlap each span."""
        inside = (graphs.times[..., 1] > spans[:, :1]) & (graphs.times[..., 0] < spans[:, 1:])  # (B, T)
        counts = self.settings.actions_per_segment, self.settings.objects_per_segment
        events = inside.new_zeros(len(inside), self.settings.event_nodes)
        return (
            torch.cat([events, *(inside.repeat_interleave(n, dim=1) for n in counts)], dim=1)
            & graphs.video.real
        )

    def answer(self, examples: Sequence[QueryExample]) -> list[NDArray]:
        graphs = self.encode(examples)
        prior = self.correspondence.prior(graphs.video, graphs.words)
        shares = self.likelihood(*graphs, prior.exp()).cpu().double().numpy()
        return [only_span(span, query) for span, query in zip(shares, examples, strict=True)]
