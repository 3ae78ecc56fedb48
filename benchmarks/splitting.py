"""How the time to split a prompt grows with its length, for ordinary and for hostile shapes.

Run `python -m benchmarks.splitting`. A ratio near 10 means linear time. Each time is the least CPU
time of a few runs. `semantic` gets a stand-in for the embedding model, whose time is not counted.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import get_args

from ablatio import garbage
from ablatio.errors import BadInput
from ablatio.method.prompt.segmentation import split
from ablatio.method.spec import Granularity

SHORT, LONG = 45_000, 450_000
RUNS = 3
SENTENCE = "Refunds are possible within thirty days of the delivery, if the item is unused. "
SECTION = (
    f"# Returns\n\n{SENTENCE * 6}\n\n- {SENTENCE * 2}\n- {SENTENCE * 2}\n\n```\nx\n\ny\n```\n\n"
)


def repeated(unit: str) -> Callable[[int], str]:
    return lambda size: unit * (size // len(unit))


SHAPES: dict[str, Callable[[int], str]] = {
    "markdown": repeated(SECTION),
    "markdown, CRLF": repeated(SECTION.replace("\n", "\r\n")),
    "XML blocks": repeated(f"<rule>\n{SENTENCE * 4}\n\n{SENTENCE * 4}\n</rule>\n"),
    "table": repeated("| item | price |\n|------|-------|\n"),
    "no blank line": repeated(f"{SENTENCE * 7}\n"),
    "one line": repeated(SENTENCE.replace(",", " and, where it applies, of the invoice,")),
    "Chinese": repeated("三十天内可以退货，" * 60 + "。\n\n"),
    "unclosed tags": repeated("<a>"),
    "nested tags": lambda size: (
        "<instructions>\n" * (size // 31) + "</instructions>\n" * (size // 31)
    ),
    "nested lists": repeated("- " * 300 + "x\n"),
    "nested quotes": repeated("> " * 300 + "x\n"),
    "unclosed fences": repeated("```python\nprint('one line of some length')\n"),
    "fragments": repeated("-----------------" + " " * 20 + "\n\n"),
}


def embed(texts: Sequence[str]) -> list[list[float]]:
    return [[1.0, 0.0]] * len(texts)


def seconds(prompt: str, granularity: Granularity) -> float:
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        with suppress(BadInput):  # A refusal for too many segments has to be quick as well.
            split(prompt, granularity, embed)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    garbage.collect_less_often()  # As the `ablatio` command does.
    granularities = get_args(Granularity)
    print(f"Time for {LONG:,} characters, and its ratio to that for {SHORT:,}")
    print(f"{'':16}", *(f"{granularity:>16}" for granularity in granularities))
    for name, shape in SHAPES.items():
        cells = []
        for granularity in granularities:
            short, long = (seconds(shape(size), granularity) for size in (SHORT, LONG))
            cells.append(f"{long * 1000:6.0f} ms {long / short:5.1f}×")
        print(f"{name:16}", *cells)


if __name__ == "__main__":
    main()
