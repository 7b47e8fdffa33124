"""Running the session runner on a model whose replies a test scripts."""

import attrs

import markscheme as ms


def calling(name, arguments=None, /, **named):
    call = ms.ToolCall(name, named if arguments is None else arguments, id=f"call-{name}")
    return ms.ChatReply(tool_calls=[call], finish="tool_calls")


class ScriptedModel:
    """A plugin with the backend `scripted`. It gives its replies in order, then the last one."""

    def __init__(self, *replies):
        self.replies = [ms.ChatReply(r) if isinstance(r, str) else r for r in replies]
        self.requests = []

    @ms.hookimpl
    def markscheme_backends(self):
        script = self

        @attrs.frozen
        class Backend:
            async def chat(self, request):
                script.requests.append(request)
                return script.replies[min(len(script.requests), len(script.replies)) - 1]

        return {"scripted": Backend}

    @property
    def told(self):
        """What the tools told the model, in order."""
        return [m.text for m in self.requests[-1].messages if m.role == "tool"]

    def run(self, workspace=None, *, plugins=(), suite=None, case=None, **agent):
        """Return the result of one case that expects `done`."""
        config = {"models": {"default": "scripted/model"}}
        kernel = ms.Kernel(workspace and workspace.path, plugins=[self, *plugins], config=config)
        case = case or ms.Case("one", "go", expected="done", checks=[ms.Check("exact")])
        run = kernel.run(ms.Suite("s", [case], **suite or {}), agents=[ms.Agent("a", **agent)])
        return run.results[0]
