"""How large the report of 200 segments × 50 scenarios is, and how soon it can be used.

    python -m benchmarks.report_page

Runs the analysis on the real stack against a simulated model, then loads its page in Chromium
with an empty cache. "Usable" is the time until the page has loaded, been drawn and run its scripts.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.browser import chromium, sign_in
from tests.support.service import Service
from tests.support.vendor import Vendor

SEGMENTS, SCENARIOS, LOADS = 200, 50, 5
MOST_BYTES, MOST_SECONDS = 1_000_000, 2
WORDS = "the a your order bike frame wheel shop staff can will help with return repair soon".split()  # noqa: SIM905
DRAWN = """() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done({
    seconds: performance.now() / 1000,
    bytes: performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
}))))"""


def prose(seed, length):
    return " ".join(random.Random(seed).choices(WORDS, k=length)).capitalize() + "."


def reply(call):
    """Reworded by any edit; each scenario's figure depends on one segment."""
    number = int(call.user.split()[1])
    days = 30 if f"Topic {number * 4}:" in call.system else 90
    return f"{prose(number, 60)} You have {days} days. {prose(call.system + call.user, 20)}"


def first_load(browser, service, address):
    with browser.new_context() as context:
        page = context.new_page()
        sign_in(page, service)
        context.new_cdp_session(page).send("Network.clearBrowserCache")
        page.goto(address)
        figures = page.evaluate(DRAWN)
        start = time.perf_counter()
        page.locator("[data-panel] summary").last.click()
        page.wait_for_selector(".pair")
        return figures | {"drill_down": time.perf_counter() - start}


def main():
    spec = {
        "segments": [f"Topic {n}: {prose(n, 40)}" for n in range(SEGMENTS)],
        "scenarios": [f"Question {n} {prose(n, 12)}" for n in range(SCENARIOS)],
        "rules": [{"type": "max_words", "value": 90}, {"type": "required_term", "term": "30"}],
        "models": ["lab/shop"],
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Vendor({"shop": reply}) as vendor,
        Service(Path(folder), vendor.toml("lab"), workers=1) as service,
    ):
        id = service.wait(service.submit(spec), seconds=1800)["id"]
        file = Path(folder) / "report.html"
        file.write_bytes(service.http.get(f"/v1/analyses/{id}/report.html").content)
        with chromium() as browser:
            addresses = {"web app": f"{service.url}/analyses/{id}", "offline file": file.as_uri()}
            medians = {}
            for name, address in addresses.items():
                loads = [first_load(browser, service, address) for _ in range(LOADS)]
                medians[name] = {k: statistics.median(one[k] for one in loads) for k in loads[0]}
        medians["offline file"]["bytes"] = file.stat().st_size
    print(f"{SEGMENTS} segments × {SCENARIOS} scenarios, median of {LOADS} loads")
    for name, figures in medians.items():
        print(
            f"{name:13}{figures['bytes'] / 1000:8,.0f} kB, usable in {figures['seconds']:.2f} s, "
            f"a drill-down in {figures['drill_down']:.2f} s"
        )
    if medians["web app"]["bytes"] > MOST_BYTES or medians["web app"]["seconds"] > MOST_SECONDS:
        sys.exit(f"The page should load under {MOST_BYTES:,} bytes and within {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
