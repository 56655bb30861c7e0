"""The report as one HTML file that needs no network."""

from pathlib import Path

ASSETS = Path(__file__).with_name("assets")
