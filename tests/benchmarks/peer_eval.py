"""The work of `bench_eval.py`, done with pydantic-evals and a Pydantic AI agent.

Usage: peer_eval.py BASE_URL DATASET CONCURRENCY REPORT
"""

import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Dataset
from pydantic_evals.reporting import EvaluationReportAdapter


def main(base_url, file, concurrency, report_file):
    agent = Agent(OpenAIChatModel("mock", provider=OpenAIProvider(base_url, api_key="unused")))

    async def answer(prompt: str) -> str:
        return (await agent.run(prompt)).output

    dataset = Dataset[str, str, None].from_file(file)
    report = dataset.evaluate_sync(answer, max_concurrency=int(concurrency), progress=False)
    report.print()
    Path(report_file).write_bytes(EvaluationReportAdapter.dump_json(report))
    return len(report.cases) == len(dataset.cases) and report.averages().assertions == 1


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
