"""Parses JSON."""

import json

from ablatio.errors import BadInput


def parse_json(text: str, name: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise BadInput(f"{name}, line {error.lineno}", f"is not JSON: {error.msg}.") from None
    except RecursionError:
        raise BadInput(name, "is nested too deeply.") from None
