"""JSON in and out.

Bodies are parsed here and not by FastAPI, so that the token is checked first, the work stays off
the event loop, and a spec gets the same messages over HTTP as from a file.
"""

import json
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Response
from pydantic import BaseModel

from ablatio.files.documents import parse_json
from ablatio.files.text import decode
from ablatio.method.validation import parse

Model = TypeVar("Model", bound=BaseModel)


async def _read(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_read)]


def parse_body(model: type[Model], body: bytes) -> Model:
    return parse(model, parse_json(decode(body, "body"), "body") if body.strip() else {})


def takes(model: type[BaseModel], required: bool = True) -> dict[str, Any]:
    """The OpenAPI entry for a route's body."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {
        "requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}
    }


def reply(document: BaseModel, status: int = 200, **headers: str) -> Response:
    # The json module escapes lone surrogates, which a model can send and pydantic won't encode.
    text = json.dumps(document.model_dump(mode="json"))
    return Response(text, status, headers, "application/json")
