"""`momentgraph doctor`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from momentgraph.utils.errors import InputError


def doctor(
    download: Annotated[bool, typer.Option("--download", help="Fetch what is missing.")] = False,
) -> None:
    """Try the device, and check that all that params.yaml needs is here. It imports that file's plug-ins."""
    from momentgraph.inference.loading import PICTURE_ENCODERS
    from momentgraph.pipeline.doctor import examine
    from momentgraph.utils.downloads import without_downloads

    faults = 0
    with nullcontext() if download else without_downloads():
        for need, fault in examine(PICTURE_ENCODERS["grounding"]):
            typer.echo(f"{need}: {f'FAILED: {fault}' if fault else 'ok'}")
            faults += fault is not None
    if faults:
        raise InputError(f"{faults} of the checks failed")
