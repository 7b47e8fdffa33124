"""The least that an eval can do with httpx: ask, compare, append a line. Ratios are to this.

Usage: floor.py BASE_URL CASES CONCURRENCY LOG
"""

import asyncio
import json
import sys

import httpx


async def main(base_url, cases, concurrency, log):
    numbers, tls = iter(range(cases)), httpx.create_ssl_context()

    async def work():
        misses = 0
        async with httpx.AsyncClient(verify=tls, timeout=60) as client:
            for number in numbers:
                prompt = f"case number {number}"
                body = {"model": "mock", "messages": [{"role": "user", "content": prompt}]}
                response = await client.post(f"{base_url}/chat/completions", json=body)
                answer = response.raise_for_status().json()["choices"][0]["message"]["content"]
                passed = answer == prompt.upper()
                misses += not passed
                log.write(json.dumps({"case": number, "answer": answer, "pass": passed}) + "\n")
        return misses

    return sum(await asyncio.gather(*(work() for _ in range(min(concurrency, cases)))))


if __name__ == "__main__":
    with open(sys.argv[4], "w", buffering=1) as file:
        sys.exit(bool(asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), file))))
