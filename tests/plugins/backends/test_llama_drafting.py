"""Drafting against a real llama.cpp server, which turns the schema into a grammar."""

import attrs
import pytest

import markscheme as ms
from markscheme_plugins.authoring.draft import draft
from support.drafting import with_agent

pytestmark = [pytest.mark.models, pytest.mark.xdist_group("llama")]


def test_the_server_keeps_to_the_schema_and_a_cut_off_reply_is_named(llama, workspace):
    replies = []

    class Brief:
        """The real backend with a low cap, since a whole draft takes this model minutes."""

        async def chat(self, request, context):
            settings = {"max_tokens": 16, "temperature": 0}
            short = attrs.evolve(request, settings=settings)
            replies.append(await context.chat(short, model="lab/small"))
            return replies[-1]

        @ms.hookimpl
        def markscheme_backends(self):
            return {"brief": lambda: self}

    config = {
        "backends": {"lab": {"kind": "openai", "base_url": f"{llama}/v1"}},
        "models": {"draft": "brief/small"},
    }
    kernel = with_agent(workspace).kernel(plugins=[Brief()], config=config)
    made = draft(kernel, "support", save=True)
    assert "cut off" in made.problem
    assert (len(replies), kernel.suite_names()) == (2, [])
    assert '{"cases":[{"kind"' in "".join(replies[0].text.split())
