"""The protocol against a real server. The model is tiny, so no test depends on its wording."""

import json

import pytest

import markscheme as ms
from support.lab import Lab
from support.llama import CONTEXT_TOKENS

pytestmark = [pytest.mark.models, pytest.mark.xdist_group("llama")]

SETTINGS = {"temperature": 0, "max_tokens": 80}
ASK_WEATHER = "Use get_weather for {city}. Start your reply with <tool_call>"
TOO_LONG = "one two three " * CONTEXT_TOKENS


def closed(**properties):
    shape = {"properties": properties, "required": list(properties)}
    return {"type": "object", **shape, "additionalProperties": False}


def weather_example(city):
    call = ms.ToolCall("get_weather", {"city": city}, id=city)
    return [
        ASK_WEATHER.format(city=city),
        ms.Message("assistant", tool_calls=[call]),
        ms.Message("tool", "Rain.", tool_call_id=call.id),
        ms.Message("assistant", "It is raining."),
    ]


def test_chat_gives_text_and_usage_that_is_priced(llama):
    lab = Lab(llama, prices={"lab/small": {"input": 1e6, "output": 1e6}})
    reply = lab.chat("What is the capital of France?", settings={**SETTINGS, "max_tokens": 12})
    assert reply.text.strip() and reply.finish in ("stop", "length")
    assert reply.usage.input > 0 and reply.usage.output > 0
    assert lab.cost == reply.usage.total


def test_a_repeated_prompt_moves_tokens_to_the_cache_bucket(llama):
    lab, prompt = Lab(llama), "Name a colour that you can see in the sky on a clear day."
    first, second = (lab.chat(prompt, settings={"max_tokens": 1}).usage for _ in range(2))
    assert second.cache_read > first.cache_read
    assert second.input + second.cache_read == first.input + first.cache_read


def test_the_token_cap_cuts_a_reply_off(llama):
    reply = Lab(llama).chat("Tell a long story.", settings={**SETTINGS, "max_tokens": 3})
    assert (reply.finish, reply.usage.output) == ("length", 3)


def test_a_tool_call_and_its_follow_up(llama):
    # Even when a call is required, llama.cpp lets a model talk first, and this one wouldn't stop.
    lab, earlier = Lab(llama), [*weather_example("Rome"), *weather_example("Oslo")]
    messages = [*earlier, ASK_WEATHER.format(city="Paris")]
    tools = [ms.ToolSpec("get_weather", "Weather in a city", closed(city={"enum": ["Paris"]}))]
    asked = lab.chat(*messages, tools=tools, settings={**SETTINGS, "tool_choice": "required"})
    call = asked.tool_calls[0]
    assert (call.name, call.arguments) == ("get_weather", {"city": "Paris"})
    assert asked.finish == "tool_calls"

    result = ms.Message("tool", "Sunny, 21 degrees.", tool_call_id=call.id)
    settings = {**SETTINGS, "tool_choice": "none", "max_tokens": 16}
    answered = lab.chat(*messages, asked.message, result, tools=tools, settings=settings)
    assert answered.text.strip()
    assert answered.usage.total - answered.usage.output > asked.usage.total


def test_a_structured_reply_fits_its_schema(llama):
    schema = closed(colour={"enum": ["red", "blue"]}, sure={"type": "boolean"})
    reply = Lab(llama).chat("Tell me about the sky.", schema=schema, settings=SETTINGS)
    value = json.loads(reply.text)
    assert reply.finish == "stop"
    assert value["colour"] in ("red", "blue") and isinstance(value["sure"], bool)


def test_embeddings_keep_their_order(llama):
    lab = Lab(llama)
    cat, tax = lab.embed("The cat sleeps.", "Taxes are due in April.")
    (alone,) = lab.embed("Taxes are due in April.")
    assert alone == pytest.approx(tax, abs=0.02)
    assert alone != pytest.approx(cat, abs=0.02)


def test_a_lone_surrogate_is_accepted(llama):
    assert Lab(llama).chat("hi \ud83d", settings={"max_tokens": 1}).usage.output == 1


@pytest.mark.parametrize("use", ["chat", "embed"])
def test_overflow_is_named_and_not_retried(llama, use):
    lab = Lab(llama, retries=2)
    with pytest.raises(ms.AttemptError) as raised:
        getattr(lab, use)(TOO_LONG)
    assert raised.value.kind == "context_length"
    assert lab.notices == []
