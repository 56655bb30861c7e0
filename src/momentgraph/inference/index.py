"""A set of videos that is encoded one by one, and can be searched meanwhile."""

import math
import threading
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.extractors.base import Pictures
from momentgraph.features.cache import Cache
from momentgraph.features.stream import Stream
from momentgraph.inference.answers import Answer, ScoredSpan, judged, merged
from momentgraph.inference.checks import VideoError, check_ranking, checked_picture, checked_sentences, tidied
from momentgraph.inference.grounding import Locator
from momentgraph.inference.scores import GENERIC_SENTENCES, default_threshold, to_score
from momentgraph.inference.search import (
    SHORTLIST,
    WINDOWS_SECONDS,
    SearchVector,
    Shots,
    pool_shots,
    shortlist,
)
from momentgraph.media.source import Source
from momentgraph.utils.devices import one_numpy_thread
from momentgraph.utils.errors import InputError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import track

MODEL_SHORTLIST = 8  # the fewest videos, by similarity, that a trained model reads


@dataclass(frozen=True)
class _Encoded:
    content: str
    seconds: float
    frames: Stream | None  # held only where the cache cannot be written to


class VideoIndex:
    """Videos to search. One thread may run `encode` while any others ask about the videos that are `done`."""

    def __init__(self, videos: Sequence[str], locator: Locator) -> None:
        self.videos = list(videos)
        self.done: list[str] = []
        self.failed: dict[str, str] = {}  # a message that names the video
        self._locator, self._is_trained = locator, locator.loaded.folder is not None
        self._encoded: list[_Encoded] = []  # beside `done`
        self._shots, self._stopping = Shots(), threading.Event()
        if text := locator.encode_text:
            visual, code = locator.read.extractions["visual"], code_hashes(pool_shots.__module__)
            key = digest([visual.runner.key, text.encoder.key, GENERIC_SENTENCES, code])
            self._shot_cache = Cache(key, f"{visual.settings.name} shots")

    def encode(self) -> None:
        """Encode the videos that the cache lacks. One that cannot be read is listed in `failed`."""
        self._stopping.clear()
        done = set(self.done)
        waiting = [video for video in self.videos if video not in done]
        for video in track(waiting, "videos") if waiting else ():
            if self._stopping.is_set():
                return
            try:
                self._add(video)
                self.failed.pop(video, None)
            except VideoError as error:
                self.failed[video] = str(error)

    def stop(self) -> None:
        """Make `encode` return after the present video."""
        self._stopping.set()

    def check(self, sentences: Sequence[str]) -> None:
        """Refuse a sentence that the encoder cannot read. It needs no encoded video."""
        with self._locator.asking:
            self._locator.check(list(map(tidied, sentences)), is_compared=self._is_compared)

    def locate(
        self,
        sentences: str | Iterable[str],
        top: int = 5,
        threshold: float | None = None,
        among: Container[str] | None = None,
    ) -> list[Answer]:
        """Rank the spans of all encoded videos, or of those `among` some, as `Finder.locate` does."""
        check_ranking(top, threshold)
        self.check(asked := checked_sentences(sentences))
        texts = list(map(tidied, asked))
        with self._locator.asking, one_numpy_thread():
            numbers = [n for n, video in enumerate(self.done) if among is None or video in among]
            if self._is_compared:
                least = default_threshold(sum(self._encoded[n].seconds for n in numbers))
                rankings = map(
                    partial(self._search, top=top, among=set(numbers)), self._queries(texts), texts
                )
                answers = [judged("", own, least if threshold is None else threshold) for own in rankings]
            else:
                answers = self._ask_model([self.done[n] for n in numbers], texts, top, threshold)
        return [{**answer, "query": sentence} for answer, sentence in zip(answers, asked, strict=True)]

    def like(self, picture: str | Path, top: int = 5, threshold: float | None = None) -> Answer:
        """Rank the spans that look like a picture. A score is their cosine, and has no default threshold."""
        check_ranking(top, threshold)
        if not self._locator.encode_text:
            raise InputError("this model's features cannot be searched by a picture; leave the model out")
        image = checked_picture(picture)
        encoder = self._locator.read.extractions["visual"].encoder
        assert isinstance(encoder.tower.reads, Pictures)
        with self._locator.encoding:
            (vector,) = encoder([encoder.tower.prepare([image] * encoder.tower.reads.count)])
        with self._locator.asking, one_numpy_thread():
            return judged(str(picture), self._search(SearchVector(vector), None, top), threshold or 0)

    def similarity(self, sentence: str, video: str) -> tuple[NDArray, NDArray] | None:
        """A video's (T, 2) times and each row's score for a sentence. None without a text encoder."""
        if not self._locator.encode_text:
            return None
        if video not in self.done:
            raise InputError(f"{video} has not been encoded")
        with self._locator.asking, one_numpy_thread():
            self._locator.check(texts := list(map(tidied, checked_sentences(sentence))), is_compared=True)
            frames, (query,) = self._frames(self.done.index(video)), self._queries(texts)
            return np.array(frames.times), to_score(query.margins(frames.values))

    def seconds(self, video: str) -> float:
        """The length of a video that is done."""
        return self._encoded[self.done.index(video)].seconds

    @property
    def _is_compared(self) -> bool:
        """Whether the sentence bank gives the scores. A trained model gives its own for a single video."""
        return bool(self._locator.encode_text) and not (self._is_trained and len(self.videos) == 1)

    def _queries(self, texts: Sequence[str]) -> list[SearchVector]:
        assert self._locator.encode_text
        return [SearchVector(vector, self._locator.bank) for vector in self._locator.encode_text(texts)]

    def _search(
        self, query: SearchVector, sentence: str | None, top: int, among: set[int] | None = None
    ) -> list[ScoredSpan]:
        """The best spans of all videos. A trained model proposes them where there is a sentence."""
        places, spans = (p for p in self._shots.places(query) if among is None or p[0] in among), []
        if by_model := self._is_trained and sentence:
            chosen = shortlist(places, max(MODEL_SHORTLIST, top), math.inf)
        else:
            chosen = shortlist(places, max(SHORTLIST, 2 * top), WINDOWS_SECONDS[0] / 4)
        for number, times in chosen.items():
            video, frames = self.done[number], self._frames(number)
            if by_model:
                (own,) = self._locator(Path(video), [by_model], top, 0)
                ranked = query.rescored(np.array([[s["start"], s["end"]] for s in own["spans"]]), frames)
            else:
                ranked = query.spans_near(frames, times, top)
            spans += [ScoredSpan(start=a, end=b, score=score, video=video) for a, b, score in ranked.tolist()]
        return sorted(spans, key=lambda span: -span["score"])[:top]

    def _ask_model(
        self, videos: Sequence[str], texts: Sequence[str], top: int, threshold: float | None
    ) -> list[Answer]:
        """Ask a trained model about each video, and rank by its own scores."""
        by_video = {video: self._locator(Path(video), texts, top, threshold) for video in videos}
        return merged(texts, by_video, top)

    def _add(self, video: str) -> None:
        shots, frames, read = None, None, self._locator.read
        with suppress(OSError):  # the reader names the cause
            content = Source(Path(video)).content()
            if self._locator.encode_text and all(content in own.cache for own in read.extractions.values()):
                shots = self._shot_cache.get(content)
        if shots is None:
            with self._locator.encoding:
                footage = read(Path(video))
            content, shots = footage.id, {"seconds": np.array([footage.duration_seconds])}
            if self._locator.encode_text:
                with self._locator.asking:
                    bank = self._locator.bank
                shots |= pool_shots(stream := footage.stream("visual"), bank)
                self._shot_cache.put(content, shots)
                frames = None if content in read.extractions["visual"].cache else stream
        with self._locator.asking:
            self._encoded.append(_Encoded(content, shots.pop("seconds").item(), frames))
            if shots:
                self._shots.add(len(self.done), shots)
            self.done.append(video)

    def _frames(self, number: int) -> Stream:
        """A video's rows, mapped so that only those near a match are read."""
        own, read = self._encoded[number], self._locator.read
        if own.frames:
            return own.frames
        if entry := read.extractions["visual"].cache.mapped(own.content):
            return Stream(**entry)
        with self._locator.encoding:
            return read(Path(self.done[number])).stream("visual")
