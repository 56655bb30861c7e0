"""A look at an MP4's tables before FFmpeg, which sets aside memory for every frame that they list."""

import struct
from typing import BinaryIO

from momentgraph.utils.errors import MediaError

PARENTS = {b"moov", b"trak", b"mdia", b"minf", b"stbl", b"moof", b"traf"}
COUNT_OFFSETS = {b"stsz": 8, b"stz2": 8, b"trun": 4}


def check_frame_counts(file: BinaryIO, file_bytes: int) -> None:
    """A frame takes at least a byte. A file of another format ends the walk at once."""
    position = 0
    while position + 28 <= file_bytes:
        file.seek(position)
        size, kind, content = struct.unpack(">I4s20s", file.read(28))
        header = 8
        if size == 1:
            size, header = int.from_bytes(content[:8]), 16
        if size < header or not kind.isascii():
            return
        if kind in COUNT_OFFSETS:
            (count,) = struct.unpack_from(">I", content, header - 8 + COUNT_OFFSETS[kind])
            if count > file_bytes:
                raise MediaError(f"is damaged or cut off: it lists {count:,} frames in {file_bytes:,} bytes")
        position += header if kind in PARENTS else size
