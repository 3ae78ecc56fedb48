"""Superseded by `live`."""

from ablatio.providers import live
from ablatio.providers.types import Dialect, Request, Response, as_value

warm_up = live.warm_up


def complete(request: Request, dialect: Dialect) -> Response:
    return live.send(as_value(request), dialect, request.cache_prompt)
