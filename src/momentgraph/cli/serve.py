"""`momentgraph serve`."""

import getpass
import logging
import os
import secrets
import signal
import socket
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from momentgraph.cli.inference import ModelOption, TrustOption, WeightsOption
from momentgraph.utils.errors import InputError

THREADS = 32  # a video that is playing holds one


def serve(
    folder: Annotated[
        Path, typer.Argument(metavar="[WORKSPACE_OR_FOLDER]", help="A workspace, or a folder of videos.")
    ] = Path(),
    model: ModelOption = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8765,
    extractor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Without --model: an image-text encoder.", show_default="siglip2"),
    ] = None,
    weights: WeightsOption = None,
    trust: TrustOption = None,
) -> None:
    """Serve a page that searches the videos, and a workspace's report."""
    from waitress import create_server

    from momentgraph.api import load
    from momentgraph.utils.progress import console
    from momentgraph.web.library import Library
    from momentgraph.web.search import LibrarySearch
    from momentgraph.web.server import HOST, create_app

    root, token = folder.expanduser().absolute(), secrets.token_urlsafe(24)
    folders, report = _contents(root)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"port {port} cannot be used ({reason}); choose another with --port") from None
    finder = load(model, extractor=extractor, weights=weights or (), trust=trust or ())
    with TemporaryDirectory(prefix="momentgraph-") as clips:
        library = Library(root, folders, Path(clips))
        search = LibrarySearch(finder, library)
        if report is None:  # someone who has come for the report may not want to search
            search.open()
            search.start()
        server = create_server(
            create_app(library, search, report, token), sockets=[listener], threads=THREADS
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits
        for stop in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) is signal.SIG_DFL:  # under nohup it is not
                signal.signal(stop, signal.default_int_handler)
        typer.echo(_directions(HOST, listener.getsockname()[1], token, has_report=report is not None))
        server.run()
    console.show_cursor()
    # Python would abort while the encoding thread is inside PyTorch. The cache's writes are atomic.
    os._exit(0)


def _contents(root: Path) -> tuple[list[Path], Path | None]:
    """The folders of videos to serve, and the report if there is one."""
    from momentgraph.pipeline import layout
    from momentgraph.pipeline.loading import PARAMS, load_plans

    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    if not (root / PARAMS).is_file():
        return [root], None
    with chdir(root):
        folders = [root / plan.videos for plan in load_plans(check=False).values() if plan.videos]
    return folders, root / layout.PAGE if (root / layout.PAGE).is_file() else None


def _directions(host: str, port: int, token: str, *, has_report: bool) -> str:
    return "\n".join(
        [
            f"Search  http://{host}:{port}/?token={token}",
            *[f"Report  http://{host}:{port}/report?token={token}"] * has_report,
            "From another machine, first run this there:",
            f"  ssh -N -L {port}:{host}:{port} {getpass.getuser()}@{socket.gethostname()}",
            "Ctrl-C stops the server.",
        ]
    )
