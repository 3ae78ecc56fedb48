"""Turns pydantic's findings into messages that name the field and the fix."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from ablatio.errors import BadInput, Problem

MOST_PROBLEMS_SHOWN = 20
Model = TypeVar("Model", bound=BaseModel)


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or all of them."""
    names = list(known)
    if close := difflib.get_close_matches(word[:100].lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Known: {', '.join(names[:30])}." if names else "None is defined."


def refuse(field: str, message: str) -> PydanticCustomError:
    """An error for a model's validator to raise about one of that model's fields."""
    return PydanticCustomError("refused", "{message}", {"field": field, "message": message})


class Strict(BaseModel):
    """An immutable model that refuses unknown keys and offers the nearest known one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = cls.model_fields
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise refuse(str(key)[:100], f"unknown key. {nearest(str(key), known)}")
        return data


def parse(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise bad_input(error.errors()) from None


def bad_input(errors: Sequence[Mapping[str, Any]], within: str = "") -> BadInput:
    first, *others = (
        Problem(within + _path(error), _message(error)) for error in errors[:MOST_PROBLEMS_SHOWN]
    )
    return BadInput(first.field, first.message, *others)


def _path(error: Mapping[str, Any]) -> str:
    steps = list(error["loc"])
    if steps[:1] == ["rules"]:
        del steps[2:3]  # pydantic inserts the rule's type, which is no key of the document
    if error["type"] == "refused":
        steps.append(error["ctx"]["field"])
    elif error["type"].startswith("union_tag"):
        steps.append("type")
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps if step != "")
    return "".join(parts).lstrip(".")


def _message(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    match error["type"]:
        case "missing" | "union_tag_not_found":
            return "is required."
        case "union_tag_invalid":
            known = context["expected_tags"].replace("'", "").split(", ")
            return f"unknown type {context['tag'][:100]!r}. {nearest(context['tag'], known)}"
        case "string_type" if isinstance(error["input"], int | float):
            return "must be text. Put the value in quotes."
        case "model_type" | "model_attributes_type" | "dict_type":
            return "must be a mapping of keys to values."
        case "too_long":
            return f"has more than the limit of {context['max_length']:,} items."
        case "too_short":
            return f"needs at least {context['min_length']} item."
        case "string_too_long":
            return f"is longer than the limit of {context['max_length']:,} characters."
        case "string_too_short":
            return "must not be empty."
        case _:
            return str(error["msg"]).removeprefix("Value error, ")
