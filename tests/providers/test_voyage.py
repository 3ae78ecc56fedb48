import numpy as np
import pytest

from ablatio import config
from ablatio.providers import voyage
from ablatio.providers.types import ErrorKind, ProviderError
from tests.support.vendor import Failure, throttled


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch, vendor):
    monkeypatch.setenv("ABLATIO_RETRY_SECONDS", "0.001")
    config.settings.cache_clear()


def test_vectors_are_of_unit_length_and_in_order_even_for_blank_texts(vendor):
    vectors = voyage.embed(["red bike", "", "green tea", "red bike", " \n", "\ud83d"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[3] == pytest.approx(1)
    assert vectors[0] @ vectors[2] < 0.5
    assert len(vendor.embedded[0]) == 4
    assert len(voyage.embed([])) == 0


def test_many_and_long_texts_go_whole_within_the_limits(vendor):
    long = "".join(f"日本{n} " for n in range(40_000))
    assert len(voyage.embed([long, *map(str, range(1500))])) == 1501
    sent = "".join(text for batch in vendor.embedded for text in batch)
    assert sent == long + "".join(map(str, range(1500)))


def test_throttling_and_overload_are_waited_out(vendor):
    vendor.embedding_failures = [
        throttled(0),
        Failure(529),
        Failure(503),
        Failure(200, body=b"<p>"),
    ]
    assert len(voyage.embed(["bike"])) == 1


@pytest.mark.parametrize(
    ("failure", "trouble", "requests"),
    [
        (throttled(), ErrorKind.THROTTLED, voyage.ATTEMPTS),
        (Failure(200, body={"data": [], "usage": {"total_tokens": 0}}), ErrorKind.TRANSIENT, 5),
        (Failure(401, "lab-secret-0123456789 is invalid."), ErrorKind.BAD_KEY, 1),
    ],
)
def test_lasting_trouble_is_raised(vendor, failure, trouble, requests):
    vendor.embedding_failures = [failure] * 9
    with pytest.raises(ProviderError) as caught:
        voyage.embed(["bike"])
    assert (caught.value.kind, len(vendor.requests)) == (trouble, requests)
    assert "secret" not in caught.value.message


def test_the_operator_may_name_the_provider(vendor, configure):
    configure(vendor.toml("embedder", "voyage", api_key_env="LAB_KEY"))
    vendor.key = "lab-secret-0123456789"
    assert len(voyage.embed(["bike"])) == 1
