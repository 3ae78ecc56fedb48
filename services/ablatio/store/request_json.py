"""Requests and their parts as JSON, worked out from the dataclasses' own fields.

The names of the classes and fields are stored, and go into reuse keys, so they must not change.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ablatio.method.prompt import request

TYPE = "$type"
PART, PARTS, JOINED = "$part", "$parts", "$joined"
"""Point to stored parts: one value, the items of a tuple, or tuples to be joined into one."""


def as_json(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [as_json(item) for item in value]
    return {TYPE: type(value).__name__} | fields_as_json(value)


def fields_as_json(value: Any, *leave_out: str) -> dict[str, Any]:
    return {name: as_json(item) for name, item in set_fields(value, *leave_out).items()}


def set_fields(value: Any, *leave_out: str) -> dict[str, Any]:
    """The fields of a dataclass that are not at their default."""
    kind: type = type(value)
    return {
        name: item
        for name, default in _defaults(kind)
        if name not in leave_out and (item := getattr(value, name)) != default
    }


@cache
def _defaults(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.default) for field in dataclasses.fields(kind)]


def from_json(data: Any, parts: Callable[[Sequence[int]], Sequence[Any]], **given: Any) -> Any:
    """`parts` gives the values of stored parts, and `given` any fields that `data` lacks."""
    if isinstance(data, list):
        return tuple(from_json(item, parts) for item in data)
    if not isinstance(data, dict):
        return data
    if PART in data:
        return parts([data[PART]])[0]
    if PARTS in data:
        return tuple(parts(data[PARTS]))
    if JOINED in data:
        return tuple(itertools.chain.from_iterable(parts(data[JOINED])))
    fields = {name: from_json(item, parts) for name, item in data.items() if name != TYPE}
    return getattr(request, data[TYPE])(**fields, **given)
