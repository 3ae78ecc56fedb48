"""Simulated writers: one good, one that fails, and several that write rubbish.

A bad opposite is only tried where the probes showed no loss, so most come with probes that miss.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.reach.model import POTENT, WORDINGS
from benchmarks.reach.prompts import Prompt, Statement

CHATTY = "Sure! I'd be happy to help with that. What would you like to know? Just let me know."


class Task(NamedTuple):
    prompt: Prompt
    statement: Statement
    request: str
    """The last message that the writer was sent."""


class Writer(NamedTuple):
    """Each gives the text of a reply, or None for a call that fails."""

    probes: Callable[[Task], str | None]
    opposite: Callable[[Task], str | None]


def good_probes(task: Task) -> str:
    """As with a real writer, one of the three misses."""
    wording, question = WORDINGS[task.prompt.language], task.statement.question
    return _numbered([question, f"{wording.asking_again} {question}", wording.off_subject[0]])


def off_subject_probes(task: Task) -> str:
    return _numbered(WORDINGS[task.prompt.language].off_subject)


def random_words(task: Task) -> str:
    words = [word for statement in task.prompt.statements for word in statement.reply.split()]
    return " ".join(random.Random(task.request).sample(words, 7))


def random_probes(task: Task) -> str:
    return _numbered([random_words(task._replace(request=f"{n}{task.request}")) for n in range(3)])


def _always(text: str | None) -> Callable[[Task], str | None]:
    return lambda task: text


def _numbered(texts: list[str]) -> str:
    return "\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))


WRITERS: dict[str, Writer | None] = {
    "good": Writer(good_probes, lambda task: task.statement.opposite),
    "none": None,
    "failing": Writer(_always(None), _always(None)),
    "blank": Writer(_always(""), _always(" \n")),
    "chatty": Writer(_always(CHATTY), _always(CHATTY)),
    "echo": Writer(lambda task: task.request, lambda task: task.request),
    "random-words": Writer(random_probes, random_words),
    "copies": Writer(off_subject_probes, lambda task: task.statement.text),
    "paraphrases": Writer(off_subject_probes, lambda task: task.statement.paraphrase),
    "off-subject": Writer(off_subject_probes, lambda task: task.statement.opposite),
    "potent": Writer(off_subject_probes, _always(POTENT)),
}
