import json
import socket
import subprocess
import sys

import numpy as np
import pytest

from ablatio.method.prompt.request import EmbeddingRequest
from ablatio.providers import embeddings, endpoints, live, prices
from ablatio.providers.types import Dialect, ErrorKind, ProviderError, Usage
from tests.providers.asking import failure as chat_failure
from tests.support.vendor import Failure, throttled


def embed(texts):
    requests = embeddings.requests_for(texts)
    responses = [(request, live.send(request, Dialect()).raw) for request in requests]
    return embeddings.vectors(texts, reversed(responses))


def body_with(*vectors):
    data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return Failure(200, body={"data": data, "usage": {"total_tokens": 2}})


def test_vectors_are_of_unit_length_and_in_order_even_for_blank_texts(vendor):
    vectors = embed(["red bike", "", "green tea", "red bike", " \n", "\ud83d"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[3] == pytest.approx(1)
    assert vectors[0] @ vectors[2] < 0.5
    assert [len(texts) for texts in vendor.embedded] == [4]
    assert len(embed([])) == 0


def test_many_and_long_texts_go_whole_within_the_limits(vendor):
    long = "".join(f"日本{n} " for n in range(40_000))
    assert len(embed([long, *map(str, range(1500))])) == 1501
    sent = "".join(text for batch in vendor.embedded for text in batch)
    assert sent == long + "".join(map(str, range(1500)))


def test_a_long_text_gets_the_mean_of_its_chunks(vendor):
    both, red, tea = embed(["red " * 5000 + "tea " * 5000, "red", "tea"])
    assert both == pytest.approx((red + tea) / np.linalg.norm(red + tea))


def test_the_response_has_the_body_and_the_tokens_and_its_cost_is_bounded(vendor):
    [request] = embeddings.requests_for(["red bike", "tea"])
    response = live.send(request, Dialect())
    assert (response.text, response.usage) == ("", Usage(input_tokens=3))
    assert len(json.loads(response.raw)["data"]) == 2
    cost = prices.cost(request.model, response.usage)
    assert 0 < cost < prices.worst_cost_of(request, batch=False)


def test_vectors_are_matched_by_their_index_and_may_be_plain_lists(vendor):
    data = [{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]
    vendor.embedding_failures = [Failure(200, body={"data": data})]
    assert embed(["bike", "tea"]) == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (throttled(), ErrorKind.THROTTLED),
        (Failure(529), ErrorKind.TRANSIENT),
        (Failure(401, "lab-secret-0123456789 is invalid."), ErrorKind.BAD_KEY),
        (Failure(200, body=b"<p>"), ErrorKind.TRANSIENT),
        (body_with([1, 0]), ErrorKind.TRANSIENT),
        *(
            (body_with([1, 0], unusable), ErrorKind.TRANSIENT)
            for unusable in ([0, 0], [1], [1, None], [1, float("inf")], [1, {}], None, "@", "AAA=")
        ),
    ],
)
def test_a_failure_is_classified_and_not_retried(vendor, failure, kind):
    vendor.embedding_failures = [failure]
    with pytest.raises(ProviderError) as caught:
        embed(["bike", "tea"])
    assert (caught.value.kind, len(vendor.requests)) == (kind, 1)
    assert caught.value.maybe_billed == (failure.status == 200)
    assert "secret" not in caught.value.message


def test_the_operator_may_name_the_provider(vendor, configure):
    configure(vendor.toml("embedder", "voyage", api_key_env="LAB_KEY"))
    vendor.key = "lab-secret-0123456789"
    assert embeddings.model() == "embedder/voyage-4"
    assert len(embed(["bike"])) == 1


def test_the_price_is_known_at_any_address_and_a_configured_one_wins(vendor, configure):
    million = Usage(input_tokens=1_000_000)
    for text, price in [
        ("", 0.06),
        (vendor.toml("embedder", "voyage"), 0.06),
        (vendor.toml("embedder", "voyage", priced=["voyage-4"]), vendor.prices["input"]),
    ]:
        configure(text)
        assert prices.cost(embeddings.model(), million) == pytest.approx(price)


def test_a_closed_port_bills_nothing_but_a_timeout_may(vendor, configure):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        configure(vendor.toml("embedder", "voyage", base_url=url, timeout_seconds=0.2))
        with pytest.raises(ProviderError) as closed:
            embed(["bike"])
        server.listen()
        with pytest.raises(ProviderError) as silent:
            embed(["bike"])
    assert (closed.value.kind, closed.value.maybe_billed) == (ErrorKind.UNREACHABLE, False)
    assert (silent.value.kind, silent.value.maybe_billed) == (ErrorKind.TRANSIENT, True)
    assert "timeout_seconds" in silent.value.message


def test_a_request_of_the_wrong_kind_is_refused_before_it_is_sent(vendor):
    assert [endpoints.can_chat(name) for name in ("voyage", "lab", "local")] == [False, True, True]
    assert "no chat models" in chat_failure("voyage/m").message
    with pytest.raises(ProviderError, match="lab makes no embeddings"):
        live.send(EmbeddingRequest("lab/m", ("bike",)), Dialect())
    assert vendor.requests == []


def test_the_sdk_is_imported_by_warming_up_and_only_for_a_provider_with_a_key(configure):
    script = """
import os, sys
from ablatio.providers import batches, embeddings, live
live.warm_up("voyage/")
print("voyageai" in sys.modules or "numpy" in sys.modules)
os.environ["VOYAGE_API_KEY"] = "a-key"
live.warm_up("voyage/")
print("voyageai" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["False", "True"]
