"""Reading HDF5 files of any origin, which could otherwise pull in any other file on the machine."""

import math
from pathlib import Path

import h5py

from momentgraph.utils import limits
from momentgraph.utils.errors import InputError


def open_hdf5(path: Path) -> h5py.File:
    try:
        file = h5py.File(path, "r", locking=False)
        # Links are listed here, not followed.
        outward = file.id.links.visit(
            lambda name, link: name if link.type == h5py.h5l.TYPE_EXTERNAL else None, info=True
        )
    except (OSError, RuntimeError, KeyError):
        raise InputError(f"{path} is missing, damaged or cut short") from None
    if outward:
        name = outward.decode(errors="replace")
        raise InputError(f"{path}: {name} is a link to another file; copy the data into this one")
    return file


def list_links(file: h5py.File) -> list[str]:
    """List the paths of all groups and datasets, without opening them."""
    names: list[str] = []
    file.visit_links(names.append)
    return names


def check_dataset(dataset: h5py.Dataset, subject: object) -> None:
    """Check a dataset before it is read. Unwritten chunks take no room, so a tiny file can hold any shape."""
    if dataset.is_virtual or dataset.external:
        raise InputError(f"{subject} keeps its values in other files; copy them into this one")
    values = max(math.prod(dataset.shape or ()), math.prod(dataset.chunks or ()))
    limits.check_unpacked(
        values * dataset.dtype.itemsize, dataset.id.get_storage_size(), limits.ARRAY, subject
    )
