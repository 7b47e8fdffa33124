import base64
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markscheme as ms

PLACEHOLDER = r"\[secret:[a-z-]+:[0-9a-f]{12}\]"
NOISE = "q7Zt2Lm9Xc4Vb8Nk1Rw6" * 5
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = f"{NOISE[:64]}\n{NOISE[3:67]}\nZm9v=="

KEYS = [
    (kind, "".join(pieces))
    for kind, *pieces in [
        ("openai", "sk", "-", NOISE[:48]),
        ("openai", "sk", "-proj-", NOISE[:30], "_-", NOISE[:60]),
        ("anthropic", "sk", "-ant-api03-", NOISE[:90]),
        ("openrouter", "sk", "-or-v1-", "0a" * 32),
        ("google", "AI", "za", NOISE[:35]),
        ("google", "ya", "29.", NOISE),
        ("google", "GOC", "SPX-", NOISE[:28]),
        ("aws", "AK", "IA", NOISE[:16].upper()),
        ("github", "gh", "p_", NOISE[:36]),
        ("github", "github", "_pat_", NOISE[:22], "_", NOISE[:59]),
        ("gitlab", "gl", "pat-", NOISE[:20]),
        ("slack", "xo", "xb-", "1234567890-", NOISE[:24]),
        ("slack", "xa", "pp-1-", NOISE[:24]),
        ("stripe", "sk", "_live_", NOISE[:24]),
        ("stripe", "wh", "sec_", NOISE[:32]),
        ("huggingface", "hf", "_", NOISE[:34]),
        ("npm", "np", "m_", NOISE[:36]),
        ("pypi", "py", "pi-AgE", NOISE),
        ("groq", "gs", "k_", NOISE[:52]),
        ("xai", "xa", "i-", NOISE[:80]),
        ("jwt", "ey", "J", NOISE[:20], ".ey", "J", NOISE[:30], ".", NOISE[:43]),
        ("private-key", BEGIN, "\n", KEY_LINES, "\n", END),
    ]
]
KEY = KEYS[0][1]


def secrets(**config):
    return ms.Kernel(config=config).offers("filters")["secrets"]


def shown(masked):
    return re.sub(PLACEHOLDER, "#", masked.text)


@pytest.fixture(scope="module")
def mask():
    return secrets().mask


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _key in KEYS])
def test_a_key_is_masked_whole_wherever_it_stands(mask, kind, key):
    for around in ["#", "Use #.", '{"k":"#"}', r"a\n#\nb", "?k%3D#&x", "鍵は#です", "\x1b[31m#"]:
        masked = mask(around.replace("#", key))
        assert (shown(masked), masked.redactions) == (around, (kind,))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Authorization: Bearer #", "opensesame"),
        ('{"authorization": "token #"}', "0a" * 20),
        ("Send Bearer #.", NOISE[:20]),
        ("Basic #", base64.b64encode(b"ann:pw12").decode()),
        ("postgres://ann:#@db/shop", "p@ss:w?rd"),
        ("redis://:#@cache:6379", "1234"),
        (r"https:\/\/ann:#@host", "pw"),
        ("aws_secret_access_key = #", NOISE[:40]),
        ("Account" + "Key=#;", NOISE[:86] + "=="),
        ("https://hooks.slack.com/services/#", "T0/B0/" + NOISE[:24]),
        ("#\nThat is all there was.", f"{BEGIN}\n{KEY_LINES}"),
        ("#", f"{BEGIN}\r\nProc-Type: 4,ENCRYPTED\r\n\r\n{NOISE[:64]}\r\nab"),
        ('{"key": "#"}', json.dumps(f"{BEGIN}\n{KEY_LINES}\n{END}")[1:-1]),
        ('{"key": "#"}', json.dumps(f"{BEGIN}\n{KEY_LINES}")[1:-1]),
    ],
)
def test_a_secret_is_told_by_what_is_around_it(mask, around, secret):
    assert shown(mask(around.replace("#", secret))) == around


@pytest.mark.parametrize(
    "text",
    [
        f"task-{NOISE[:30]} risk-{NOISE[:30]} network_test_{NOISE[:30]}",
        "sk-learn-is-a-library-for-python-3",
        "123e4567-e89b-12d3-a456-426614174000 " + "9f86d081" * 8,
        "Bearer authentication, a bearer certificate-of-deposit and Basic understanding",
        "Authorization: Bearer YOUR_API_KEY and postgres://ann:${PASSWORD}@db",
        "http://host:8080/a@b http://host:80?to=a@b.c http://[::1]:80?a@b ssh://git@host:22",
        f"A key file starts with {BEGIN} and is never shared.",
        "hf_hub_download npm_config_registry ASIA",
    ],
)
def test_ordinary_text_is_untouched(mask, text):
    assert mask(text) == ms.Filtered(text)


