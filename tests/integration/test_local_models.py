"""The two real models. The first run downloads them."""

import socket

import numpy as np
import pytest

from ablatio.embedded.models import chat, embeddings


def test_the_chat_model_takes_a_fact_from_its_prompt(monkeypatch):
    chat.ensure_model()
    question = [("user", "How long do I have to return a helmet?")]
    role, fact = "You work in a bicycle shop.", "Items may be returned within 45 days."
    brief = "Answer in one short sentence."

    informed = chat.complete(chat.MODEL, f"{role} {fact} {brief}", question, 60, 0)
    assert "45" in informed.text
    assert not informed.cut_off
    assert informed.model_version.startswith(chat.MODEL)
    assert "45" not in chat.complete(chat.MODEL, f"{role} {brief}", question, 20, 0).text
    assert chat.complete(chat.MODEL, f"{role} {fact} {brief}", question, 60, 0) == informed

    connections = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: connections.append(address) or [])
    chat.ensure_model()
    assert not connections


def test_embeddings_follow_meaning():
    cat, kitten, tax = embeddings.embed(["A cat naps.", "The kitten sleeps.", "Taxes are due."])
    assert cat @ kitten > 0.5 > cat @ tax


def test_any_text_gets_the_same_unit_vector_in_any_batch():
    texts = ["", " \n", "[SEP]", "\0\ud83d", "你好 🚲", "Hello.", "word " * 600]
    vectors = embeddings.embed(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert np.array_equal(vectors, np.concatenate([embeddings.embed([text]) for text in texts]))
    assert embeddings.embed([]).shape == (0, 384)


def test_the_end_of_a_long_text_counts():
    opening = "Thank you for writing to us today. " * 70
    cats, taxes, topic = embeddings.embed(
        [opening + "Cats purr and chase mice. " * 30, opening + "Taxes are due. " * 30, "cats"]
    )
    assert cats @ topic > taxes @ topic + 0.05
