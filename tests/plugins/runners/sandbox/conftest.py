import tempfile

import pytest


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    """The folder in which copies are made, by this process and by those that it starts."""
    (path := tmp_path / "copies").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path
