"""Supplies a study's embeddings: from the local model at once, or from Voyage through the queue."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from ablatio.errors import Unavailable
from ablatio.method.evidence import Call, Condition, Embed
from ablatio.method.prompt.request import EmbeddingRequest
from ablatio.method.spec import Semantic
from ablatio.providers import embeddings
from ablatio.store import embedding_calls
from ablatio.store.request_parts import PartReader, RequestParts
from ablatio.store.vectors import Vectors


def embedder(analysis_id: str, semantic: Semantic) -> Embed | None:
    """For `voyage_api` it only reads, so `calls_needed` must have come back empty first."""
    if semantic == "tfidf_local":
        return None
    if semantic == "voyage_api":
        return Vectors(analysis_id, embeddings.MODEL).load
    from ablatio.embedded.models import embeddings as local  # Slow to import.

    vectors = Vectors(analysis_id, local.MODEL)

    def embed(texts: Sequence[str]) -> Any:
        if missing := vectors.missing(texts):
            vectors.save(missing, local.embed(missing))
        return vectors.load(texts)

    return embed


def calls_needed(analysis_id: str, texts: Iterable[str]) -> list[Call]:
    """The calls to Voyage for the texts that have no vector, nor a response that holds one."""
    vectors = Vectors(analysis_id, embeddings.MODEL)
    missing = _take_from_responses(analysis_id, vectors.missing(texts), vectors)
    if missing and (error := embedding_calls.error(analysis_id)):
        raise Unavailable(error)
    requests = embeddings.requests_for(missing)
    return [
        Call(request.model, Condition(""), str(index), 1, request, reusable=True)
        for index, request in enumerate(requests)
    ]


def _take_from_responses(analysis_id: str, texts: list[str], vectors: Vectors) -> list[str]:
    """Saves the vectors that the finished calls have brought, and gives the texts that are left.

    Responses are large, so only those that one text needs are in memory together.
    """
    responses = embedding_calls.done(analysis_id)
    if not (texts and responses):
        return texts
    reader = PartReader(analysis_id)
    requests = {
        part: cast(EmbeddingRequest, reader.request(RequestParts(part, None))) for part in responses
    }
    sent_in = {chunk: part for part, request in requests.items() for chunk in request.texts}
    by_requests: dict[frozenset[int], list[str]] = defaultdict(list)
    left = []
    for text in texts:
        chunks = [text] if text in sent_in else _chunks(text)
        if all(chunk in sent_in for chunk in chunks):
            by_requests[frozenset(sent_in[chunk] for chunk in chunks)].append(text)
        else:
            left.append(text)
    for parts, covered in by_requests.items():
        pairs = ((requests[p], embedding_calls.raw_response(responses[p])) for p in parts)
        vectors.save(covered, embeddings.vectors(covered, pairs))
    return left


def _chunks(text: str) -> list[str]:
    return [chunk for request in embeddings.requests_for([text]) for chunk in request.texts]
