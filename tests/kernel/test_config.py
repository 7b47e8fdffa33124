import pytest

import markscheme as ms
from support.plugins import echo_suite


def test_pyproject_holds_the_configuration_unless_there_is_a_file_of_its_own(workspace):
    workspace.write("pyproject.toml", "[tool.markscheme]\nconcurrency = 9")
    assert workspace.kernel().config.concurrency == 9
    workspace.write("markscheme.toml", b"\xef\xbb\xbfconcurrency = 2\r\n")
    assert workspace.kernel().config.concurrency == 2


def test_arguments_are_laid_over_the_file(workspace):
    workspace.write("markscheme.toml", '[models]\ndefault = "a/b"\njudge = "a/c"')
    models = workspace.kernel(config={"models": {"judge": "a/d"}}).config.models
    assert (models.default, models.judge) == ("a/b", "a/d")


def test_an_id_lets_clones_share_their_data(tmp_path):
    def key(folder, **config):
        (tmp_path / folder).mkdir(exist_ok=True)
        return ms.Kernel(tmp_path / folder, config=config).workspace_key

    assert key("a") != key("b")
    assert key("a", id="shop") == key("b", id="shop")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("concurency = 2", "Did you mean 'concurrency'?"),
        ("concurrency = 0", "must be > 0"),
        ("concurrency = true", "expected a whole number"),
        ('[model]\ndefault = "a/b"', "Did you mean 'models'?"),
        ('[models]\njudeg = "a/b"', "Did you mean 'judge'?"),
        ('models = "a/b"', "expected keys with values"),
        ("[limits]\nattempt_seconds = nan", "expected a number"),
        ("format = 2", "Upgrade markscheme"),
        ('format = "2"', "Upgrade markscheme"),
        ("format = 0", "Write 1"),
        ('format = "one"', "format: expected a whole number"),
        ("agent = support", "line 1"),
        ('agent = "a"\nconcurrency =\xa02', "Line 2 has a no-break space"),
        ("agent = 'é'".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_configuration_says_where_and_what_to_do(workspace, content, message):
    workspace.write("markscheme.toml", content)
    with pytest.raises(ms.MarkschemeError) as refusal:
        workspace.kernel()
    assert refusal.value.code == "INVALID_ARGUMENT"
    assert refusal.value.problems[0].file == "markscheme.toml"
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "models.default"),
        ({"models": {"default": "gpt"}}, "BACKEND/NAME"),
        ({"models": {"default": "opnai/x"}}, "Did you mean 'openai'?"),
        ({"models": {"default": "lab/x"}, "backends": {"lab": {}}}, "a `kind`"),
        (
            {
                "models": {"default": "lab/x"},
                "backends": {"lab": {"kind": "openai", "base_ur": ""}},
            },
            "Did you mean 'base_url'?",
        ),
    ],
)
def test_a_model_that_cannot_be_reached_makes_the_suite_not_runnable(config, message):
    with pytest.raises(ms.MarkschemeError) as refusal:
        ms.Kernel(config=config).run(echo_suite())
    assert refusal.value.code == "EVAL_NOT_RUNNABLE"
    assert message in str(refusal.value)


@pytest.mark.parametrize("written", ["1", "1.0", '"1"'])
def test_the_format_may_be_spelt_like_any_whole_number(workspace, written):
    workspace.write("markscheme.toml", f"format = {written}")
    assert workspace.kernel().config.format == 1
