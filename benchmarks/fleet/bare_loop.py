"""The baseline: an asyncio loop on the same SDK that stores nothing and knows no limit."""

import asyncio
import time

import openai


def run(url, spec, concurrency):
    """The seconds that the spec's calls take, and how many are lost after the SDK's retries."""
    return asyncio.run(_run(url, spec, concurrency))


async def _run(url, spec, concurrency):
    segments, model = spec["segments"], spec["models"][0].partition("/")[2]
    prompts = ["\n\n".join(segments[:n] + segments[n + 1 :]) for n in range(len(segments) + 1)]
    todo = iter([(prompt, scenario) for prompt in prompts for scenario in spec["scenarios"]])
    lost = 0

    async def ask(prompt, scenario):
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": scenario}]
        await client.chat.completions.create(
            model=model, messages=messages, max_tokens=1024, temperature=0
        )

    async def work():
        nonlocal lost
        for call in todo:
            try:
                await ask(*call)
            except openai.APIError:
                lost += 1

    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="none") as client:
        await ask("Warm", "up")
        started = time.monotonic()
        await asyncio.gather(*(work() for _ in range(concurrency)))
        return time.monotonic() - started, lost
