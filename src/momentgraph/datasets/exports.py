"""Recognising the exports of annotation tools that no reader takes, to say what to export instead."""

import re
from pathlib import Path

from momentgraph.utils.errors import InputError

TABLE = "one row for each moment, with the columns video, start, end, and sentence or label"

# How each tool's files begin, and the way from that tool to a table.
TOOLS = {
    "ELAN": (
        r"<ANNOTATION_DOCUMENT|\A[^\n]*Begin Time - (?:ss\.msec|hh:mm:ss\.ms|msec)",
        "Export tab-delimited text with a column for each tier, times as ss.msec and the file name, "
        "and rename the columns",
    ),
    "Label Studio": (
        r'\A\[?\s*\{.*"(?:from_name|lead_time)"\s*:'
        r"|\A(?![^\n]*\b(?i:start))(?=[^\n]*\bannotation_id\b)[^\n]*\blead_time\b",
        "Export JSON-MIN, which holds each task's regions in one field, and write those as CSV, in seconds",
    ),
    "CVAT": (
        r"<annotations>\s*<version>",
        "Export `CVAT for video`, divide each track's first and last frame by the frame rate, and save a CSV",
    ),
    "VIA": (
        r'"_via_(?:settings|img_metadata)"|\A\{\s*"project"\s*:\s*\{\s*"pid"|\A# Exported using VGG Image Ann'
        r"|\A[^\n]*\b(?:temporal_coordinates|temporal_segment_start|region_shape_attributes)\b",
        "Export `Only Temporal Segments as CSV`, name its columns, and unwrap the file and label cells",
    ),
}


def refuse_export(path: Path, head: str) -> None:
    for tool, (pattern, advice) in TOOLS.items():
        if re.search(pattern, head, re.DOTALL):
            raise InputError(f"{path} comes from {tool}, and cannot be read. {advice}: {TABLE}")
