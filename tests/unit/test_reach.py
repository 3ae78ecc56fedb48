"""A slice of the benchmark `reach`: what no scenario touches is cut only on evidence."""

import pytest

from ablatio.method.prompt.outline import Outline
from ablatio.method.spec import Spec
from benchmarks.planted.model import NOISES
from benchmarks.reach import model
from benchmarks.reach.prompts import load_prompts
from benchmarks.reach.runs import KEPT, LOSS, MODEL, REMOVABLE, outcomes
from benchmarks.reach.writers import WRITERS

PROMPTS = load_prompts()


@pytest.mark.parametrize("prompt", PROMPTS, ids=lambda prompt: prompt.name)
def test_each_statement_is_found_and_has_the_effect_that_it_is_labelled_with(prompt):
    segments = Spec(segments=prompt.texts(), scenarios=["Hello."], models=[MODEL]).segments
    outline, full = Outline(segments, MODEL), "\n\n".join(prompt.texts())
    found = [statement.text for segment in segments for statement in outline.statements(segment.id)]
    assert found == [statement.text for statement in prompt.statements]

    for statement in prompt.statements:
        asked, without, inverted, reworded = (
            model.reply(prompt, "quiet", full.replace(statement.text, text), statement.question, "")
            for text in (statement.text, "", statement.opposite, statement.paraphrase)
        )
        assert asked == reworded != inverted, statement.text
        assert (asked == without) == (statement.kind == "unasked"), statement.text


@pytest.mark.parametrize(
    ("number", "noise"),
    [
        (0, "quiet"),
        (4, "chaotic"),
        (8, "noisy"),
    ],
)
def test_a_good_writer_shows_each_loss_and_frees_the_rules_followed_unasked(number, noise):
    found = outcomes(PROMPTS[number], "good", noise)

    assert {outcome.target for outcome in found} == {KEPT, LOSS, REMOVABLE}
    missed = [outcome.target for outcome in found if not outcome.met]
    # Noise can raise a false alarm, which keeps a line. It must never cut one.
    assert missed == [] or (noise == "noisy" and missed == [REMOVABLE])


@pytest.mark.parametrize(("number", "writer"), list(enumerate(WRITERS))[1:])
def test_a_bad_writer_gets_no_needed_segment_cut(number, writer):
    found = outcomes(PROMPTS[number % len(PROMPTS)], writer, NOISES[number % len(NOISES)])

    assert found
    assert [outcome for outcome in found if not outcome.met] == []
