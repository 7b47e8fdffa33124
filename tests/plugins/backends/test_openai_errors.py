"""Keys, options and servers' errors."""

import time
import traceback
from email.utils import formatdate

import pytest

import markscheme as ms
from support.lab import Lab
from support.server import RESET, Reply, completion, shout

KEY = "lab-0123456789abcdef"


def failing(status, message="No.", headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


def gemini(status, message):
    return Reply([{"error": {"code": status, "message": message}}], status)


@pytest.mark.parametrize(
    ("reply", "kind", "retry"),
    [
        (failing(401), "auth", False),
        (failing(403), "auth", False),
        (gemini(400, "API key not valid. Please pass a valid API key."), "auth", False),
        (failing(429, type="insufficient_quota", code="other"), "quota", False),
        (failing(429, code="project_spend_limit_exceeded"), "quota", False),
        (failing(429, headers={"Retry-After": "86400"}), "quota", False),
        (failing(402), "quota", False),
        (failing(200, code=402), "quota", False),
        (failing(429, code="slow_down"), "rate_limit", True),
        (gemini(429, "You exceeded your current quota, check your billing"), "rate_limit", True),
        (failing(200, code=429), "rate_limit", True),
        (failing(408), "timeout", True),
        (failing(409), "server", True),
        (Reply(b"<html>Bad gateway \xff</html>", 502), "server", True),
        (Reply({"error": "busy"}, 503), "server", True),
        (Reply(b"", 500, {"x-should-retry": "false"}), "server", False),
        (failing(200, code=502), "server", True),
        (completion("half", finish="error"), "server", True),
        ({"choices": [{"message": {"content": "a"}, "error": {"code": 429}}]}, "rate_limit", True),
        (failing(400, code="context_length_exceeded"), "context_length", False),
        (failing(500, type="exceed_context_size_error"), "context_length", False),
        (failing(500, "Context size has been exceeded."), "context_length", False),
        (Reply({"message": "The maximum context length is 8"}, 400), "context_length", False),
        (failing(400, code="content_filter", type=None), "content_filter", False),
        (failing(403, "Your input was flagged", code=403), "content_filter", False),
        (failing(400, param="temperature", code="unsupported_value"), "request", False),
        (failing(400, headers={"x-should-retry": "true"}), "request", True),
        (failing(404), "request", False),
        (RESET, "connection", True),
    ],
)
def test_an_error_has_a_stable_kind(server, reply, kind, retry):
    server.script(reply)
    error = Lab(server.url).error()
    assert (error.kind, error.retry, error.fatal) == (kind, retry, kind in ("auth", "quota"))
    assert server.url.removeprefix("http://") in error.message


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "Retry-After": "9"}, 0.25),
        ({"retry-after-ms": "soon", "Retry-After": "1.5"}, 1.5),
        *(({"Retry-After": odd}, None) for odd in ("nan", "-1", "inf", "soon", formatdate(0))),
    ],
)
def test_the_wait_that_a_server_asks_for(server, headers, seconds):
    server.script(failing(429, headers=headers))
    assert Lab(server.url).error().retry_after == seconds


def test_a_wait_can_be_a_date(server):
    server.script(failing(429, headers={"Retry-After": formatdate(time.time() + 100)}))
    assert 40 < Lab(server.url).error().retry_after <= 100


def test_a_rate_limit_waits_visibly_and_then_passes(server):
    server.script(failing(429, headers={"Retry-After": "1"}), shout)
    lab = Lab(server.url, retries=1)
    assert lab.run().status == "passed"
    assert any("Trying again in 1.0 s" in notice for notice in lab.notices)


@pytest.mark.parametrize("reply", [failing(401), failing(429, type="insufficient_quota")])
def test_a_rejected_key_or_an_empty_account_ends_the_run_at_once(server, reply):
    server.script(reply)
    assert Lab(server.url, retries=4).run(20, concurrency=1).status != "passed"
    assert len(server.requests) == 1


