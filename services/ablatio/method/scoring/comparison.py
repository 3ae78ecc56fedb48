"""Each segment's outcome on every model, side by side."""

from collections.abc import Sequence

from ablatio.method.results import Comparison, ModelResult


def compare(models: Sequence[ModelResult]) -> list[Comparison]:
    if len(models) < 2:
        return []
    names = [model.model for model in models]
    rows = []
    for across in zip(*(model.segments for model in models), strict=True):
        verdicts = [segment.verdict for segment in across]
        advice = [segment.advice for segment in across]
        # A model that gave too little to judge by contradicts no other.
        disagree = len(set(verdicts) - {None}) > 1 or len(set(advice) - {None, "inconclusive"}) > 1
        rows.append(
            Comparison(
                segment=across[0].id,
                verdicts=dict(zip(names, verdicts, strict=True)),
                advice=dict(zip(names, advice, strict=True)),
                disagree=disagree,
            )
        )
    return rows
