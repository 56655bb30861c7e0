"""A hash of a stream's coded content, which stays the same when the stream moves to another container."""

import hashlib
from collections.abc import Iterator

import av
from av.stream import Stream

# For each codec of NAL units: the byte of its extradata that gives the size of a unit's length, and the
# first bytes of the units that hold picture. Containers add and move the others (ISO/IEC 14496-15).
NAL_CODECS = {
    "h264": (4, {byte for byte in range(128) if 1 <= byte & 31 <= 5}),
    "hevc": (21, set(range(64))),
}
AV1_DELIMITER, MPEG4_FRAME = b"\x12\x00", b"\0\0\1\xb6"


class ContentHash:
    def __init__(self, stream: Stream) -> None:
        context = stream.codec_context
        self.codec = context.codec.canonical_name if context else ""
        self.extradata = (context and context.extradata) or b""
        self.sha256 = hashlib.sha256()

    def update(self, packet: av.Packet) -> None:
        data = bytes(packet)
        if self.codec in NAL_CODECS:
            pictures = NAL_CODECS[self.codec][1]
            data = b"".join(
                unit.rstrip(b"\0") for unit in self._nal_units(data) if unit and unit[0] in pictures
            )
        elif self.codec == "aac" and data[:2] in (b"\xff\xf1", b"\xff\xf9"):
            data = data[7:]  # an ADTS header
        elif self.codec == "av1":
            data = data.removeprefix(AV1_DELIMITER)
        elif self.codec == "mpeg4":
            data = data[max(data.find(MPEG4_FRAME), 0) :]
        self.sha256.update(data)

    def result(self) -> str | None:
        """Return the hash, or None if no content was seen."""
        return None if self.sha256.digest() == hashlib.sha256().digest() else self.sha256.hexdigest()

    def _nal_units(self, data: bytes) -> Iterator[bytes]:
        at = NAL_CODECS[self.codec][0]
        if self.extradata[:1] != b"\1" or len(self.extradata) <= at:
            yield from data.split(b"\0\0\1")
            return
        width, position = (self.extradata[at] & 3) + 1, 0
        while (start := position + width) < len(data):
            position = start + int.from_bytes(data[position:start])
            yield data[start:position]
