"""Long videos, joined from the short ones of a data set without encoding them again."""

import av

from momentgraph.datasets.annotations import read_queries
from momentgraph.media.container import probe


def join(data, path, minutes, first=0):
    """Write the videos from number `first` on, until they fill the minutes.

    Returns each sentence with its spans in the long video, and the number of the next video. `data` holds
    annotations.csv and a folder of H.264 videos that share their encoder's settings.
    """
    queries = read_queries([data / "annotations.csv"]).queries
    files, offsets, elapsed = sorted((data / "videos").iterdir())[first:], {}, 0.0
    for file in files:
        if elapsed < 60 * minutes:
            offsets[file] = elapsed
            elapsed += probe(file).duration_seconds
    if not path.exists():
        remux(offsets.items(), path)
    starts, spans = {file.stem: offset for file, offset in offsets.items()}, {}
    for query in queries:
        if (offset := starts.get(query.video)) is not None:
            spans.setdefault(query.sentence, []).extend((a + offset, b + offset) for a, b in query.spans)
    return spans, first + len(offsets)


def remux(offsets, path):
    """The pictures of (file, start in seconds) pairs, as one video."""
    with av.open(path, "w") as joined:
        stream = None
        for file, offset in offsets:
            with av.open(file) as part:
                stream = stream or joined.add_stream_from_template(part.streams.video[0])
                for packet in part.demux(video=0):
                    if packet.dts is not None:
                        shift = round(offset / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        joined.mux(packet)
    return path
