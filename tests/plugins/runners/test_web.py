"""Nothing here can leave the machine: `sealed` stops every look-up and every other connection."""

import gzip
import socket
import ssl
import subprocess
import zlib
from ipaddress import ip_address

import httpcore
import pytest

import markscheme as ms
from markscheme.testing import ScriptedBackend
from support.server import HANG, Reply, ScriptedServer
from support.session import calling

PUBLIC = "93.184.216.34"


class Seal:
    def __init__(self):
        self.names, self.ports, self.lookups, self.escapes = {}, set(), [], []

    def resolve(self, host, port, *arguments, **options):
        self.lookups.append(host)
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "not known")
        return [(0, socket.SOCK_STREAM, 6, "", (address, port)) for address in self.names[host]]

    def admit(self, server):
        self.ports.add(port := int(server.url.rpartition(":")[2]))
        return port


@pytest.fixture(autouse=True)
def sealed(monkeypatch):
    seal, connect = Seal(), socket.socket.connect

    def guarded(sock, address):
        if address[0] != "127.0.0.1" or address[1] not in seal.ports:
            seal.escapes.append(address)
            raise ConnectionRefusedError
        return connect(sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", seal.resolve)
    monkeypatch.setattr(socket.socket, "connect", guarded)
    yield seal
    assert seal.escapes == []


@pytest.fixture
def transport(monkeypatch):
    """Takes the place of the network. It gives its `replies`, then a page."""

    class Stub:
        def __init__(self):
            self.requests, self.replies = [], []

    stub = Stub()

    async def handle(self, request):
        stub.requests.append(request)
        reply = stub.replies.pop(0) if stub.replies else (200, {})
        if isinstance(reply, Exception):
            raise reply
        return httpcore.Response(reply[0], headers=reply[1], content=b"page")

    monkeypatch.setattr(httpcore.AsyncHTTPConnection, "handle_async_request", handle)
    return stub


def fetch(url, allow=("network",), **web):
    """Return what the model was told, and the refusals."""
    model = ScriptedBackend(calling("web_fetch", url=url), "done")
    case = ms.Case("one", "go", expected="done", checks=[ms.Check("exact")])
    run = model.kernel(web=web).run(ms.Suite("s", [case], allow=allow), agents=[ms.Agent("a")])
    assert run.status == "passed", run.results[0].reason
    assert "web_fetch" in [tool.name for tool in model.requests[0].tools]
    return model.requests[-1].messages[-1].text, run.results[0].answers[0].refusals


def test_without_the_permission_a_call_is_refused_and_listed(sealed, transport):
    told, (refusal,) = fetch("https://site.test/", allow=())
    assert (refusal.action, refusal.target) == ("web_fetch", "https://site.test/")
    assert "allow: [network]" in told
    assert (sealed.lookups, transport.requests) == ([], [])


NOT_PUBLIC = """127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 017700000001 0 10.0.0.1 172.16.0.1
    192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    [::1] [::] [fe80::1] [fe80::1%25lo] [fc00::1] [fec0::1] [ff0e::1] [::ffff:127.0.0.1]
    [::ffff:a00:1] [::10.0.0.1] [::ffff:0:a00:1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:a00:1::]
    [2001:0:1::1] [2001:db8::1] [2606:4700::5efe:a00:1] inside.test mixed.test"""


@pytest.mark.parametrize(
    "url",
    [
        *(f"http://{host}/" for host in NOT_PUBLIC.split()),
        *("file:///notes.txt", "ftp://site.test/", "site.test", "http://", "http://[", ""),
        *("http://me:pw@site.test/", "http://site.test:99999/", "http://site.test/\r\nX: y"),
    ],
)
def test_the_guard_refuses_at_first_and_at_a_redirect(url, sealed, transport):
    sealed.names = {
        "site.test": [PUBLIC],
        "inside.test": ["10.1.2.3"],
        "mixed.test": [PUBLIC, "::1"],
    }
    told, refusals = fetch(url)
    assert (told[:8], len(refusals), transport.requests) == ("Refused:", 1, [])
    if url not in ("", "site.test", "http://"):  # as a Location, those are relative
        transport.replies = [(302, {"location": url})]
        told, refusals = fetch("http://site.test/")
        assert ("redirects" in told, len(refusals), len(transport.requests)) == (True, 1, 1)


@pytest.mark.parametrize("address", [PUBLIC, "2606:4700::1", "64:ff9b::5db8:d822"])
def test_it_connects_to_the_address_that_it_checked(address, sealed, transport):
    sealed.names = {"site.test": [address]}
    assert fetch("https://site.test:8443/a%20b?c=d") == ("page", ())
    (request,) = transport.requests
    assert ip_address(request.url.host.decode()) == ip_address(address)
    assert (request.url.port, request.url.target) == (8443, b"/a%20b?c=d")
    assert (b"host", b"site.test:8443") in request.headers
    assert (request.extensions["sni_hostname"], sealed.lookups) == ("site.test", ["site.test"])


def test_the_next_address_is_tried(sealed, transport):
    sealed.names = {"site.test": ["2606:4700::1", PUBLIC]}
    transport.replies = [httpcore.ConnectError("no route")]
    assert fetch("http://site.test/") == ("page", ())
    assert transport.requests[1].url.host.decode() == PUBLIC


def test_an_unknown_name_is_told_to_the_model():
    assert fetch("http://gone.test/") == ("Error: The name gone.test was not found.", ())


def test_a_listed_host_is_fetched_with_no_cookie_or_proxy(server, sealed, monkeypatch):
    sealed.names, port = {"wiki.test": ["127.0.0.1"]}, sealed.admit(server)
    server.script(Reply(b"", 302, {"Location": "/next", "Set-Cookie": "a=b"}), Reply(b"hello"))
    with ScriptedServer() as proxy:
        sealed.admit(proxy)
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert fetch(f"http://wiki.test:{port}/", allow_hosts=["Wiki.Test"]) == ("hello", ())
    assert proxy.requests == []
    assert set(server.requests[1].headers) == {"host", "user-agent", "accept-encoding"}


def test_a_listed_host_opens_no_other_name_or_port(sealed, transport):
    sealed.names = {"wiki.test": ["10.0.0.1"]}
    for url in ("http://wiki.test:81/", "http://10.0.0.1/"):
        transport.replies = [(302, {"location": url})]
        assert "redirects" in fetch("http://wiki.test/", allow_hosts=["wiki.test:80"])[1][0].reason


def test_the_certificate_must_bear_the_urls_name(sealed, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=wiki.test -addext"
    files = ["subjectAltName=DNS:wiki.test", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ScriptedServer()
    tls.load_cert_chain(certificate, key)
    server._http.socket = tls.wrap_socket(server._http.socket, server_side=True)
    server.script(Reply(b"hello"))
    sealed.names = dict.fromkeys(hosts := ["wiki.test", "other.test"], ("127.0.0.1",))
    with server:
        port = sealed.admit(server)
        right, wrong = (fetch(f"https://{host}:{port}/", allow_hosts=hosts)[0] for host in hosts)
    assert (right, wrong) == ("hello", "Error: No page came from other.test (certificate error).")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(b"x" * 2001), "over the limit of 2000 bytes"),
        (Reply(gzip.compress(b"x" * 10**6), headers={"Content-Encoding": "gzip"}), "over the"),
        (Reply(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}), "packed"),
        (Reply(zlib.compress(b"packed"), headers={"Content-Encoding": "deflate"}), "packed"),
        (Reply(b"junk", headers={"Content-Encoding": "gzip"}), "protocol error"),
        (Reply(b"caf\xe9", headers={"Content-Type": "text/html; charset=latin-1"}), "café"),
        (Reply(b"\x89PNG\0", headers={"Content-Type": "image/png"}), "not text (image/png)"),
        (Reply(b"gone", 404), "Error: HTTP status 404.\ngone"),
        (Reply(b"", 302, {"Location": "/"}), "redirects more than 2 times"),
        (HANG, "within 1 s"),
    ],
)
def test_limits_and_odd_pages_are_told_to_the_model(reply, said, server, sealed):
    server.script(reply)
    limits = {"max_bytes": 2000, "max_redirects": 2, "timeout_seconds": 1 if reply is HANG else 30}
    told, refusals = fetch(server.url, allow_hosts=[f"127.0.0.1:{sealed.admit(server)}"], **limits)
    assert said in told
    assert (refusals, len(server.requests) <= 3) == ((), True)


@pytest.mark.parametrize("web", [{"allow_hosts": ["http://wiki.test"]}, {"max_bytes": 0}])
def test_a_bad_setting_is_refused(web):
    with pytest.raises(ms.MarkschemeError, match=next(iter(web))):
        ms.Kernel(config={"web": web})
