"""Filling the template. Jinja escapes every value, and the script sets only text, never markup."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from momentgraph.report.markup import Table
from momentgraph.report.page import ASSETS, charts
from momentgraph.report.page.sections import Section


def page_html(sections: Sequence[Section], published: Sequence[Table]) -> str:
    template, style, script = (_read(ASSETS / f"page.{suffix}") for suffix in ("html", "css", "js"))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.from_string(template).render(
        sections=sections,
        published=published,
        chart_size=(charts.WIDTH, charts.HEIGHT),
        style=style,
        script=script,
        # The page's policy lets this one script run, and lets nothing load from a network.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
