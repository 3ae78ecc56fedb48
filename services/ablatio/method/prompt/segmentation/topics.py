"""Finds where the topic changes in running text."""

from collections.abc import Container, Iterator
from itertools import pairwise

from ablatio.errors import BadInput
from ablatio.method.evidence import Embed
from ablatio.method.limits import MAX_SENTENCES
from ablatio.method.prompt.segmentation.blocks import sentence_spans
from ablatio.method.prompt.segmentation.lines import Kind, Line

# Neighbours part when they are less alike than is usual in this prompt. The bounds keep a prompt
# on one topic together, and part one in which no two sentences have anything to do with each other.
ALWAYS_APART_BELOW = 0.25
ALWAYS_TOGETHER_FROM = 0.5
LONGEST_GROUP_CHARS = 600


def at_sentences(prompt: str, first_lines: list[Line]) -> Iterator[int]:
    """The start of each sentence of running text, and of each list item, table and fence."""
    ends = [line.start for line in first_lines[1:]] + [len(prompt)]
    for line, end in zip(first_lines, ends, strict=True):
        yield line.start
        if line.kind is Kind.TEXT:
            yield from (start for start, _ in sentence_spans(prompt, line.start, end))


def at_new_topics(prompt: str, starts: list[int], firm: Container[int], embed: Embed) -> list[int]:
    """Those of the starts that are firm or begin a new topic."""
    import numpy as np  # slow to import, and no other granularity needs it

    if len(starts) > MAX_SENTENCES:
        message = (
            f"`semantic` takes up to {MAX_SENTENCES:,} sentences, and the prompt has "
            f"{len(starts):,}. Use `paragraph` or `section`, or give `segments`."
        )
        raise BadInput("granularity", message)
    if all(start in firm for start in starts[1:]):
        return starts
    spans = list(pairwise([*starts, len(prompt)]))
    vectors = np.asarray(embed([prompt[start:end].strip() for start, end in spans]), dtype=float)
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    likeness = (vectors[:-1] * vectors[1:]).sum(axis=1)
    threshold = np.clip(likeness.mean(), ALWAYS_APART_BELOW, ALWAYS_TOGETHER_FROM)
    kept = starts[:1]
    for (start, end), alike in zip(spans[1:], likeness, strict=True):
        if start in firm or alike < threshold or end - kept[-1] > LONGEST_GROUP_CHARS:
            kept.append(start)
    return kept
