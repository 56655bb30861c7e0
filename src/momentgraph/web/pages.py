"""Fill a page's template. Its style and its script go inside it, so that it needs no other file."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from momentgraph.report.markup import Best

ASSETS = Path(__file__).with_name("assets")

_jinja = Environment(
    loader=FileSystemLoader(ASSETS),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_jinja.tests["best"] = lambda cell: isinstance(cell, Best)


def render(page: str, **values: object) -> str:
    style, script = (
        "".join((ASSETS / f"{name}.{kind}").read_text("utf-8") for name in ("common", page))
        for kind in ("css", "js")
    )
    # The page's policy lets this one script run.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _jinja.get_template(f"{page}.html")
    return template.render(style=style, script=script, script_hash=script_hash, **values)
