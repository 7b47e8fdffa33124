"""A real llama.cpp server on loopback, with a model small enough for any machine."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from support.workspace import wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 1024
TEMPLATE = Path(__file__).with_name("llama.jinja")
CACHE = Path.home() / ".cache" / "markscheme-tests"


@contextlib.contextmanager
def llama_server():
    """Start the server, and yield its address, without `/v1`, once the model is loaded."""
    port = _free_port()
    command = [
        _program(),
        *("--model", _model_file(), "--chat-template-file", TEMPLATE),
        *("--host", "127.0.0.1", "--port", port, "--offline", "--no-ui"),
        *("--ctx-size", CONTEXT_TOKENS, "--parallel", 1, "--embeddings", "--pooling", "mean"),
        # Its threads wait by spinning, so several of them crawl on a busy machine.
        *("--threads", 1),
    ]
    url = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or _is_ready(url), seconds=120)
            if process.poll() is not None:
                log.seek(0)
                pytest.fail(f"llama-server stopped:\n{log.read().decode(errors='replace')}")
            yield url
        finally:
            process.kill()


def _program():
    wanted = os.environ.get("LLAMA_SERVER") or "llama-server"
    if not (found := shutil.which(wanted)):
        pytest.fail(
            f"These tests need llama.cpp's server, and {wanted} was not found. Install llama.cpp "
            "(conda-forge has it), then put llama-server on PATH or its path in LLAMA_SERVER.",
            pytrace=False,
        )
    return found


def _model_file():
    path = CACHE / f"{MODEL.partition('/')[2]}-q8_0.gguf"
    if not path.exists():
        from support.to_gguf import convert

        CACHE.mkdir(parents=True, exist_ok=True)
        # Moved into place whole, so that an interrupted conversion is never taken for a model.
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            convert(MODEL, draft := Path(scratch) / path.name)
            draft.replace(path)
    return path


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _is_ready(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
