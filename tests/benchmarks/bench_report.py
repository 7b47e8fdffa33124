"""`report --html` on a run of 2,000 answers of 50 kB, against a run of 20."""

from measure import MARKSCHEME, Ratio, once, ratios

AGENT = "def talk(prompt):\n    return 'word ' * 10_000\n"


def report(folder, cases):
    (folder / ".agents/evals").mkdir(parents=True)
    (folder / ".agents/agents").mkdir()
    (folder / "bot.py").write_text(AGENT)
    (folder / ".agents/agents/bot.md").write_text("---\nrunner: python\ntarget: bot:talk\n---\n")
    rows = "".join(f"  - {{id: c{n}, input: q{n}, expected: word}}\n" for n in range(cases))
    suite = f"agents: [bot]\ngraders: [contains]\ncases:\n{rows}"
    (folder / ".agents/evals/s.yaml").write_text(suite)
    once([MARKSCHEME, "-C", folder, "eval", "-q"])
    return [MARKSCHEME, "-C", folder, "report", "s@latest", "-q", "--html", folder / "report.html"]


def run(folder, rounds):
    measured = ratios(report(folder / "many", 2000), report(folder / "few", 20), rounds)
    yield Ratio(
        "report --html, 2,000 long answers against 20, peak memory", measured["memory"], 1.5
    )
