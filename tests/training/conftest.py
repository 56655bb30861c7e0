import pytest


@pytest.fixture
def in_workspace(tmp_path, monkeypatch, empty_cache):
    monkeypatch.chdir(tmp_path)
