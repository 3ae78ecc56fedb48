"""For each stated limit a request body that is past it, and a word of the refusal that it earns."""

import json

from ablatio.method import limits
from tests.support.specs import spec_of

MODEL = "lab/never-called"


def body(**changes):
    spec = {key: value for key, value in (spec_of(MODEL) | changes).items() if value is not None}
    return json.dumps(spec).encode()


def prompt(text, **changes):
    return body(segments=None, prompt=text, **changes)


def numbered(template, count):
    return [template.format(number) for number in range(count)]


def bodies():
    """By name: the limit that the message must give, and the body."""
    turns = [{"role": "user", "content": "Hello."}] * (limits.MAX_MESSAGES + 1)
    sentences = " ".join(numbered("Rule {} holds.", limits.MAX_SENTENCES + 1))
    paragraphs = "\n\n".join(numbered("Paragraph {} has a rule of its own.", 10_000))
    return {
        "body": (limits.MAX_BODY_BYTES, prompt("x" * limits.MAX_BODY_BYTES)),
        "nesting": (limits.MAX_NESTING, b"[" * 200_000 + b"]" * 200_000),
        "JSON values": (limits.MAX_JSON_VALUES, b"[" + b"[]," * 3_000_000 + b"[]]"),
        "prompt": (limits.MAX_PROMPT_CHARS, prompt("word " * 1_900_000)),
        "segments' text": (limits.MAX_PROMPT_CHARS, body(segments=["word " * 2000] * 900)),
        "lines": (limits.MAX_PROMPT_LINES, prompt("a\n" * 240_000)),
        "sentences": (limits.MAX_SENTENCES, prompt(sentences, granularity="semantic")),
        "segments, given": (limits.MAX_SEGMENTS, body(segments=["Be brief."] * 200_000)),
        "segments, split": (limits.MAX_SEGMENTS, prompt(paragraphs)),
        "factors": (limits.MAX_FACTORS, body(segments=["Be brief."] * 1000, design="factorial")),
        "scenarios": (limits.MAX_SCENARIOS, body(scenarios=["Why?"] * 400_000)),
        "messages": (limits.MAX_MESSAGES, body(scenarios=[{"messages": turns}] * 100)),
        "models": (limits.MAX_MODELS, body(models=numbered("lab/m{}", 400_000))),
        "tools": (limits.MAX_TOOLS, body(tools=[{"name": n} for n in numbered("f{}", 100_000)])),
        "rules": (limits.MAX_RULES, body(rules=[{"type": "no_emoji"}] * 100_000)),
        "pattern": (
            limits.MAX_PATTERN_CHARS,
            body(rules=[{"type": "regex", "pattern": "(a|b)" * 1_000_000}]),
        ),
        "repeats": (limits.MAX_REPEATS, body(repeats=10**12)),
        "max_tokens": (limits.MAX_OUTPUT_TOKENS, body(max_tokens=10**12)),
        "calls": (
            limits.MAX_CALLS,
            body(segments=["Be brief."] * 1000, scenarios=["Why?"] * 10_000, repeats=200),
        ),
    }
