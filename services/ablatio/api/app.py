"""Puts the application together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from ablatio.api import monitoring, pages, problems, routes
from ablatio.api.body_limit import BodyLimit
from ablatio.documents import Rescoring, Resumption
from ablatio.files.specs import spec_file_schema
from ablatio.method.spec import Spec


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the schemas that the routes refer to by hand."""
        if self.openapi_schema is None:
            by_hand = (Spec, Resumption, Rescoring, problems.ProblemDocument)
            _, schemas = models_json_schema(
                [(model, "validation") for model in by_hand],
                ref_template="#/components/schemas/{model}",
            )
            super().openapi()["components"]["schemas"].update(schemas["$defs"])
        return super().openapi()


def create_app() -> FastAPI:
    app = _Application(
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
    return app
