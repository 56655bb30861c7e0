"""From video files to a feature store, encoding only what the cache lacks."""

import heapq
import time
from collections import ChainMap, deque
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path

from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.settings import LABEL_ROLES, ModelSource, Role
from momentgraph.features.cache import Cache
from momentgraph.features.distributed import DistributedRunner
from momentgraph.features.runner import Runner, row_times
from momentgraph.features.store import Origin, StreamStore, write_store
from momentgraph.features.stream import Stream, best_labels
from momentgraph.features.text import find_labeller
from momentgraph.media.source import Source
from momentgraph.utils.distributed import Pool
from momentgraph.utils.errors import MediaError, UnreachableError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.progress import console, counter, track


@dataclass
class ExtractionReport:
    encoded: int = 0
    reused: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    unreachable: list[str] = field(default_factory=list)  # the failed videos that another attempt may read
    contents: dict[str, str] = field(
        default_factory=dict, repr=False
    )  # each video's checksum, as it was read
    waiting_share: float = 0.0  # of the time in which this process's encoder had no decoded rows


class Extraction:
    """One extractor in one role. The visual, actions and objects roles of a tower share its cache."""

    def __init__(self, settings: ModelSource, role: Role, pool: Pool | None = None) -> None:
        self.settings, self.role, self.title = settings, role, f"{settings.name} {role}"
        self.encoder = Encoder(settings, role)
        self.local = Runner(self.encoder)
        self.runner = DistributedRunner(settings, role, pool) if pool else self.local
        self.cache = Cache(self.runner.key, f"{settings.name} {'sound' if role == 'audio' else 'pictures'}")
        self.labeller = find_labeller(self.encoder) if role in LABEL_ROLES else None

    @property
    def plugin_code(self) -> dict[str, str]:
        """The hashes of a plug-in's own modules. A built-in has its `recipe` number instead."""
        hashes = code_hashes(self.settings.implementation)
        return {module: value for module, value in hashes.items() if not module.startswith("momentgraph.")}

    def streams(
        self, videos: Mapping[str, Source], report: ExtractionReport | None = None
    ) -> Generator[tuple[str, Stream]]:
        """Each readable video's stream, in id order. The others are listed in `report`."""
        report, started, self.local.waited_seconds = report or ExtractionReport(), time.perf_counter(), 0.0
        contents = {video: videos[video].content() for video in sorted(videos)}
        report.contents.update(contents)
        absent = {content: videos[video] for video, content in contents.items() if content not in self.cache}
        held: dict[str, Stream | MediaError] = {}
        with closing(self._encode(absent.copy(), report)) as arrivals:
            for video, content in track(contents.items(), self.title):
                while content in absent:  # workers answer in any order
                    arrived, result = next(arrivals)
                    del absent[arrived]
                    if arrived == content or arrived not in self.cache:
                        held[arrived] = result
                result = held.pop(content, None) or self._fetch(content, videos[video], report)
                if isinstance(result, MediaError):
                    report.failed[video] = str(result)
                    report.unreachable += [video] if isinstance(result, UnreachableError) else []
                elif self.labeller:
                    yield video, best_labels(result.times, self.labeller.score(result.values))
                else:
                    yield video, result
        report.reused += len(videos) - len(report.failed) - report.encoded
        report.waiting_share = self.local.waited_seconds / (time.perf_counter() - started)

    def encode(self, videos: Mapping[str, Source]) -> ExtractionReport:
        """Fill the cache."""
        deque(self.streams(videos, report := ExtractionReport()), maxlen=0)
        return report

    def stream(self, source: Source) -> Stream:
        """One video's stream, under a bar that counts its rows."""
        rows = 1 if source.content() in self.cache else len(row_times(source, self.settings.step_seconds))
        with counter(self.title, rows, is_transient=True) as self.local.on_rows:
            streams = dict(self.streams({"": source}, report := ExtractionReport()))
        if report.failed:
            raise MediaError(report.failed[""])
        return streams[""]

    def write(
        self, videos: Mapping[str, Source], folder: Path, earlier: StreamStore | None = None
    ) -> ExtractionReport:
        """Replace the store at `folder` by one of these videos, and of those in `earlier`.

        A video that cannot be read is listed in the store, and does not end the run.
        """
        started = time.perf_counter()
        kept: Mapping[str, Stream] = earlier or {}
        new = {video: source for video, source in videos.items() if video not in kept}
        report = ExtractionReport(reused=len(videos) - len(new))
        failed, contents = ChainMap(report.failed), ChainMap(report.contents)  # they grow as streams are read
        if earlier:
            contents.maps.insert(0, dict(earlier.index.origin.contents))
            failed.maps.append(
                {video: why for video, why in earlier.index.failed.items() if video not in new}
            )
        with closing(self.streams(new, report)) as encoded:
            streams = heapq.merge(
                ((video, kept[video]) for video in sorted(kept)), encoded, key=itemgetter(0)
            )
            if first := next(streams, None):
                identity, origin = self.settings.identity(self.role), Origin(contents, self.plugin_code)
                vocabulary = self.labeller.vocabulary if self.labeller else None
                write_store(folder, self.role, identity, chain([first], streams), failed, vocabulary, origin)
        rate = report.encoded / (time.perf_counter() - started)
        console.print(
            f"{self.title}: {report.encoded} encoded ({rate:.3g} videos/s), "
            f"{report.reused} from the cache, {len(report.failed)} failed"
        )
        for video, reason in report.failed.items():
            console.print(f"  {videos[video].path} {reason}")
        return report

    def _fetch(self, content: str, source: Source, report: ExtractionReport) -> Stream | MediaError:
        """Read a cache entry, or make it again if it is damaged or has been pruned."""
        entry = self.cache.get(content)
        return Stream(**entry) if entry else dict(self._encode({content: source}, report))[content]

    def _encode(
        self, sources: Mapping[str, Source], report: ExtractionReport
    ) -> Generator[tuple[str, Stream | MediaError]]:
        """Encode and cache videos, which are given and returned by content."""
        contents = {source: content for content, source in sources.items()}
        with closing(self.runner.encode(contents)) as results:
            for source, result in results:
                if source.content() != contents[source]:  # as when a download or a copy is still going on
                    result = UnreachableError("changed while it was read")
                if isinstance(result, Stream):
                    self.cache.put(contents[source], result.arrays())
                    report.encoded += 1
                yield contents[source], result
