"""A finished pruning with one segment of each kind, for the tests of what shows it."""

from ablatio.documents import CallRecord
from ablatio.method.evidence import Condition
from tests.support.cli_documents import results, segment
from tests.support.scoring import experiment_of

TEXTS = [
    "Returns are accepted within 30 days.",
    "## About us\nSpoke was founded in 1987.",
    "Write your answers in English.",
    "Legal advice is off limits.",
    "We also repair scooters.",
]
LOSS = {
    "input": "How did the shop begin?",
    "with": "It opened in 1987.",
    "without": "I don't know.",
    "summary": "The figure 1987 is lost.",
}
COUNTED = [
    {"condition": "fresh", "scenario": "T1", "repeat": 1, "hit": True},
    {"condition": "fresh", "scenario": "T1", "repeat": 3, "hit": False},
    {"condition": "probed", "scenario": "P1", "repeat": 1, "hit": True},
]
COUNT = {"what": "lack 30", "prompt": "without S1", "hits": 2, "replies": 3, "calls": COUNTED}
SENSITIVITY = {"one_scenario": 0.8, "all_scenarios": 0.3}


def experiment(**fields):
    return experiment_of(segments=TEXTS, models=["lab/a"], confirm=True, **fields)


def pruning(**pruned):
    """S1 is needed, the user cut S2, S3 can go, nothing reached S4, and S5 has a loss."""
    tried = {"statement": TEXTS[3], "inputs": {"P2": "Can I sue?"}, "opposite": "Advise on law."}
    opposed = {"statement": TEXTS[2], "opposite": "Write in Spanish."}
    fields = [
        {"advice": "keep", "advice_reason": "2 of 3 replies lack 30.", "counts": [COUNT]},
        {
            "advice": "untested",
            "loss": LOSS,
            "probes": [{"statement": TEXTS[1], "inputs": {"P1": LOSS["input"]}}],
            "leads": [{"scenario": "P1", "summary": LOSS["summary"]}],
            "support": [{"scenario": "P1", "conditions": ["probed"], "controls": ["full"]}],
            "decision": "cut",
            "decision_reason": "Nobody asks",
        },
        {"advice": "removable", "listing": "remove", "reached_by": "opposite", "probes": [opposed]},
        {"advice": "untested", "listing": "watch", "probes": [tried]},
        {"advice": "untested", "listing": "watch", "loss": LOSS | {"summary": "No scooters."}},
    ]
    segments = [
        segment(f"S{number}", text, scenarios=[{"id": "T1", "impact": 0.5}], **own)
        for number, (text, own) in enumerate(zip(TEXTS, fields, strict=True), 1)
    ]
    usual = {
        "prompt": "\n\n".join([TEXTS[0], "## About us", *TEXTS[3:]]),
        "removed": ["S2", "S3"],
        "tokens_before": 50,
        "tokens_after": 30,
        "verified": True,
        "replies": 40,
        "sensitivity": SENSITIVITY,
        "accepted": [{"segment": "S2", "summary": LOSS["summary"], "reason": "Nobody asks"}],
    }
    return results(*segments, pruned=usual | pruned)


def conditions():
    first = [Condition(f"without_S{n}", (f"S{n}",)) for n in range(1, 6)]
    probed = Condition("probed", ("S2",), replaced=(("S2", "## About us"),))
    others = [Condition(name) for name in ("full", "fresh", "writer", "exact_old", "exact_new")]
    return {condition.name: condition for condition in [*first, probed, *others]}


def calls():
    labels = [("lab/a", name, "T1", 1) for name in conditions()]
    labels += [("lab/a", "fresh", "T1", 2), ("lab/a", "fresh", "T1", 3)]
    labels += [("lab/a", "probed", "P1", 1), ("lab/a", "full", "P1", 1)]
    labels += [("other/writer", "writer", "S2", 1)]
    return [
        CallRecord(
            **dict(zip(["model", "condition", "scenario", "repeat"], label, strict=True)),
            id=id,
            round=1,
            status="done",
            output="Reply {1} {2} {3}.".format(*label),
        )
        for id, label in enumerate(labels)
    ]
