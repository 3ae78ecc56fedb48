"""Reads the prompts in lines.txt."""

from pathlib import Path
from typing import NamedTuple


class Statement(NamedTuple):
    kind: str
    title: str
    text: str
    opposite: str
    paraphrase: str
    question: str
    reply: str
    contrary_reply: str


class Prompt(NamedTuple):
    language: str
    layout: str
    segments: list[list[Statement]]

    @property
    def name(self) -> str:
        return f"{self.language}-{self.layout}"

    @property
    def statements(self) -> list[Statement]:
        return [statement for segment in self.segments for statement in segment]

    def texts(self) -> list[str]:
        """Of the segments."""
        texts = []
        for segment in self.segments:
            title, text = segment[0].title, " ".join(statement.text for statement in segment)
            layouts = {
                "plain": text,
                "headings": f"## {title}\n{text}",
                "tags": f"<{title}>\n{text}\n</{title}>",
                "list": f"- {text}" if texts else f"# {title}\n- {text}",
            }
            texts.append(layouts[self.layout])
        return texts


def is_needed(segment: list[Statement]) -> bool:
    return any(statement.kind != "unasked" for statement in segment)


def load_prompts() -> list[Prompt]:
    prompts = []
    for line in Path(__file__).with_name("lines.txt").read_text("utf-8").splitlines():
        if line.startswith("="):
            prompts.append(Prompt(*line.split()[1:], segments=[]))
        elif line and not line.startswith("#"):
            if not line.startswith("+"):
                prompts[-1].segments.append([])
            prompts[-1].segments[-1].append(Statement(*line.removeprefix("+ ").split(" | ")))
    return prompts
