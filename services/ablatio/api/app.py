"""Puts the application together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema

from ablatio.api import monitoring, pages, problems, routes
from ablatio.api.body_limit import BodyLimit
from ablatio.documents import Rescoring, Resumption
from ablatio.files.specs import spec_file_schema
from ablatio.method.spec import Spec


def create_app() -> FastAPI:
    # Offline, since a script from a CDN on /docs could act with the web app's cookie.
    app = FastAPIOffline(
        title="Ablatio",
        summary="Find out which parts of a system prompt do the work.",
        version=version("ablatio"),
        redoc_url=None,
        separate_input_output_schemas=False,
    )
    problems.install(app)
    app.include_router(routes.router)
    app.include_router(monitoring.router)
    app.get("/spec.schema.json", summary="The JSON Schema of a spec file")(spec_file_schema)
    pages.install(app)
    app.add_middleware(BodyLimit)
    _add_schemas(app)
    return app


def _add_schemas(app: FastAPI) -> None:
    """Those that the routes refer to by hand. FastAPI keeps the document once it is built."""
    by_hand = (Spec, Resumption, Rescoring, problems.ProblemDocument)
    _, schemas = models_json_schema(
        [(model, "validation") for model in by_hand], ref_template="#/components/schemas/{model}"
    )
    app.openapi()["components"]["schemas"].update(schemas["$defs"])
