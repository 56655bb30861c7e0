"""What `make test-gpu` runs. It needs no download, DVC, PyAV or spaCy."""

import pytest
import torch


@pytest.fixture(autouse=True)
def automatic_device(monkeypatch, empty_cache):
    monkeypatch.delenv("MOMENTGRAPH_DEVICE")
    yield
    torch.use_deterministic_algorithms(False)  # so that each stage must ask for them itself


@pytest.fixture
def on_cpu(monkeypatch):
    """Call a function as on a machine without a GPU."""

    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("MOMENTGRAPH_DEVICE", "cpu")
            return function(*arguments)

    return call
