import socket

import pytest

import markscheme as ms
from support.lab import Lab
from support.server import completion

USAGE = ms.Usage(input=100, output=10, cache_read=900, cache_write=50)
CACHED = {
    "prompt_tokens": 1000,
    "completion_tokens": 10,
    "prompt_tokens_details": {"cached_tokens": 900},
}
# gpt-4o-mini lists $0.15 for input, $0.075 for cached input and $0.60 for output.
MINI_COST = (100 * 0.15 + 900 * 0.075 + 10 * 0.60) / 1e6


def price(prices=None, model="lab/small", usage=USAGE, **call):
    kernel = ms.Kernel(config={"prices": {"lab/small": prices} if prices else {}})
    return kernel.price(ms.ModelCall(model, usage=usage, **call))


def test_each_bucket_has_its_price():
    prices = {"input": 1, "output": 4, "cache_read": 0, "cache_write": 2}
    assert price(prices) == pytest.approx(240 / 1e6)


def test_cached_tokens_cost_as_input_unless_priced():
    assert price({"input": 1, "output": 4}) == pytest.approx(1090 / 1e6)


def test_a_configured_price_wins_over_the_list():
    assert price({"input": 0, "output": 0}, vendor="openai", served_by="gpt-4o-mini") == 0


def test_a_run_is_priced_by_the_model_that_served(server):
    server.script(completion("HI 0", model="gpt-4o-mini-2024-07-18", usage=CACHED))
    assert Lab(server.url, vendor="azure").run().results[0].cost == pytest.approx(MINI_COST)


@pytest.mark.parametrize(
    ("vendor", "model"),
    [
        ("openai", "gpt-4o-mini"),
        ("google", "models/gemini-2.5-flash"),
        ("openrouter", "openai/gpt-4o-mini"),
    ],
)
def test_list_prices_need_no_network(monkeypatch, vendor, model):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection"))
    assert price(model=f"lab/{model}", vendor=vendor) > 0


@pytest.mark.parametrize(
    "call",
    [
        {"model": "lab/gpt-4o-mini"},
        {"model": "lab/gpt-4o-mini", "vendor": "nobody"},
        {"model": "lab/gpt-4o-mini", "vendor": "openai", "usage": None},
        {"model": "lab/gpt-4o-mini", "vendor": "azure", "served_by": "our-own"},
        {"prices": {"input": 1, "output": 1}, "usage": None},
    ],
)
def test_an_unknown_price_is_not_zero(call):
    assert price(**call) is None


def test_a_model_priced_at_nothing_is_free_without_usage():
    assert price({"input": 0, "output": 0}, usage=None) == 0


def test_embeddings_are_free_unless_priced():
    assert price(model="lab/text-embedding-3-small", vendor="openai", use="embed") == 0
    assert price({"input": 1, "output": 0}, use="embed", usage=ms.Usage(input=10**6)) == 1


@pytest.mark.parametrize(
    ("prices", "named"),
    [
        ({"input": -1, "output": 1}, "input"),
        ({"input": 1, "output": float("inf")}, "output"),
        ({"input": "0,10", "output": 1}, "input"),
        ({"input": 1}, "output"),
        ({"input": 1, "output": 1, "cached": 1}, "cache_read"),
    ],
)
def test_a_bad_price_is_refused_by_name(prices, named):
    with pytest.raises(ms.MarkschemeError, match=f"lab/small.*{named}"):
        price(prices)
