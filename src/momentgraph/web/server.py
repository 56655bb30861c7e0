"""The routes of `momentgraph serve`. Each needs the token, and a local name in the Host header."""

import math
import secrets
from pathlib import Path, PurePosixPath

from flask import Flask, Response, abort, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from momentgraph.media.probing import remembered_probe
from momentgraph.utils.errors import InputError
from momentgraph.web.library import Library, UnknownVideoError, media_type, plays_in_browsers
from momentgraph.web.pages import render
from momentgraph.web.search import LibrarySearch
from momentgraph.web.thumbnails import thumbnail

HOST = "127.0.0.1"
RESULT_COUNTS = (10, 25, 50, 100)
PIECE_SECONDS = 15  # how much is converted at a time of a video that browsers cannot play
HEADERS = {
    "Cache-Control": "private, no-cache",
    "Referrer-Policy": "no-referrer",  # addresses hold the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(library: Library, search: LibrarySearch, report: Path | None, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Any port, since a tunnel may end on another. A foreign name would be a site that points its DNS here.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    _add_guards(app, token)
    _add_pages(app, library, search, report)
    _add_media(app, library)
    return app


def _add_guards(app: Flask, token: str) -> None:
    @app.before_request
    def require_token() -> ResponseReturnValue | None:
        # It is no cookie, which browsers would also send to other users' ports on the same machine.
        if secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            return None
        if request.path in ("/", "/report"):
            return render("refused"), 403
        return {"error": "The token is wrong. Open the address that the server printed."}, 403

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    def explain(error: InputError) -> ResponseReturnValue:
        return {"error": str(error)}, 404 if isinstance(error, UnknownVideoError) else 400

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 500


def _add_pages(app: Flask, library: Library, search: LibrarySearch, report: Path | None) -> None:
    @app.get("/")
    def search_page() -> ResponseReturnValue:
        search.start()
        return render("search", has_report=report is not None, counts=RESULT_COUNTS)

    @app.get("/report")
    def report_page() -> ResponseReturnValue:
        if report is None or not report.is_file():
            abort(404, "There is no report; `dvc repro` writes it.")
        return report.read_bytes()

    @app.get("/progress")
    def progress() -> ResponseReturnValue:
        return search.progress()

    @app.get("/search")
    def results() -> ResponseReturnValue:
        if not 1 <= (top := int(_number("top", RESULT_COUNTS[0]))) <= RESULT_COUNTS[-1]:
            raise InputError(f"top must be from 1 to {RESULT_COUNTS[-1]}, not {top}")
        return search.results(request.args["q"], request.args.get("files", ""), top)

    @app.get("/similarity")
    def similarity() -> ResponseReturnValue:
        with library.opening(request.args["video"]) as path:
            return search.curve(request.args["q"], path)


def _add_media(app: Flask, library: Library) -> None:
    @app.get("/source")
    def source() -> ResponseReturnValue:
        """Say which piece to play as a clip, or none if the file itself plays."""
        with library.opening(request.args["video"]) as path:
            if plays_in_browsers(path):
                return {"piece": None}
            start, seconds = _number("start"), remembered_probe(path).duration_seconds
            end = min(_number("end", seconds), seconds, start + PIECE_SECONDS)
            return {"piece": {"start": start, "end": end}}

    @app.get("/video")
    def video() -> ResponseReturnValue:
        with library.opening(request.args["video"]) as path:
            return send_file(path, media_type(path), download_name="video", etag=False)

    @app.get("/clip")
    def clip() -> ResponseReturnValue:
        name, start, end = request.args["video"], _number("start"), _number("end")
        stem = "".join(filter(str.isprintable, PurePosixPath(name).stem))
        with library.opening(name) as path:
            file = library.clip(path, start, end)
        return send_file(file, as_attachment=True, download_name=f"{stem}_{start:.1f}-{end:.1f}.mp4")

    @app.get("/thumbnail")
    def frame() -> ResponseReturnValue:
        with library.opening(request.args["video"]) as path:
            return Response(thumbnail(path, _number("time")), mimetype="image/jpeg")


def _number(name: str, default: float = math.nan) -> float:
    value = request.args.get(name, math.nan, float) if name in request.args else default
    if not 0 <= value < math.inf:
        raise InputError(f"{name} must be a number from 0 up")
    return value
