"""What the provider's prompt cache saves, on a loopback server with Anthropic's caching rules."""

import sys
import tempfile
from pathlib import Path

from tests.support.service import Service
from tests.support.specs import spec_of
from tests.support.vendor import Answer, Vendor

SEGMENTS, SCENARIOS, PROMPT_TOKENS, REPLY_TOKENS = 40, 8, 4000, 200
LEAST_SAVING = 0.55


def main():
    length = 4 * PROMPT_TOKENS // SEGMENTS
    segments = [f"Rule {number}. ".ljust(length, "x") for number in range(SEGMENTS)]
    spec = spec_of("claude/m", 1, SCENARIOS) | {"segments": segments}
    with (
        tempfile.TemporaryDirectory() as folder,
        Vendor(default=Answer("why " * REPLY_TOKENS, delay=0.5)) as vendor,
        Service(Path(folder), vendor.toml("claude", "anthropic", priced=["m"])) as service,
    ):
        service.run(spec)
    prices = vendor.prices
    uncached = sum(
        call.tokens.input * prices["input"] + call.tokens.output * prices["output"]
        for call in vendor.calls
    )
    saving = 1 - vendor.bill * 1e6 / uncached
    print(
        f"{len(vendor.calls)} calls, {PROMPT_TOKENS:,} tokens in and {REPLY_TOKENS} out; simulated"
    )
    print(f"baseline: no caching  ${uncached / 1e6:.2f}")
    print(f"billed                ${vendor.bill:.2f}, {saving:.1%} less")
    if saving < LEAST_SAVING:
        sys.exit(f"The saving should be at least {LEAST_SAVING:.0%}.")


if __name__ == "__main__":
    main()
