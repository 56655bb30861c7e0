"""A first and a further question with no training, beside the usual loop with transformers."""

import momentgraph
from benchmarks.speed.clips import make_clips, origin
from benchmarks.speed.decoding import looped
from benchmarks.speed.encoders import settle_precision
from benchmarks.speed.sides import Peer, Side, command, elsewhere
from benchmarks.speed.table import Row
from benchmarks.speed.weights import find_weights

FIRST = "a man is cutting vegetables in a kitchen"
FURTHER = [
    f"a woman in a {colour} coat opens the door" for colour in ("red", "blue", "green", "grey", "white")
]


def _ours(weights):
    finder = momentgraph.load(extractor="xclip", weights=weights)
    return lambda video, _seconds, sentence: finder.locate(video, sentence)


def _both_questions(side, video, seconds):
    """The first, and the median of several further ones, each of a sentence that no cache holds."""
    if not (first := side(video, seconds, FIRST)):
        return None, None
    further = sorted((side(video, seconds, own) for own in FURTHER), key=lambda timing: timing.seconds)
    return first, further[len(further) // 2]


def rows(bench):
    clips, (weights, kind) = make_clips(bench, "small", 1), find_weights(bench, "xclip")
    warm_up = (make_clips(bench, "warm-up", 1, seconds=1).paths[0], 1, "a dog")
    for role in ("visual", "text"):
        elsewhere(settle_precision, "xclip", weights, role)
    yield f"{origin(bench)}: one at {clips.sizes[0][1]}p, in a loop. `xclip` has {kind} weights."
    bench.forget()
    commands = []
    with (
        Side(_ours, weights, warm_up=warm_up) as ours,
        Peer(
            "usual loop", "benchmarks.speed.usual:on_questions", weights, bench.device, warm_up=warm_up
        ) as peer,
    ):
        yield from peer.notes
        for repeats in (1, bench.size(cpu=12, gpu=120, tiny=2)):
            video, seconds = looped(bench, clips.paths[0], clips.seconds, repeats), repeats * clips.seconds
            labels = [f"{which} question, {seconds:,} s" for which in ("first", "further")]
            bench.forget()
            timings, theirs = (_both_questions(side, video, seconds) for side in (ours, peer))
            for label, timing, other in zip(labels, timings, theirs, strict=True):
                yield Row(label, "Python", timing, peer.name, other)
            commands.append((video, labels, [*map(peer.as_script, theirs)]))
    for video, labels, scripts in bench.for_commands(commands):
        bench.forget()
        for label, sentence, script in zip(labels, (FIRST, FURTHER[0]), scripts, strict=True):
            timing = command(
                video.parent, "locate", video, sentence, "--extractor", "xclip", "--weights", weights
            )
            yield Row(label, "command", timing, peer.name, script)
