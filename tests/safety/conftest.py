import os

import huggingface_hub
import pytest


@pytest.fixture(autouse=True)
def downloads(monkeypatch):
    """What was asked of the hub. Nothing is sent, even where a guard fails."""
    asked = []

    def record(name, *_, **__):
        asked.append(name)
        raise OSError("offline")

    for function in ("hf_hub_download", "list_repo_files"):
        monkeypatch.setattr(huggingface_hub, function, record)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return asked


@pytest.fixture
def marker(tmp_path):
    """All that any payload here would do is to make this, so no test may end with it."""
    yield tmp_path / "marker"
    assert not (tmp_path / "marker").exists()


@pytest.fixture
def payload(marker):
    """An object whose unpickling makes the marker."""

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    return Payload()


@pytest.fixture
def payload_source(marker):
    """A module whose import makes the marker."""
    return f"open({str(marker)!r}, 'w').close()\n"
