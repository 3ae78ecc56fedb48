"""Makes a scenario of one record: a table's row, a line of a chat log, a promptfoo test."""

from typing import Any

from ablatio.errors import BadInput
from ablatio.files import columns
from ablatio.files.documents import parse_json
from ablatio.method.limits import MAX_COLUMNS, MAX_MESSAGES
from ablatio.method.spec import UNQUOTED_COLON

LeftOut = dict[str, None]
"""What the records held that a scenario has no place for, in the order met."""

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system"}


def scenario_fields(record: Any, left_out: LeftOut) -> dict[str, Any]:
    if not isinstance(record, dict):
        return _content(record, left_out)
    if len(record) > MAX_COLUMNS:
        raise BadInput("", f"has more than the limit of {MAX_COLUMNS:,} keys.")
    values = {columns.plain_name(key): value for key, value in record.items()}
    if len(values) < len(record):
        raise BadInput("", "has two keys that differ only in case or spacing. Drop one.")
    fields = _content(_take_content(values), left_out)
    for field, names in (("id", columns.ID), ("title", columns.TITLE)):
        name = next((name for name in names if name in values), field)
        if (value := values.pop(name, None)) not in (None, ""):
            fields[field] = _text(value)
    left_out.update({repr(name): None for name, value in values.items() if value not in (None, "")})
    return fields


def _take_content(values: dict[str, Any]) -> Any:
    if "vars" in values and not values.keys() & columns.CONTENT:
        return _only_variable(values.pop("vars"))
    names = columns.content_names(values)
    if not names:
        found = ", ".join(map(repr, list(values)[:10])) or "nothing"
        is_stray = len(values) == 1 and not values.keys() & columns.KNOWN
        advice = UNQUOTED_COLON if is_stray else "Call the user's message `input`."
        raise BadInput("", f"needs `input` or `messages`, and has {found}. {advice}")
    if names[0] in columns.CONTENT:
        names = [name for name in names if values[name] not in (None, "")] or names[:1]
    if len(names) > 1:
        listed = " or ".join(map(repr, names))
        raise BadInput("", f"the user's message could be {listed}. Call it, and only it, `input`.")
    value = values.pop(names[0])
    if names[0] in ("messages", "conversation") and isinstance(value, str) and value[:1] == "[":
        try:
            return parse_json(value, "")
        except BadInput as error:
            raise BadInput(names[0], error.problems[0].message) from None
    return value


def _only_variable(variables: Any) -> Any:
    if not isinstance(variables, dict) or len(variables) != 1:
        message = "must have exactly one variable, the user's message: no text is templated."
        raise BadInput("vars", message)
    [value] = variables.values()
    if isinstance(value, str) and value.startswith("file://"):
        raise BadInput("vars", "names a file, which is not read. Put the text itself here.")
    return value


def _content(value: Any, left_out: LeftOut) -> dict[str, Any]:
    if not isinstance(value, list):
        return {"input": "" if value is None else _text(value)}
    if len(value) > MAX_MESSAGES:
        raise BadInput("messages", f"has more than the limit of {MAX_MESSAGES:,} items.")
    messages = [_message(message, left_out) for message in value]
    # A log holds the prompt and the answer of its day. The analysis supplies both anew.
    while messages and messages[0].get("role") == "system":
        del messages[0]
        left_out["the system message"] = None
    if len(messages) > 1 and messages[-1].get("role") == "assistant":
        del messages[-1]
        left_out["the assistant's last answer"] = None
    return {"messages": messages}


def _message(message: Any, left_out: LeftOut) -> dict[str, Any]:
    if not isinstance(message, dict):
        raise BadInput("messages", "each message must have a `role` and a `content`.")
    fields = {key.strip().lower(): value for key, value in message.items()}
    role, content = fields.pop("role", None), fields.pop("content", None)
    if isinstance(role, str):
        role = _ROLES.get(role.strip().lower(), role.strip().lower())
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else part for part in content]
        if not all(isinstance(text, str) for text in texts):
            raise BadInput("messages", "may hold only text: no images, files or tool calls.")
        content = "\n".join(map(str, texts))
    left_out.update({f"a message's {key[:100]!r}": None for key, value in fields.items() if value})
    return {"role": role, "content": _text(content)}


def _text(value: Any) -> Any:
    """A whole number has one spelling, so nothing is lost. 1.10 has not, and is refused later."""
    return str(value) if type(value) is int else value
