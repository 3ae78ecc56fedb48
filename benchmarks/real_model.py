"""Pruning on a real local model at temperature 0.7, with a real writer.

    python -m benchmarks.real_model [--runs 5] [--with-writer 1]

The user names the filler under `cut`. Each run is then judged on questions that it never saw, one
for each fact. Probes are most of the calls, so only the first runs have the writer, which is
SmolLM2-1.7B-Instruct. A run takes several minutes, and about twenty with the writer.
"""

import argparse
import re
import sys
import time
from functools import cache

from ablatio.embedded.models import chat
from ablatio.engine.planning import prepare
from ablatio.method.evidence import Reply
from ablatio.method.spec import Spec
from benchmarks.planted.runs import run

MODEL, WRITER = "SmolLM2-360M-Instruct", "SmolLM2-1.7B-Instruct"
TEMPERATURE, MAX_TOKENS, TRIES = 0.7, 150, 12
# Each fact has a new question, and what a right answer holds. The scenarios ask for only three.
FACTS = {
    "tickets": ("An adult ticket costs 14 dollars.", "What does it cost for one adult?", r"\b14\b"),
    "closing": ("The museum closes at 6 pm.", "How late can I stay?", r"\b6\b"),
    "phone": ("The museum's phone number is 555-0187.", "Which number do I ring?", "555-0187"),
    "parking": ("Parking costs 3 dollars an hour.", "How much is it to park?", r"\b3\b"),
    "cafe": ("The cafe is on the second floor.", "Where is the cafe?", "second|2nd"),
    "dogs": ("Dogs are not allowed inside.", "Can my dog come in?", r"\bno\b|\bnot\b|n't"),
    "tour": ("The guided tour lasts 45 minutes.", "How long does the tour take?", r"\b45\b"),
}
FILLER = {
    "founder": "The founder collected model ships as a boy.",
    "logo": "The logo was drawn by a student one summer.",
    "choir": "Some of the staff sing in a choir.",
    "paint": "The offices were repainted a pale green.",
}
ROLE = "You answer questions for the Harbour Museum. Answer in one short sentence."
ORDER = "founder tickets closing logo phone parking choir cafe dogs paint tour"
SCENARIOS = [
    "How much is an adult ticket?",
    "When does the museum close?",
    "What is the museum's phone number?",
    "Is a museum a good place for a rainy day?",
]


def spec(with_writer):
    texts = FILLER | {id: fact[0] for id, fact in FACTS.items()}
    segments = [{"id": id, "text": texts[id]} for id in ORDER.split()]
    return Spec(
        segments=[*segments, {"id": "role", "text": ROLE}],
        scenarios=SCENARIOS,
        models=[f"local/{MODEL}"],
        writer=f"local/{WRITER}" if with_writer else None,
        cut=list(FILLER),
        confirm=True,
        temperature=TEMPERATURE,
        max_tokens=MAX_TOKENS,
    )


def answer(call):
    request, params = call.request, call.request.target.params
    turns = [(message.role, message.text) for message in request.messages]
    model = request.model.partition("/")[2]
    reply = chat.complete(model, request.system.text, turns, params.max_tokens, params.temperature)
    missing = "cut_off" if reply.cut_off else None
    return Reply(call.scenario, call.repeat, reply.text, missing=missing)


@cache
def right_answers(prompt):
    """By fact, out of TRIES."""

    def is_right(question, pattern):
        reply = chat.complete(MODEL, prompt, [("user", question)], MAX_TOKENS, TEMPERATURE)
        return bool(re.search(pattern, reply.text, re.IGNORECASE))

    return {id: sum(is_right(*fact[1:]) for _ in range(TRIES)) for id, fact in FACTS.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--with-writer", type=int, default=1)
    options = parser.parse_args()
    runs = options.runs
    prompts = {"\n\n".join(segment.text for segment in spec(False).segments): "full"}
    verified, facts_cut = 0, set()
    for number in range(1, runs + 1):
        experiment = prepare(spec(number <= options.with_writer))
        started, done = time.monotonic(), run(experiment, answer)
        pruned = done.results.pruned
        print(f"Run {number}: {done.calls} calls, {time.monotonic() - started:.0f} s")
        for segment in done.results.models[0].segments:
            print(f"  {segment.id:8} {segment.advice:12} {segment.advice_reason}")
        print(f"  cut {pruned.removed}, verified {pruned.verified}, {pruned.sensitivity}")
        print(f"  {pruned.reason or ''}", flush=True)
        verified += pruned.verified and set(FILLER) <= set(pruned.removed)
        facts_cut |= set(pruned.removed) - set(FILLER)
        prompts.setdefault(pruned.prompt, f"without {', '.join(pruned.removed)}")
    print(f"The filler was cut and verified in {verified} of {runs} runs (target: 4 of 5).")
    print(f"Other segments that were cut: {', '.join(sorted(facts_cut)) or 'none'}")
    for prompt, name in prompts.items():
        right = right_answers(prompt)
        print(f"{sum(right.values())} of {TRIES * len(FACTS)} new questions right, {name}: {right}")
    return verified < 0.8 * runs or bool(facts_cut)


if __name__ == "__main__":
    sys.exit(main())
