"""AllenNLP's BERT role labeller (Shi and Lin, 2019), run on transformers.

Shapes: B inputs, T word pieces, L labels.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from tokenizers.models import WordPiece
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from momentgraph.language.records import SrlInput
from momentgraph.language.srl_archive import REMEDY, SrlArchive
from momentgraph.utils.devices import pick_device
from momentgraph.utils.errors import InputError
from momentgraph.utils.progress import track

BATCH_SIZE = 64
# AllenNLP starts each path at this score. In float32 that rounds every sum to 1/128 and so decides near ties.
PATH_START = 100_000.0


class WordPieces(NamedTuple):
    ids: list[int]
    is_predicate: list[int]
    word_starts: list[int]


class SrlBert(nn.Module):
    """BERT with a linear tagger. The attribute names are the archive's."""

    def __init__(self, archive: SrlArchive) -> None:
        super().__init__()
        self.bert_model = BertModel(BertConfig.from_dict(archive.bert_config))
        self.tag_projection_layer = nn.Linear(self.bert_model.config.hidden_size, len(archive.labels))
        try:
            self.load_state_dict({k: v for k, v in archive.state.items() if not k.endswith(".position_ids")})
        except RuntimeError as error:
            raise InputError(
                f"the weights in {archive.path} do not fit its BERT and labels. {REMEDY}"
            ) from error

    def forward(self, ids: Tensor, is_predicate: Tensor) -> Tensor:
        """(B, T) twice -> probabilities (B, T, L)."""
        hidden = self.bert_model(input_ids=ids, token_type_ids=is_predicate).last_hidden_state
        return self.tag_projection_layer(hidden).softmax(dim=-1)


@torch.inference_mode()
def label_roles(inputs: Sequence[SrlInput], archive: SrlArchive) -> list[list[str]]:
    device = pick_device()
    model = SrlBert(archive).to(device).eval()
    splitter = WordPiece({piece: row for row, piece in enumerate(archive.word_pieces)}, unk_token="[UNK]")
    pieces = [_split(example, splitter, archive) for example in inputs]
    outputs: list[list[str]] = [[] for _ in inputs]
    for batch in track(_batches(pieces), "Labelling roles"):
        ids = torch.tensor([pieces[row].ids for row in batch], device=device)
        is_predicate = torch.tensor([pieces[row].is_predicate for row in batch], device=device)
        # AllenNLP adds probabilities, not their logarithms, along a path.
        paths = best_paths(model(ids, is_predicate).cpu(), archive.labels).tolist()
        for row, path in zip(batch, paths, strict=True):
            outputs[row] = [archive.labels[path[start]] for start in pieces[row].word_starts]
    return outputs


def best_paths(scores: Tensor, labels: Sequence[str]) -> Tensor:
    """Viterbi's algorithm, where I-X follows only B-X or I-X: (B, T, L) -> label numbers (B, T)."""
    inside = torch.tensor([label.startswith("I-") for label in labels])
    roles = [label[2:] for label in labels]
    role = torch.tensor([roles.index(own) for own in roles])
    steps = torch.where(inside & (role[:, None] != role), -torch.inf, 0.0)  # (L before, L after)
    best, sources = (scores[:, 0] + PATH_START).masked_fill(inside, -torch.inf), []
    for score in scores.unbind(dim=1)[1:]:
        best, source = (best[:, :, None] + steps).max(dim=1)
        best = best + score
        sources.append(source)
    path = [best.argmax(dim=1, keepdim=True)]
    for source in reversed(sources):
        path.append(source.gather(1, path[-1]))
    return torch.cat(path[::-1], dim=1)


def _split(example: SrlInput, splitter: WordPiece, archive: SrlArchive) -> WordPieces:
    """Split tokens by WordPiece alone, without BERT's splitting at punctuation, as AllenNLP does it."""
    tokens = [token.lower() if archive.lower_case else token for token in example.tokens]
    words = [[piece.id for piece in splitter.tokenize(token)] for token in ("[CLS]", *tokens, "[SEP]")]
    ids = [piece for word in words for piece in word]
    if len(ids) > archive.bert_config["max_position_embeddings"]:
        raise InputError(f"{' '.join(example.tokens[:12])!r}... is too long for BERT; shorten the sentence")
    is_predicate = [
        int(position == example.predicate) for position, word in enumerate(words, -1) for _ in word
    ]
    return WordPieces(ids, is_predicate, word_starts=list(accumulate(map(len, words)))[:-2])


def _batches(pieces: Sequence[WordPieces]) -> list[list[int]]:
    """Batch rows of equal length, so that nothing is padded."""
    by_length = defaultdict(list)
    for row, own in enumerate(pieces):
        by_length[len(own.ids)].append(row)
    return [
        rows[first : first + BATCH_SIZE]
        for rows in by_length.values()
        for first in range(0, len(rows), BATCH_SIZE)
    ]
