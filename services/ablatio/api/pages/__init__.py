"""The web app: the routes that people open in a browser."""

from fastapi import APIRouter, FastAPI
from markupsafe import escape

router = APIRouter(include_in_schema=False)


def install(app: FastAPI) -> None:
    app.include_router(router)


def report_html(analysis_id: str, version: int | None = None) -> str:
    from ablatio import analyses

    results = analyses.results(analysis_id, version).model_dump_json(indent=2)
    return f"<!doctype html><meta charset=utf-8><title>Ablatio</title><pre>{escape(results)}</pre>"
