import pytest

from support.llama import llama_server


@pytest.fixture(scope="session")
def llama():
    """The address of a real llama.cpp server. Mark its tests `xdist_group("llama")`."""
    with llama_server() as url:
        yield url
