"""Encoding videos on a pool's workers. Their streams come back, so they need not share the cache."""

from collections.abc import Collection, Iterator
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

# A share keeps a device busy for a while, and is all that a dead worker's successor does again.
SHARE_VIDEOS, SHARE_BYTES = 128, 2**29
SHARES_PER_WORKER = 4

_loaded: dict[str, Runner] = {}  # on a worker: the one encoder that it holds between shares


@dataclass(frozen=True)
class Share:
    settings: ModelSource
    role: Role
    code: dict[str, str]
    sources: tuple[Source, ...] = ()
    present: tuple[Path, ...] = ()  # those of their files that the caller sees

    def __str__(self) -> str:
        return ", ".join(str(source.path) for source in self.sources) or f"loading {self.settings.name}"


class DistributedRunner:
    """Does what `Runner` does, in any order."""

    def __init__(self, settings: ModelSource, role: Role, pool: Pool) -> None:
        self.blank, self.pool = Share(settings, role, _code(settings)), pool

    @cached_property
    def key(self) -> str:
        """The workers' own, since it is their hardware and libraries that decide the bits."""
        [(_, (key, _))] = self.pool.map(_encode_share, [self.blank])
        return key

    def encode(self, sources: Collection[Source]) -> Iterator[Encoded]:
        for _, (key, results) in self.pool.map(_encode_share, self._shares(sources)):
            if key != self.key:
                raise InputError(
                    "the workers differ in device, libraries or MOMENTGRAPH_BATCH, so a video's features "
                    "would depend on which one took it; use workers of one kind"
                )
            yield from results

    def _shares(self, sources: Collection[Source]) -> Iterator[Share]:
        most = min(SHARE_VIDEOS, len(sources) // (SHARES_PER_WORKER * self.pool.size))
        share, sizes = [], {}
        for count, source in enumerate(sources, 1):
            share.append(source)
            with suppress(OSError):  # the decoder will say why
                sizes[source.path] = source.path.stat().st_size
            if len(share) >= most or sum(sizes.values()) >= SHARE_BYTES or count == len(sources):
                yield replace(self.blank, sources=tuple(share), present=tuple(sizes))
                share, sizes = [], {}


def _code(settings: ModelSource) -> dict[str, str]:
    return code_hashes(Runner.__module__, settings.implementation)


def _encode_share(share: Share) -> tuple[str, list[Encoded]]:
    if _code(share.settings) != share.code:
        raise InputError("a worker runs other code than this command; install the same, and restart it")
    if unseen := [path for path in share.present if not path.exists()]:
        raise InputError(f"a worker does not see {unseen[0]}; the cluster needs a shared file system")
    name = digest([share.settings.identity(share.role), share.settings.precision, share.role])
    if name not in _loaded:
        _loaded.clear()
        _loaded[name] = Runner(Encoder(share.settings, share.role))
    return _loaded[name].key, list(_loaded[name].encode(share.sources))
