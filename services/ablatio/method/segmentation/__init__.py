"""Proposes a split of a system prompt into segments."""

import re

from ablatio.method.spec import Granularity, Segment


def split(prompt: str, granularity: Granularity, embed: object = None) -> list[Segment]:
    text = prompt.strip()
    parts = [*re.split(r"(\n\s*\n)", text), prompt[len(prompt.rstrip()) :]]
    lead = prompt[: len(prompt) - len(prompt.lstrip())]
    return [
        Segment(id=f"S{n}", text=body, after=after, before=lead if n == 1 else "")
        for n, (body, after) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1)
    ]
