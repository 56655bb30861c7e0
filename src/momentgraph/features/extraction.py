"""From video files to a feature store, encoding only what the cache lacks."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from momentgraph.extractors.base import Labeller
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.settings import LABEL_ROLES, ModelSource, Role
from momentgraph.features.cache import Cache
from momentgraph.features.distributed import DistributedRunner
from momentgraph.features.runner import Runner
from momentgraph.features.store import check_replaceable, write_store
from momentgraph.features.stream import Stream, best_labels
from momentgraph.features.text import similarity_labeller
from momentgraph.media.container import probe
from momentgraph.media.source import Source
from momentgraph.utils.distributed import Pool
from momentgraph.utils.errors import InputError, MediaError, UnreachableError
from momentgraph.utils.intervals import time_grid
from momentgraph.utils.progress import console, counter, track


@dataclass(frozen=True)
class ExtractionReport:
    encoded: int
    reused: int
    failed: dict[str, str]
    unreachable: list[str]  # those of the failed videos that another attempt may read
    waiting_share: float = 0.0  # of the time in which this process's encoder had no decoded rows


class Extraction:
    """One extractor in one role. The visual, actions and objects roles of a tower share its cache."""

    def __init__(self, settings: ModelSource, role: Role, pool: Pool | None = None) -> None:
        self.settings, self.role = settings, role
        self.encoder = Encoder(settings, role)
        self.local = Runner(self.encoder)
        self.runner = DistributedRunner(settings, role, pool) if pool else self.local
        self.cache = Cache(self.runner.key, f"{settings.name} {'sound' if role == 'audio' else 'pictures'}")
        self.labeller: Labeller | None = None
        if role in LABEL_ROLES:
            self.labeller = self.encoder.extractor.labeller(role) or similarity_labeller(settings, role)

    def encode(self, videos: Mapping[str, Source]) -> ExtractionReport:
        """Fill the cache. Files with the same content are encoded once."""
        contents = {video: videos[video].content() for video in sorted(videos)}
        files = {content: videos[video] for video, content in contents.items()}
        absent = {source: content for content, source in files.items() if self.cache.get(content) is None}
        reasons, started, self.local.waited_seconds = {}, time.perf_counter(), 0.0
        results = track(self.runner.encode(absent), f"{self.settings.name} {self.role}", len(absent))
        for source, result in results if absent else ():
            if source.content() != absent[source]:  # as when a download or a copy is still going on
                result = UnreachableError("changed while it was read")
            if isinstance(result, MediaError):
                reasons[absent[source]] = result
            else:
                self.cache.put(absent[source], result.arrays())
        failed = {video: str(reasons[content]) for video, content in contents.items() if content in reasons}
        waiting = self.local.waited_seconds / (time.perf_counter() - started) if absent else 0.0
        encoded = len(absent) - len(reasons)
        unreachable = [video for video in failed if isinstance(reasons[contents[video]], UnreachableError)]
        return ExtractionReport(encoded, len(videos) - len(failed) - encoded, failed, unreachable, waiting)

    def streams(self, videos: Mapping[str, Source]) -> Iterator[tuple[str, Stream]]:
        """Encoded videos from the cache, in id order."""
        for video in sorted(videos):
            if (entry := self.cache.get(videos[video].content())) is None:
                raise InputError(
                    f"{videos[video].path} or its cache entry changed during the run; run it again"
                )
            stream = Stream(**entry)
            yield (
                video,
                best_labels(stream.times, self.labeller.score(stream.values)) if self.labeller else stream,
            )

    def stream(self, source: Source) -> Stream:
        """One video, from the cache if it is there."""
        if self.cache.get(source.content()) is None:
            rows = len(time_grid(probe(source.path).duration_seconds, self.settings.step_seconds))
            with counter(f"{self.settings.name} {self.role}", rows) as self.local.on_rows:
                for reason in self.encode({"": source}).failed.values():
                    raise MediaError(reason)
        return dict(self.streams({"": source}))[""]

    def write(self, videos: Mapping[str, Source], folder: Path) -> ExtractionReport:
        """A video that cannot be read is listed in the store, and does not end the run."""
        check_replaceable(folder)
        started = time.perf_counter()
        outcome = self.encode(videos)
        usable = {video: path for video, path in videos.items() if video not in outcome.failed}
        vocabulary = self.labeller.vocabulary if self.labeller else None
        identity = self.settings.identity(self.role)
        if usable:
            write_store(folder, self.role, identity, self.streams(usable), outcome.failed, vocabulary)
        rate = outcome.encoded / (time.perf_counter() - started)
        console.print(
            f"{self.settings.name} {self.role}: {outcome.encoded} encoded ({rate:.3g} videos/s), "
            f"{outcome.reused} from the cache, {len(outcome.failed)} failed"
        )
        for video, reason in outcome.failed.items():
            console.print(f"  {videos[video].path} {reason}")
        return outcome
