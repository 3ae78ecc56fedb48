"""Small documents for the tests of the client and of the terminal's views."""

from ablatio.documents import Status
from ablatio.method.results import Results

ID = "0b9f6c1e-5a55-4c3b-9d53-7f0a4f6f2a11"


def status(state="done", calls=None, **fields):
    counts = {"total": 78, "done": 78, "failed": 0, "cached": 0, "cut_off": 0, "missing": 0}
    tokens = ["input", "cached_input", "cache_write", "output", "reasoning"]
    document = {
        "id": ID,
        "name": "support-bot",
        "owner": "local",
        "status": state,
        "reason": None,
        "design": "leave_one_out",
        "models": ["lab/a"],
        "round": 0,
        "calls": counts | (calls or {}),
        "usage": {f"{kind}_tokens": 0 for kind in tokens} | {"cost_usd": None},
        "budget_usd": None,
        "max_calls": None,
        "results_version": None,
        "created_at": "2026-01-02T03:04:05Z",
        "updated_at": "2026-01-02T03:04:05Z",
    }
    return Status.model_validate(document | fields)


def segment(id="S1", text="Returns are accepted within 30 days.", **fields):
    scored = {"impact": 0.5, "variance": 0.1, "verdict": "high", "listing": "keep"}
    return {"id": id, "text": text, "tokens": 9} | scored | fields


def results(*segments, **fields):
    document = {
        "id": ID,
        "measures_version": 1,
        "design": "leave_one_out",
        "semantic": "tfidf_local",
        "rules": [],
        "models": [{"model": "lab/a", "segments": list(segments)}],
    }
    return Results.model_validate(document | fields)