@pytest.mark.parametrize(
    "piece",
    [
        "sk-",
        "eyJ-",
        "eyJaaaaaaaaa.",
        "://a:",
        "://",
        "Bearer ",
        "Bearer a.",
        BEGIN,
        "[secret:",
        "-",
    ],
)
def test_a_long_run_of_near_misses_comes_to_an_end(mask, piece):
    assert mask(f"{BEGIN} {piece * 50_000} {KEY}").redactions[-1] == "openai"


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("OPENAI_API_KEY", {}),
        ("MARKSCHEME_TOKEN", {}),
        ("LAB", {"backends": {"lab": {"api_key_env": "LAB"}}}),
        ("LAB", {"backends": {"lab": {"headers_env": {"X-Team": "LAB"}}}}),
        ("LAB", {"secrets": {"env": ["LAB"]}}),
    ],
)
def test_a_key_variable_is_masked_in_each_spelling(monkeypatch, name, config):
    value = 'pa"ss/wörd +1'
    monkeypatch.setenv(name, value + "\n")
    mask = secrets(**config).mask
    for form in (value, json.dumps(value)[1:-1], quote(value, safe=""), quote_plus(value)):
        masked = mask(f"<{form}>")
        assert (shown(masked), masked.redactions) == ("<#>", ("variable",))


def test_a_short_value_is_masked_only_if_the_user_lists_it(monkeypatch):
    for name, value in {"OPENAI_API_KEY": "ollama", "PIN": "4821", "FLAG": "x"}.items():
        monkeypatch.setenv(name, value)
    mask = secrets(secrets={"env": ["PIN", "FLAG", "UNSET"]}).mask
    assert shown(mask("ollama 4821 x")) == "ollama # x"


def test_a_plugin_adds_variables(monkeypatch):
    monkeypatch.setenv("HEADER", "correct horse")
    kernel = ms.Kernel()
    assert kernel.mask("correct horse") == "correct horse"
    kernel.offers("filters")["secrets"].add_variables("HEADER")
    assert re.fullmatch(PLACEHOLDER, kernel.mask("correct horse"))


def run(kernel, expected, answer):
    case = ms.Case("one", "go", expected=expected, checks=[ms.Check("exact")])
    return kernel.run(ms.Suite("s", [case]), agents=[lambda prompt: answer]).results[0]


def test_a_key_set_after_the_kernel_was_made_is_masked(monkeypatch):
    kernel = ms.Kernel()
    kernel.mask("in use")
    monkeypatch.setenv("OPENAI_API_KEY", "correct horse")
    assert "horse" not in repr(run(kernel, "no", "correct horse"))


def test_a_wrong_secret_does_not_pass_for_the_right_one():
    kernel = ms.Kernel()
    right, wrong = run(kernel, KEY, KEY), run(kernel, KEY, KEY + "x")
    assert (right.status, wrong.status) == ("pass", "fail")
    assert NOISE[:10] not in repr([right, wrong])
    assert right.answers[0].redactions == ("openai",)


def test_each_kernel_has_its_own_salt():
    assert ms.Kernel().mask(KEY) != ms.Kernel().mask(KEY)


def test_overlapping_secrets_leave_no_end_in_view():
    mask = secrets(secrets={"patterns": ["id=sk-q7", "Lm9 end"]}).mask
    assert shown(mask(f"<id={KEY[:30]}Lm9 end>")) == "<#>"


def test_a_pattern_does_not_eat_into_a_placeholder():
    mask = secrets(secrets={"patterns": ["secret.*", "[0-9a-f]{3}", r"\[|:"]}).mask
    assert shown(mask(mask(f"{KEY} stays").text)) == "# stays"


def test_a_secret_cannot_hide_in_a_false_placeholder(mask):
    assert KEY not in mask(f"[secret:{KEY}:0123456789ab]").text


PIECES = [key for _kind, key in KEYS] + [" ", "\n", "\0", "Bearer ", "://a:", "@", "1234", BEGIN]


@pytest.mark.parametrize("patterns", [[], [r"\d{4}$", r"\b[a-f]{2}", r"@\S+"]])
def test_masking_twice_changes_nothing(patterns):
    mask = secrets(secrets={"patterns": patterns}).mask

    @given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join))
    def check(text):
        once = mask(text).text
        assert mask(once) == ms.Filtered(once)

    check()


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("patterns = ['ok', 'hunter2(']", "Entry 2 of patterns is not a regular expression"),
        ("patterns = ['x*']", "matches empty text"),
        (r"patterns = ['\b']", "matches empty text"),
        ("env = ['$hunter2']", "Entry 1 of env must be a variable's name"),
        ("pattern = ['x']", "Did you mean 'patterns'?"),
    ],
)
def test_bad_settings_are_a_configuration_error(workspace, table, said):
    workspace.write("markscheme.toml", f"[secrets]\n{table}\n")
    with pytest.raises(ms.MarkschemeError) as raised:
        workspace.kernel()
    assert said in str(raised.value)
    assert "markscheme.toml" in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_pattern_that_runs_away_withholds_the_text():
    kernel = ms.Kernel(config={"secrets": {"patterns": ["(x|xx)+$"]}})
    result = run(kernel, "no", "x" * 80 + "!")
    assert (result.status, result.error.kind) == ("error", "filter")
    assert "xxx" not in repr(result)
