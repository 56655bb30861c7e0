"""An extractor, from video files to stored features."""

import math
import time
from dataclasses import dataclass
from functools import reduce
from operator import add

from benchmarks.speed import workspace
from benchmarks.speed.clips import make_clips, origin
from benchmarks.speed.products import Limit
from benchmarks.speed.sides import Peer, Side, command, elsewhere, scaled
from benchmarks.speed.table import Row, lowest_cosine
from benchmarks.speed.weights import find_weights
from momentgraph.extractors.catalogue import EXTRACTORS


@dataclass(frozen=True)
class Case:
    """The large input repeats a few distinct clips. The peer reads each of those once."""

    name: str
    roles: tuple[str, ...]
    distinct: int
    cpu_repeats: int
    gpu_repeats: int
    peer: str = "usual loop"
    load_peer: str = "benchmarks.speed.usual:on_files"
    row_flops: float | None = None  # by default, counted


CASES = {
    case.name: case
    for case in (
        Case("xclip", ("visual",), 6, 2, 50),
        Case("siglip2", ("visual",), 6, 1, 50),
        Case("clip", ("visual",), 6, 2, 50),
        Case("i3d", ("visual",), 2, 2, 30),
        Case("detr", ("objects",), 1, 2, 30),
        Case("clap", ("audio",), 2, 3, 45),
    )
}


def _load(name, weights, roles):
    from momentgraph.features.extraction import Extraction
    from momentgraph.media.source import Source

    extractions = [Extraction(EXTRACTORS[name](weights=str(weights)), role) for role in roles]

    def write(paths, out):
        videos, waits, laps = {path.stem: Source(path) for path in paths}, [], []
        for extraction in extractions:
            started = time.perf_counter()
            outcome = extraction.write(videos, out / extraction.role)
            assert outcome.encoded == len(paths), outcome
            laps.append(time.perf_counter() - started)
            waits.append(laps[-1] * outcome.waiting_share)
        return lambda: (
            [own.cache.get(source.content())["values"] for source in videos.values() for own in extractions],
            sum(waits) / sum(laps),
        )

    return write


def settle_precision(name, weights, role):
    """Pay for the weights' hash and the check of their precision, which are then cached. Returns the type."""
    from momentgraph.extractors.common.encoder import Encoder

    return str(Encoder(EXTRACTORS[name](weights=str(weights)), role).dtype).removeprefix("torch.")


def _prepare(case, weights, sizes):
    from benchmarks.speed.usual import row_flops

    dtypes = [settle_precision(case.name, weights, role) for role in case.roles]
    flops = dict.fromkeys(sizes, case.row_flops) if case.row_flops else row_flops(case.name, weights, sizes)
    return dtypes[0], flops


def _extract_stages(bench, case, weights, clips):
    """A function that runs the stage of each role, in a workspace that is ready for them."""
    folder, is_events = bench.fresh("workspace"), "audio" in case.roles
    header = ("video", "start", "end", "label" if is_events else "sentence")
    table = workspace.write_table(folder, header, [(path.stem, 0, 1, "a dog") for path in clips.paths])
    dataset = {"videos": str(clips.folder), "annotations": table, **dict.fromkeys(case.roles, case.name)}
    task, model = ("events", "background") if is_events else ("grounding", "visa")
    workspace.write_params(folder, task, [model], dataset, extractors={case.name: {"weights": str(weights)}})
    workspace.stage(folder, "prepare")
    return lambda: reduce(add, (workspace.stage(folder, "extract", role) for role in case.roles))


def _extract_command(bench, case, weights, clips):
    folder, options = bench.fresh("workspace"), ("--extractor", case.name, "--weights", weights)
    return lambda: command(folder, "extract", clips.folder, *options, "--out", "features")


def rows(case, bench):
    repeats = bench.size(case.cpu_repeats, case.gpu_repeats, tiny=2)
    warm = make_clips(bench, "warm-up", 1, seconds=1)
    small = make_clips(bench, "small", 1)
    large = make_clips(bench, "large", bench.size(case.distinct, case.distinct, tiny=1), repeats)
    weights, kind = find_weights(bench, case.name)
    dtype, row_flops = elsewhere(_prepare, case, weights, large.sizes)
    step = EXTRACTORS[case.name]().step_seconds
    row_count = math.ceil(large.seconds / step)

    def flops(clips):
        return clips.repeats * row_count * sum(row_flops[size] for size in clips.sizes)

    each = flops(large) / len(large.paths) / 1e12
    yield f"{origin(bench)} of {large.seconds} s, {kind} weights, {dtype}, {each:.3g} TFLOP a clip."
    bench.forget()
    with Limit(bench, dtype) as limit:
        peer_arguments, parts, scripts = (case.name, weights, step, bench.device), {}, {}
        with (
            Side(_load, case.name, weights, case.roles, warm_up=(warm.paths, bench.fresh("out"))) as ours,
            Peer(case.peer, case.load_peer, *peer_arguments, warm_up=(warm.paths, 1)) as peer,
        ):
            yield from peer.notes
            for clips in (small, large):
                bench.forget()
                timing, rate = limit.around(ours, clips.paths, bench.fresh("out"))
                vectors, waiting = timing.result
                assert {len(own) for own in vectors} == {row_count}, "the work is not what is counted"
                if (part := len(clips.distinct)) not in parts:
                    parts[part] = peer(clips.distinct, clips.seconds)
                theirs = scaled(parts[part], clips.repeats)
                scripts[clips.folder] = peer.as_script(theirs)
                cosine = lowest_cosine(vectors, theirs and theirs.result)
                yield Row(
                    str(clips), "Python", timing, peer.name, theirs, cosine, flops(clips), rate, waiting
                )
        for interface, ready in (("command", _extract_command), ("stage", _extract_stages)):
            for clips in bench.for_commands([small, large]):
                bench.forget()
                timing, rate = limit.around(ready(bench, case, weights, clips))
                yield Row(
                    str(clips), interface, timing, peer.name, scripts[clips.folder], "", flops(clips), rate
                )
