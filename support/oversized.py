"""Small generated files that are, or claim to be, too large. The benchmarks use them too."""

import gzip
import io
import json
import shutil
import struct
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np

SAMPLES = Path(__file__).parents[1] / "tests" / "formats" / "version-1"
SHEET = "xl/worksheets/sheet1.xml"


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def declaring_zip(path, size, content=b"0", name="member"):
    """Its directory says that the member unpacks to `size` bytes."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = size
    return path


def declaring_tar(path, size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("weights.th")
    member.size, member.type = size, kind
    path.write_bytes(gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024)))
    return path


def array_header(shape):
    text = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text


def declaring_hdf5(path, shape, name="a"):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, shape, np.float32, chunks=(1, shape[1]))
    return path


def sheet_row(number, cells, columns="ABCD"):
    inline = (
        f'<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>'
        for column, text in zip(columns, cells, strict=True)
    )
    return f'<row r="{number}">{"".join(inline)}</row>'


def workbook_of(path, rows, before="", after=""):
    """`rows` is the sheet's XML below its header."""
    from openpyxl import Workbook

    Workbook().save(blank := io.BytesIO())
    header = sheet_row(1, ["video", "start", "end", "sentence"])
    opening = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    size = '<dimension ref="A1:D2"/>'
    sheet = f"{before}{opening}{size}<sheetData>{header}{rows}</sheetData>{after}</worksheet>"
    with (
        zipfile.ZipFile(blank) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out,
    ):
        for name in source.namelist():
            out.writestr(name, sheet if name == SHEET else source.read(name))
    return path


def edited_model(folder, sample, edit):
    """A copy of a version 1 sample, whose record `edit` has changed in place."""
    shutil.copytree(SAMPLES / sample, folder)
    edit(card := json.loads((folder / "model.json").read_bytes()))
    (folder / "model.json").write_text(json.dumps(card))
    return folder
