"""Encoding videos on a pool's workers. Their streams come back, so they need not see the cache."""

from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.settings import ModelSource, Role
from momentgraph.features.runner import Encoded, Runner
from momentgraph.media.source import Source
from momentgraph.utils.distributed import Pool
from momentgraph.utils.errors import InputError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest

# A job keeps a device busy for a while, and is all that a dead worker's successor does again.
JOB_VIDEOS, JOB_BYTES = 128, 2**29
JOBS_PER_WORKER = 4

_loaded: dict[str, Runner] = {}  # on a worker: the one encoder that it holds between jobs


@dataclass(frozen=True)
class Job:
    settings: ModelSource
    role: Role
    code: dict[str, str]
    sources: tuple[Source, ...] = ()
    present: tuple[Path, ...] = ()  # those of their files that the caller sees

    def __str__(self) -> str:
        return ", ".join(str(source.path) for source in self.sources) or f"loading {self.settings.name}"


class DistributedRunner:
    """Encodes videos as `Runner` does, but on workers and in any order."""

    def __init__(self, settings: ModelSource, role: Role, pool: Pool) -> None:
        self.blank, self.pool = Job(settings, role, _code(settings)), pool

    @cached_property
    def key(self) -> str:
        """The workers' cache key, since it is their hardware and libraries that decide the bits."""
        [(_, (key, _))] = self.pool.map(_encode_job, [self.blank])
        return key

    def encode(self, sources: Collection[Source]) -> Generator[Encoded]:
        for _, (key, results) in self.pool.map(_encode_job, self._jobs(sources)):
            if key != self.key:
                raise InputError(
                    "the workers differ in device, libraries or MOMENTGRAPH_BATCH, so a video's features "
                    "would depend on which one took it; use workers of one kind"
                )
            yield from results

    def _jobs(self, sources: Collection[Source]) -> Iterator[Job]:
        most = min(JOB_VIDEOS, len(sources) // (JOBS_PER_WORKER * self.pool.size))
        job, sizes = [], {}
        for count, source in enumerate(sources, 1):
            job.append(source)
            with suppress(OSError):  # the decoder will say why
                sizes[source.path] = source.path.stat().st_size
            if len(job) >= most or sum(sizes.values()) >= JOB_BYTES or count == len(sources):
                yield replace(self.blank, sources=tuple(job), present=tuple(sizes))
                job, sizes = [], {}


def _code(settings: ModelSource) -> dict[str, str]:
    return code_hashes(Runner.__module__, settings.implementation)


def _encode_job(job: Job) -> tuple[str, list[Encoded]]:
    if _code(job.settings) != job.code:
        raise InputError("a worker runs other code than this command; install the same, and restart it")
    if unseen := [path for path in job.present if not path.exists()]:
        raise InputError(f"a worker does not see {unseen[0]}; the cluster needs a shared file system")
    name = digest([job.settings.identity(job.role), job.settings.precision, job.role])
    if name not in _loaded:
        _loaded.clear()
        _loaded[name] = Runner(Encoder(job.settings, job.role))
    return _loaded[name].key, list(_loaded[name].encode(job.sources))
