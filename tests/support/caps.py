"""Processes with little memory and CPU time, and replies that would exhaust them."""

import contextlib
import itertools
import os
import resource
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .workspace import ROOT

CAPS = {resource.RLIMIT_AS: 1_200_000_000, resource.RLIMIT_CPU: 60}
# Threads' arenas count toward the address space, though they hold next to nothing.
LEAN = {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
_BLOCK = b"a" * 2**20


def run_capped(*arguments, home, caps=CAPS):
    def cap():
        for kind, most in caps.items():
            resource.setrlimit(kind, (most, most))

    variables = {**os.environ, **LEAN, "PYTHONPATH": str(ROOT / "tests"), "MARKSCHEME_HOME": home}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=variables, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr)
    return done


def blocks(size):
    """So many bytes, in pieces."""
    whole, rest = divmod(size, len(_BLOCK))
    return itertools.chain(itertools.repeat(_BLOCK, whole), [_BLOCK[:rest]] if rest else [])


@contextlib.contextmanager
def flood_server():
    """Yield a loopback address. `/plain/N` sends N bytes, and `/packed/N` sends them gzipped."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Flood) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _packed(size):
    """A full flush makes a block stand alone, so it can be repeated. The stream has no end."""
    packer = zlib.compressobj(wbits=31)
    first, next_ = (packer.compress(_BLOCK) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return [first + next_ * (size // len(_BLOCK) - 1)]


class _Flood(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        form, size = self.path.split("/")[1:3]
        self.send_response(200)
        if form == "packed":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.writelines((_packed if form == "packed" else blocks)(int(size)))

    do_GET = do_POST

    def log_message(self, *arguments):
        """Keeps the tests' output clean."""
