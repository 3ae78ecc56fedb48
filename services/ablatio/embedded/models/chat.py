"""The provider `local`: a small real chat model on the CPU, in a child process."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from ablatio.embedded.models.chat_files import MODEL, chat_files
from ablatio.errors import BadInput, Unavailable
from ablatio.method.spec import Message
from ablatio.subprocesses import Subprocess

__all__ = ["MODEL", "LocalReply", "complete", "ensure_model"]

_turn = threading.Lock()
_child: Subprocess | None = None


@dataclass(frozen=True)
class LocalReply:
    text: str
    cut_off: bool
    input_tokens: int
    output_tokens: int
    model_version: str


def ensure_model() -> None:
    """Download and convert the model now, so that no call has to wait for it."""
    chat_files()


def complete(
    system: str, messages: Sequence[Message], max_tokens: int, temperature: float | None
) -> LocalReply:
    """Callers take turns. With no temperature, or 0, the same request gets the same reply."""
    global _child
    request = {
        "system": system,
        "messages": [[message.role, message.content] for message in messages],
        "max_tokens": max_tokens,
        "temperature": temperature or 0,
    }
    with _turn:
        if _child is None or not _child.alive:
            _child = Subprocess("ablatio.embedded.models.chat_process")
        answer = _child.ask(request)
    if "bad_input" in answer:
        raise BadInput(*answer["bad_input"])
    if "unavailable" in answer:
        raise Unavailable(answer["unavailable"])
    return LocalReply(**answer["reply"])
