import pytest

from ablatio.method.spec import Message
from ablatio.providers import chat
from ablatio.providers.types import Dialect, ProviderError, Request


def request(model, system="Be brief.", user="Hello", **changes):
    fields = {"messages": [Message(role="user", content=user)], "tools": []}
    return Request(model, system, **fields | {"max_tokens": 100, "temperature": 0} | changes)


def ask(model, dialect=None, **changes):
    return chat.complete(request(model, **changes), dialect or Dialect())


def failure(model, dialect=None, **changes):
    with pytest.raises(ProviderError) as caught:
        ask(model, dialect, **changes)
    return caught.value
