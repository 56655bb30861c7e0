"""One frame a second from 720p H.264."""

from functools import partial

from benchmarks import decoding
from benchmarks.speed.sides import Peer, Side, elsewhere
from benchmarks.speed.table import Row

PEERS = {"OpenCV loop": decoding.opencv, "decord": decoding.decord, "torchcodec": decoding.torchcodec}


def looped(bench, clip, seconds, repeats):
    from benchmarks.joined_video import remux

    return remux(
        [(clip, n * seconds) for n in range(repeats)], bench.fresh(f"looped-{repeats}") / "video.mp4"
    )


def rows(bench):
    seconds, repeats = (1, 2) if bench.is_tiny else (10, 12)
    footage = min(bench.videos.glob("*.mp4"), default=None) if bench.videos else None
    small = elsewhere(decoding.make_720p, bench.fresh("720p") / "video.mp4", seconds, 2, 3, footage)
    videos = {f"{seconds} s": small, f"{seconds * repeats} s": looped(bench, small, seconds, repeats)}
    content = "A real clip" if footage else "A generated texture"
    yield f"{content}, encoded at 720p and 30 frames a second, with a key frame every 2 s."
    with Side(partial, decoding.ours, warm_up=(small,)) as ours:
        for name, read in PEERS.items():
            with Peer(name, partial, read, warm_up=(small,)) as peer:
                yield from peer.notes
                # Without any peer, our own times still stand in the table.
                for size, video in videos.items() if not peer.notes or read is decoding.opencv else ():
                    timing, theirs = ours(video), peer(video)
                    frames = f"{timing.result} and {theirs.result} frames" if theirs else ""
                    yield Row(size, "Python", timing, name, theirs, frames)
