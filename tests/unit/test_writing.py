"""The study that writes a first set of scenarios, and the files that they are saved in."""

import csv
import re
from pathlib import Path

import pytest

from ablatio.errors import BadInput
from ablatio.files.scenario_writer import scenario_file
from ablatio.files.scenarios import parse_scenarios
from ablatio.method.evidence import EvidenceInMemory, Reply
from ablatio.method.prompt.segmentation import split
from ablatio.method.results import Results
from ablatio.method.spec import Scenario, Spec
from ablatio.method.studies import new_experiment, study_of
from ablatio.method.studies.study import Budget
from ablatio.method.validation import parse

PROMPT = (
    "Bells are sold here.\n\nLamps are sold here too. Tyres fit.\n\n"
    "Locks cost more than before.\n\nMaps are free to take."
)
FIELDS = {"prompt": PROMPT, "models": ["a/b"], "write_scenarios": {}}


def on_subject(word):
    return f"1. Any {word} today?\n2. Which {word} suit me?\n3. Why buy {word}?"


def write(reply_to=on_subject, missing=None, **fields):
    """The results, and the first word of each statement that the writer was asked about."""
    spec = parse(Spec, FIELDS | fields)
    study = study_of(new_experiment(spec, lambda text: split(text, "paragraph", None)))
    evidence, asked, step = EvidenceInMemory(), [], list(study.first_calls())
    assert len(step) == study.allowance().first
    while not isinstance(step, Results):
        for call in step:
            asked.append(re.search(r'Line: "(\w+)', call.request.messages[-1].text)[1])
            evidence.add(call, Reply(call.scenario, text=reply_to(asked[-1]), missing=missing))
        step = study.step(evidence, Budget(study.allowance().most - len(asked)))
    return step, asked


def marks(results):
    return [(one.segment, one.input) for one in results.written.scenarios]


def test_each_segment_gets_one_scenario_from_one_call():
    results, asked = write()
    assert asked == ["Bells", "Lamps", "Locks", "Maps"]
    assert marks(results) == [(f"S{n}", f"Any {word} today?") for n, word in enumerate(asked, 1)]
    assert not results.warnings
    assert not results.written.without_scenario


def test_a_small_count_is_spread_over_the_prompt_and_the_rest_is_named():
    results, asked = write(write_scenarios={"count": 2})
    assert asked == ["Bells", "Locks"]
    assert results.written.without_scenario == ["S2", "S4"]


def test_a_large_count_takes_each_segment_in_turn_and_repeats_nothing():
    results, _ = write(write_scenarios={"count": 9})
    assert [segment for segment, _ in marks(results)].count("S4") == 2
    assert len({text for _, text in marks(results)}) == 9
    results, _ = write(lambda word: "1. What is on sale?", write_scenarios={"count": 9})
    assert marks(results) == [("S1", "What is on sale?")]
    assert "gave 1 of the 9" in results.warnings[0].message


def test_nonsense_about_one_statement_is_made_up_for_by_another():
    results, asked = write(lambda word: "OK" if word in ("Lamps", "Maps") else on_subject(word))
    assert asked[4:] == ["Tyres"]
    assert ("S2", "Any Tyres today?") in marks(results)
    assert results.written.without_scenario == ["S4"]


def test_a_reply_that_was_cut_off_is_not_used():
    results, _ = write(missing="cut_off")
    assert not marks(results)
    assert "5 ran too long" in results.warnings[0].message


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"scenarios": ["Hi"]}, "scenarios: can't be combined"),
        ({"write_scenarios": None}, "scenarios: is required"),
        ({"confirm": True}, "write_scenarios: can't be combined"),
        ({"writer": None}, "writer: must name a model"),
        ({"prompt": "# Shop\n\n## Bikes\n"}, "only headings"),
    ],
)
def test_a_spec_that_cannot_be_written_for_is_refused(fields, message):
    with pytest.raises(BadInput, match=message):
        write(**fields)


TEXTS = [
    "=SUM(A1) is what?",
    "-18 °C; ok?",
    '"Sale" means, what?',
    "no: yes # 10",
    "营业吗？",
    "@x hi",
]
SCENARIOS = [Scenario(id=f"T{n}", title=f"S{n}: {t}", input=t) for n, t in enumerate(TEXTS, 1)]


@pytest.mark.parametrize("ending", ["csv", "TSV", "yaml", "yml", "json", "jsonl", "ndjson", "txt"])
def test_every_format_reads_back(ending):
    name, told = f"out.{ending}", []
    read = parse_scenarios(scenario_file(SCENARIOS, Path(name)), name, told.append)
    untitled = [scenario.model_copy(update={"title": None}) for scenario in SCENARIOS]
    assert read == (untitled if ending == "txt" else SCENARIOS)
    assert not told


def test_no_cell_is_a_formula():
    rows = csv.reader(scenario_file(SCENARIOS, Path("out.csv")).decode().splitlines())
    assert not [cell for row in rows for cell in row if cell[0] in "=+-@"]
