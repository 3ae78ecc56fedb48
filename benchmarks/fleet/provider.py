"""A loopback provider that costs little CPU, in a process of its own.

A model's name starts with its limiter. `instant` has none and answers at once. The others answer
in a second and allow 50 requests a second: `bucket` by a token bucket, `window` by a sliding
window with no burst, and `headers` like `bucket` but with the limit in its headers. `tokens` allows
10,000 tokens a second. A name with `retry` in it refuses with `Retry-After: 1`.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
import zlib
from collections import defaultdict, deque
from contextlib import contextmanager

import httpx2
from aiohttp import web

from tests.support.service import answers, eventually, free_port

REQUESTS_A_SECOND = 50
TOKENS_A_SECOND = 10_000
WORDS = re.findall(r"[a-z]{2,}", __doc__)
REFUSAL = json.dumps({"error": {"code": "rate_limit_exceeded", "message": "Rate limit reached."}})


class Limiter:
    def __init__(self):
        self.log = []
        self.admitted = deque()
        self.level, self.filled_at = 1.0, time.monotonic()

    def admit(self, kind, tokens):
        now = time.monotonic()
        share = tokens / TOKENS_A_SECOND if kind == "tokens" else 1 / REQUESTS_A_SECOND
        if kind == "window":
            while self.admitted and self.admitted[0] <= now - 1:
                self.admitted.popleft()
            if admitted := len(self.admitted) < REQUESTS_A_SECOND:
                self.admitted.append(now)
        else:
            self.level, self.filled_at = min(1.0, self.level + now - self.filled_at), now
            if admitted := self.level >= share:
                self.level -= share
        self.log.append((now, admitted, share))
        return admitted


def serve(port):
    limiters = defaultdict(Limiter)

    async def complete(request):
        body = await request.read()
        model = json.loads(body)["model"]
        kind, seed = model.partition("-")[0], zlib.crc32(body)
        read, written = len(body) // 4, 20 + seed % 60
        headers = {"x-ratelimit-limit-requests": "3000"} if kind == "headers" else {}
        if kind != "instant":
            if not limiters[model].admit(kind, read + written):
                headers |= {"retry-after": "1"} if "retry" in model else {}
                return web.json_response(text=REFUSAL, status=429, headers=headers)
            await asyncio.sleep(1)
        # No two replies are alike, so the reducer can't skip any.
        text = " ".join(random.Random(seed).choices(WORDS, k=written))
        message = {"role": "assistant", "content": text}
        reply = {
            "id": "bench",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
        return web.json_response(reply, headers=headers)

    async def log(request):
        return web.json_response(limiters[request.match_info["model"]].log)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/log/{model}", log)])
    web.run_app(app, host="127.0.0.1", port=port, backlog=2048, access_log=None, print=None)


@contextmanager
def running():
    """Gives the provider's URL."""
    port = free_port()
    process = subprocess.Popen([sys.executable, "-m", __spec__.name, str(port)])
    try:
        eventually(lambda: answers(f"http://127.0.0.1:{port}/log/none"))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def usage(url, model):
    """The share of the limit that was used from the first request to the last, and the share of
    requests that were refused."""
    log = httpx2.get(f"{url}/log/{model}").json()
    seconds = log[-1][0] - log[0][0]
    used = sum(share for _, admitted, share in log if admitted) / seconds
    return used, sum(not admitted for _, admitted, _ in log) / len(log)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
