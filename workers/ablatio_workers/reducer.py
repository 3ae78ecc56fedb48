"""The reducer's process: stored outputs in; the results or a further round of calls out.

It may run twice for one analysis. The ticket lets only one of the two commit.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import structlog

from ablatio import logs, subprocesses
from ablatio.documents import Status
from ablatio.engine.rounds import add_round
from ablatio.errors import AblatioError, NotFound
from ablatio.method.evidence import Embed
from ablatio.method.experiment import Experiment
from ablatio.method.results import Caution, Results
from ablatio.method.studies import study_of
from ablatio.method.studies.study import Budget
from ablatio.providers.types import Dialect
from ablatio.store import lifecycle, outputs, statuses, vectors
from ablatio.store.database import DATABASE_DOWN, engine
from ablatio_workers.stopping import stop

log = structlog.get_logger("ablatio_workers.reducer")  # The module's own name is __main__.


def answer(question: Any) -> None:
    analysis_id, ticket, rescoring = question
    try:
        with suppress(NotFound):
            _reduce(analysis_id, ticket, rescoring)
    except DATABASE_DOWN as error:
        log.warning("reduction interrupted", analysis_id=analysis_id, error=str(error))
    except AblatioError as error:
        reason = f"The outputs are stored but can't be scored: {error} Resume, or rescore."
        stop(analysis_id, "paused", reason, ticket)
    except Exception as error:
        log.exception("reduction failed", analysis_id=analysis_id)
        reason = f"The outputs are stored, but scoring met an unexpected {type(error).__name__}."
        stop(analysis_id, "failed", reason, ticket)


def _reduce(analysis_id: str, ticket: int, rescoring: bool) -> None:
    status = statuses.status(analysis_id)
    if status.calls.failed and not status.calls.done:
        reason = f"Every call failed. {outputs.last_error(analysis_id)}"
        return stop(analysis_id, "failed", reason, ticket)
    experiment = statuses.experiment(analysis_id)
    step = study_of(experiment).step(
        outputs.StoredEvidence(analysis_id),
        Budget(0 if rescoring else _calls_left(experiment, status)),
        _embedder(experiment, analysis_id),
    )
    if isinstance(step, Results):
        step.warnings += _concessions(experiment, analysis_id)
    with engine().begin() as connection:
        analysis = lifecycle.lock(connection, analysis_id)
        if analysis.ticket != ticket:
            return None
        if isinstance(step, Results):
            lifecycle.finish(connection, analysis, step)
            log.info("done", analysis_id=analysis_id)
        else:
            add_round(connection, analysis_id, experiment, analysis.round + 1, step)
            lifecycle.move(connection, analysis_id, "running", round=analysis.round + 1)
            log.info("next round", analysis_id=analysis_id, calls=len(step))


def _calls_left(experiment: Experiment, status: Status) -> int:
    # Resuming may have raised max_calls.
    spec = experiment.spec.model_copy(update={"max_calls": status.max_calls})
    most = study_of(experiment.model_copy(update={"spec": spec})).allowance().most
    return max(0, most - status.calls.total)


def _embedder(experiment: Experiment, analysis_id: str) -> Embed | None:
    match experiment.spec.semantic:
        case "tfidf_local":
            return None
        case "local_embedding":
            from ablatio.embedded.models import embeddings

            return vectors.remembering(embeddings.embed, embeddings.MODEL, analysis_id)
        case "voyage_api":
            from ablatio.providers import voyage

            return vectors.remembering(voyage.embed, voyage.MODEL, analysis_id)


def _concessions(experiment: Experiment, analysis_id: str) -> Iterator[Caution]:
    """Where a model was not asked as the spec says."""
    if experiment.spec.temperature is not None:
        for model in outputs.models_without_temperature(analysis_id):
            yield Caution(
                code="temperature_dropped",
                message=f"{model} refused the temperature, so it ran at its own default. "
                "Its outputs vary more from call to call, and that noise counts as impact.",
            )
    for model, dialect in outputs.dialects(analysis_id).items():
        if Dialect(**dialect).tools_without_reasoning:
            message = f"{model} takes tools only with reasoning switched off, so it ran without."
            yield Caution(code="reasoning_off", message=message)


if __name__ == "__main__":
    logs.configure()
    subprocesses.serve(answer)
