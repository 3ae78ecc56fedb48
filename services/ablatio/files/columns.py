"""The names that people and other tools give to the parts of a scenario."""

import re
from collections.abc import Container

ID = ("id", "scenario_id", "case_id", "test_id")
TITLE = ("title", "scenario_title", "name", "description")
CONTENT = ("input", "messages")
OTHER_CONTENT = (
    *("user_input", "user_message", "user_prompt", "message", "question", "query", "prompt"),
    *("utterance", "text", "content", "conversation"),
)
VAGUE_CONTENT = ("scenario", "user")
"""These are titles and people's names as often as they are messages."""
KNOWN = frozenset((*ID, *TITLE, *CONTENT, *OTHER_CONTENT, *VAGUE_CONTENT))


def plain_name(name: str) -> str:
    """` User Message ` and `userMessage` are both `user_message`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).lower()
    return re.sub(r"[\s_\-\ufeff\u200b]+", "_", words).strip("_:*")


def content_names(names: Container[str]) -> list[str]:
    """The likeliest of these names to hold what the user says. More than one is a tie."""
    for group in (CONTENT, OTHER_CONTENT, VAGUE_CONTENT):
        if found := [name for name in group if name in names]:
            return found
    return []
