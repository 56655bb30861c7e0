"""QVHighlights as captions: each 2 s caption stands in for the clip feature and the detectors' labels."""

import json
import zipfile
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from benchmarks.folds import Corpus
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.features.cache import Cache
from momentgraph.features.stream import LABELS_KEPT, Stream, TextTable
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.utils.devices import fast_dtype, pick_device
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import digest
from momentgraph.utils.intervals import time_grid
from momentgraph.utils.limits import SENTENCE
from momentgraph.utils.progress import track

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CAPTION_SECONDS = 2.0
TAGS = {"actions": {"VERB"}, "objects": {"NOUN", "PROPN", "ADJ"}}
LABEL_SCORES = np.linspace(1, 0.55, LABELS_KEPT, dtype=np.float32)  # a caption names its subject first
MAX_TOKENS, BATCH_TEXTS, TEXTS_PER_ENTRY = 64, 64, 8192


def read_captions(archive, videos):
    """The captions of those videos that have any, in order of time."""
    with zipfile.ZipFile(archive) as files:
        members = {Path(name).stem: name for name in files.namelist() if name.endswith(".jsonl")}
        lines = {video: files.read(members[video]).splitlines() for video in videos if video in members}
    return {
        video: [json.loads(line)["description"] for line in own if line.strip()]
        for video, own in lines.items()
        if any(map(bytes.strip, own))
    }


def cached(recipe, texts, compute):
    """The results for all texts, joined. Chunks stay in momentgraph's cache, so that a killed run goes on."""
    store, parts = Cache(digest(recipe), "captions text"), []
    for start in track(range(0, len(texts), TEXTS_PER_ENTRY), recipe[0]):
        chunk = texts[start : start + TEXTS_PER_ENTRY]
        if not (entry := store.get(digest(chunk))):
            store.put(digest(chunk), entry := {"rows": compute(chunk)})
        parts.append(entry["rows"])
    return np.concatenate(parts)


def embed(texts):
    return cached([ENCODER, MAX_TOKENS, str(fast_dtype(pick_device()))], texts, _sentence_vectors)


@cache
def _encoder():
    from transformers import AutoModel, AutoTokenizer

    device = pick_device()
    network = AutoModel.from_pretrained(ENCODER, dtype=fast_dtype(device)).to(device)
    return AutoTokenizer.from_pretrained(ENCODER), network


@torch.no_grad()
def _sentence_vectors(texts):
    """The mean token, at unit length. Texts of like length share a batch."""
    tokenizer, network = _encoder()
    tokens = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
    vectors = torch.empty(len(texts), network.config.hidden_size)
    for rows in torch.tensor([len(ids) for ids in tokens]).argsort(stable=True).split(BATCH_TEXTS):
        batch = tokenizer.pad({"input_ids": [tokens[row] for row in rows]}, return_tensors="pt")
        states = network(**batch.to(network.device)).last_hidden_state.float()
        vectors[rows] = (states * batch["attention_mask"][..., None]).sum(dim=1).cpu()
    return torch.nn.functional.normalize(vectors).numpy()


def label(texts):
    """(texts, 2): the lemmas of each role, joined by spaces."""
    lines = cached(["caption labels", LABELS_KEPT], texts, _lemmas).tobytes().splitlines()
    return np.array([json.loads(line) for line in lines])


def _lemmas(texts):
    # The parser refuses a text that has no word or is very long, which a captioner may still write.
    texts = [text[: SENTENCE.most] for text in texts]
    parses = parse_sentences([t if any(map(str.isalnum, t)) else "nothing" for t in texts], ParserSettings())
    rows = []
    for parse in parses:
        tagged = [
            (lemma, tag) for lemma, tag in zip(parse.lemmas, parse.tags, strict=True) if lemma.isalpha()
        ]
        found = (dict.fromkeys(lemma for lemma, tag in tagged if tag in tags) for tags in TAGS.values())
        rows.append([" ".join(list(lemmas)[:LABELS_KEPT]) for lemmas in found])
    # The cache holds numbers, so each row goes in as the bytes of a line of JSON.
    return np.frombuffer("".join(f"{json.dumps(row)}\n" for row in rows).encode(), np.uint8)


def read_queries(path):
    """The queries and their videos. A query without `relevant_windows` gets no spans."""
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    queries = [
        Query(str(row["qid"]), row["vid"], row["query"], tuple(map(tuple, row.get("relevant_windows") or ())))
        for row in rows
    ]
    return queries, {row["vid"]: row.get("duration") for row in rows}


def read_corpus(queries_file, captions_file):
    queries, durations = read_queries(queries_file)
    captions = read_captions(captions_file, durations)
    if not captions:
        raise InputError(f"{captions_file} holds no captions for the videos of {queries_file}")
    videos = {
        # Several videos are cut from one on YouTube, whose id is the first 11 characters.
        name: Video(name, float(seconds or CAPTION_SECONDS * len(captions.get(name, "-"))), group=name[:11])
        for name, seconds in durations.items()
    }
    stores, vocabularies = _streams({name: videos[name] for name in captions}, captions)
    return Corpus(Dataset(videos, tuple(queries)), stores, vocabularies, embed, embed)


def _streams(videos, captions):
    texts = sorted({text for name in videos for text in captions[name]})
    vectors = TextTable(texts, embed(texts))
    lemmas = {
        role: dict(zip(texts, map(str.split, column), strict=True))
        for role, column in zip(TAGS, label(texts).T, strict=True)
    }
    # Commonest first. The empty label fills the places of a caption with few words, at a score of zero.
    counts = {role: Counter(chain(*lemmas[role].values())) for role in TAGS}
    vocabularies = {role: ["", *(lemma for lemma, _ in counts[role].most_common())] for role in TAGS}
    numbers = {role: {lemma: number for number, lemma in enumerate(vocabularies[role])} for role in TAGS}
    stores = {role: {} for role in ("visual", *TAGS)}
    for name, video in videos.items():
        times = time_grid(video.duration_seconds, CAPTION_SECONDS)[: len(captions[name])]
        own = captions[name][: len(times)]
        stores["visual"][name] = Stream(times, vectors[own])
        for role in TAGS:
            labels = np.zeros((len(own), LABELS_KEPT), np.int32)
            for row, text in zip(labels, own, strict=True):
                row[: len(lemmas[role][text])] = [numbers[role][lemma] for lemma in lemmas[role][text]]
            stores[role][name] = Stream(times, (labels > 0) * LABEL_SCORES, labels)
    return stores, vocabularies
