"""Requests past the service's limits, to a server with little memory and CPU time."""

import http.client
import json
import resource
import select
import socket
import sys
from urllib.parse import urlsplit

import pytest

from support.caps import CAPS, LEAN, blocks
from support.service import serve_process
from support.workspace import Workspace

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="prlimit is for Linux"),
    pytest.mark.xdist_group("service limits"),
]
ROUTE = "/api/v1/agents/bot/route"


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))
    workspace.write(".agents/agents/bot.md", "---\nrunner: command\ncommand: [cat]\n---\n")
    workspace.write("markscheme.toml", "")
    with serve_process(workspace, tmp_path_factory.mktemp("home"), env=LEAN) as service:
        for kind, most in CAPS.items():
            resource.prlimit(service.process.pid, kind, (most, most))
        service.client.post("/agents/bot/versions", json={"current": True}).raise_for_status()
        yield service


def post(service, path, pieces):
    """Send a body of no stated length, until the server answers."""
    address = urlsplit(service.url)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nTransfer-Encoding: chunked\r\n"
        f"Authorization: Bearer {service.token}\r\nContent-Type: application/json\r\n\r\n"
    )
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(head.encode())
        for piece in pieces:
            if select.select([connection], [], [], 0)[0]:
                break
            connection.sendall(b"%x\r\n%b\r\n" % (len(piece), piece))
        else:
            connection.sendall(b"0\r\n\r\n")
        with http.client.HTTPResponse(connection) as reply:
            reply.begin()
            return reply.status, reply.read().decode()


def names(count):
    return [json.dumps({"names": ["n"] * count}).encode()]


def messages(count):
    body = {"model": "bot", "messages": [{"role": "user", "content": "a"}] * count}
    return [json.dumps(body).encode()]


def nested(levels):
    return [b"[" * levels + b"]" * levels]


@pytest.mark.parametrize(
    ("path", "body", "sizes", "status", "words"),
    [
        (ROUTE, blocks, (20_000_001, 10**12), 413, "request_bytes"),
        (ROUTE, nested, (51, 9 * 10**6), 400, "50 levels"),
        (ROUTE, names, (1001, 3 * 10**6), 422, "1000"),
        ("/v1/chat/completions", messages, (1001, 5 * 10**5), 400, "1000"),
    ],
    ids=["request_bytes", "nesting", "names", "messages"],
)
def test_it_is_refused_in_a_few_words_and_the_server_goes_on(
    capped, path, body, sizes, status, words
):
    for size in sizes:
        got, said = post(capped, path, body(size))
        assert len(said) < 2000
        assert (got, words in said) == (status, True), said
    assert post(capped, ROUTE, names(1000))[0] == 200


@pytest.mark.parametrize("path", ["/evals/s/runs", "/agents/bot/real-runs"])
@pytest.mark.parametrize("limit", [1001, 10**30])
def test_too_large_a_page_is_refused(capped, path, limit):
    reply = capped.client.get(path, params={"limit": limit})
    assert (reply.json()["code"], "1000" in reply.text) == ("INVALID_ARGUMENT", True), reply.text
