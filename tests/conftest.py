import os

import pytest
from hypothesis import settings

from support.server import ScriptedServer
from support.workspace import Workspace

# Some tests import torch themselves, and its idle threads would starve the other workers.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# The locale is read once, which may be while the tests are collected.
os.environ["LANGUAGE"] = "en"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the developer's own runs and keys."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MARKSCHEME_HOME", str(path))
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    return path


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running
