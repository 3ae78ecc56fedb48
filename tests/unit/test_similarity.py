import itertools
import statistics
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablatio.method.evidence import Reply
from ablatio.method.prompt.request import ToolCall
from ablatio.method.scoring.similarity import similarity_to, term_counts


def fake_embed(texts):
    assert all(text.strip() for text in texts)
    seeds = [zlib.crc32(text.encode()) for text in texts]
    vectors = np.array([np.random.default_rng(seed).normal(size=8) for seed in seeds])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("float32")


def distance(full, ablated, embed=None):
    def side(replies):
        replies = replies if isinstance(replies, list) else [replies]
        return {"T": [Reply("T", text=r) if isinstance(r, str) else r for r in replies]}

    return similarity_to(side(full), embed).distances(side(ablated))["T"]


def tool(name, arguments):
    return Reply("T", tool_calls=(ToolCall(name, arguments),))


either_measure = pytest.mark.parametrize("embed", [None, fake_embed])


@either_measure
@pytest.mark.parametrize("text", ["7", "", "?!", "三十天内可以退货", "One, two; three two one."])
def test_identical_outputs_are_at_exactly_zero(text, embed):
    assert distance(text, text, embed) == 0


@either_measure
@pytest.mark.parametrize("empty", ["", " \n"])
def test_an_empty_output_is_at_one_and_is_never_embedded(empty, embed):
    assert distance(empty, "Hello there", embed) == distance("7", empty, embed) == 1


def test_different_texts_without_tokens_are_at_one():
    assert distance("7", "8") == distance("👍", "👎") == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [("三十天内可以退货", "九十天内可以退货"), ("คืนสินค้าได้ภายในสามวัน", "คืนสินค้าได้ภายในเจ็ดวัน")],
)
def test_a_small_edit_in_a_script_without_spaces_is_a_small_change(before, after):
    assert 0.05 < distance(before, after) < 0.3


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("It's a snake_case, IT'S 42!", {"it's": 2, "snake": 1, "case": 1, "42": 1}),
        ("L’été à Paris", {"été": 1, "paris": 1}),
        ("e\u0301te\u0301 été", {"été": 2}),
        ("नमस्ते दुनिया", {"नमस्ते": 1, "दुनिया": 1}),
        ("1️⃣ ℹ️ ⚠️stop", {"stop": 1}),
        ("用API退货。好", {"api": 1, "退货": 1}),
    ],
)
def test_terms(text, terms):
    assert term_counts(text) == terms


@given(st.text(st.characters(max_codepoint=127)))
def test_the_fast_path_for_ascii_finds_the_same_terms(text):
    assert term_counts(text) == term_counts(text + " é")


@either_measure
def test_tool_calls_count(embed):
    refund = tool("refund", '{"order": 1, "to": "é"}')
    assert distance(refund, tool("refund", '{"to":"\\u00e9","order":1}'), embed) == 0
    for other in tool("refund", '{"order": 2, "to": "é"}'), tool("cancel", "{"), "":
        assert distance(refund, other, embed) > 0.1


replies = st.lists(st.text("ab c7", max_size=8), min_size=1, max_size=4)


@either_measure
@given(full=replies, ablated=replies)
def test_repeats_give_the_mean_over_pairs(full, ablated, embed):
    pairs = [distance(a, b, embed) for a, b in itertools.product(full, ablated)]
    assert all(0 <= pair <= 1 for pair in pairs)
    assert distance(full, ablated, embed) == pytest.approx(statistics.mean(pairs), abs=1e-9)


def test_each_text_is_embedded_once_in_a_few_batches():
    batches = []

    def embed(texts):
        batches.append(texts)
        return fake_embed(texts)

    full = {f"T{n}": [Reply("", text=f"full {n}")] for n in range(700)}
    ablated = {id: [*outputs, Reply("", text=f"new {id}")] for id, outputs in full.items()}
    distances = similarity_to(full, embed).distances(ablated)
    assert distances["T699"] == pytest.approx(distance("full 699", "new T699", fake_embed) / 2)
    assert len(distances) == 700
    assert sum(map(len, batches)) == 1400
    assert len(batches) <= 5