def test_errors_of_one_cause_read_alike_and_keep_a_request_id(server):
    ids = [f"req_0000000{n}" for n in range(3)]
    server.script(*(failing(500, f"Quote {id}.", {"x-request-id": id}) for id in ids))
    run = Lab(server.url).run(3, concurrency=1)
    (message,) = {result.error.message for result in run.results}
    assert ids[0] in message


def test_a_missing_key_is_refused_before_any_call(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(ms.MarkschemeError, match="OPENAI_API_KEY is not set") as raised:
        Lab(None).run()
    assert (raised.value.code, server.requests) == (ms.EVAL_NOT_RUNNABLE, [])


def test_openais_key_goes_to_openai_base_url_and_to_no_other(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/gateway/")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
    Lab(None).chat(model="openai/small")
    Lab(server.url).chat()
    Lab(server.url, api_key_env="OPENAI_API_KEY").chat()
    assert [(sent.path, sent.headers.get("authorization")) for sent in server.requests] == [
        ("/gateway/chat/completions", f"Bearer {KEY}"),
        ("/v1/chat/completions", None),
        ("/v1/chat/completions", f"Bearer {KEY}"),
    ]


@pytest.mark.parametrize("key", [KEY, f"{KEY}\n", f"{KEY}\nmore", f"{KEY}\u200b", f"“{KEY}”"])
def test_no_error_repeats_a_key(server, monkeypatch, key):
    monkeypatch.setenv("LAB_KEY", key)
    server.script(failing(401, f"{'x' * 380} {KEY} is wrong"))
    error = Lab(server.url, api_key_env="LAB_KEY").error()
    assert error.kind == "auth" and "LAB_KEY" in error.message
    assert KEY[:10] not in "".join(traceback.format_exception(error))


def test_azures_classic_route(server, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", KEY)
    Lab(
        None,
        base_url=f"{server.url}/openai/deployments/chat?a=1",
        query={"api-version": "2024-10-21"},
        headers={"X-Team": "shop"},
        headers_env={"api-key": "AZURE_KEY"},
    ).chat()
    (sent,) = server.requests
    assert sent.path == "/openai/deployments/chat/chat/completions?a=1&api-version=2024-10-21"
    assert (sent.headers["api-key"], sent.headers["x-team"]) == (KEY, "shop")
    assert "authorization" not in sent.headers


def test_a_redirect_is_not_followed(server):
    server.script(Reply(b"", 307, {"Location": f"{server.url}/elsewhere"}), shout)
    assert "base_url" in Lab(server.url, retries=2).error().message
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("url", "vendor"),
    [
        (None, "openai"),
        ("https://shop.openai.azure.com/openai", "azure"),
        ("https://generativelanguage.googleapis.com", "google"),
        ("https://OpenRouter.ai/api", "openrouter"),
        ("https://not-openrouter.ai", None),
        ("http://127.0.0.1:11434", None),
    ],
)
def test_the_vendor_comes_from_the_host_without_a_connection(url, vendor):
    assert Lab(url).kernel.backend("lab").vendor == vendor


@pytest.mark.parametrize(
    "option",
    [
        {"base_url": "localhost:8080"},
        {"base_url": ""},
        {"base_url": "http://127.0.0.1:port"},
        {"base_url": f"http://me:{KEY}@127.0.0.1"},
        {"api_key_env": KEY},
        {"api_key": KEY},
        {"headers_env": {"api-key": KEY}},
        {"headers": {"X-Team": f"{KEY}\nX-Other: 1"}},
        {"extra_body": {"stream": True}},
        {"timeout_seconds": 0},
    ],
)
def test_a_bad_option_is_named_and_not_quoted(option):
    with pytest.raises(ms.MarkschemeError, match=next(iter(option))) as raised:
        Lab(None, **option).kernel.backend("lab")
    assert KEY not in str(raised.value)
