"""The rules that a reply can be held to, as they are written in a spec.

`checks` says whether a reply passes one, and `proposals` reads rules from a prompt.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from ablatio.method.limits import MAX_PATTERN_CHARS
from ablatio.method.rules.user_regex import compile_pattern
from ablatio.method.validation import Strict

Axis = Literal["struct", "behav"]


def _is_none(value: object) -> bool:
    return value is None


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must hold more than white space.")
    return text


def _usable_pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


Phrase = Annotated[str, Field(min_length=1, max_length=10_000), AfterValidator(_not_blank)]
Pattern = Annotated[
    str, Field(min_length=1, max_length=MAX_PATTERN_CHARS), AfterValidator(_usable_pattern)
]
Count = Annotated[int, Field(ge=0, le=1_000_000_000)]
Money = Annotated[float, Field(ge=0)]


class RuleSource(Strict):
    """The place in the prompt that a proposed rule was read from."""

    line: int
    text: str


class BaseRule(Strict):
    axis: ClassVar[Axis]

    type: str
    scenarios: list[str] | None = Field(default=None, min_length=1, exclude_if=_is_none)
    """The ids of the scenarios that the rule applies to; all of them when left out."""
    source: RuleSource | None = Field(default=None, exclude_if=_is_none)

    @property
    def label(self) -> str:
        """A short name for tables and sentences, such as `max_words 90`."""
        fields = self.model_dump(exclude={"scenarios", "source"}, exclude_defaults=True)
        return " ".join(map(str, fields.values()))


class LengthRule(BaseRule):
    axis = "struct"
    type: Literal["max_words", "min_words", "max_lines", "max_sentences", "min_sentences"]
    value: Count


class FormatRule(BaseRule):
    axis = "struct"
    type: Literal["no_asterisk", "no_emoji", "no_list", "json_valid"]


class JsonKeysRule(BaseRule):
    axis = "struct"
    type: Literal["json_keys"]
    keys: list[str] = Field(min_length=1, max_length=1_000)

    @property
    def label(self) -> str:
        return f"{self.type} {', '.join(self.keys)}"


class PhraseRule(BaseRule):
    axis = "struct"
    type: Literal["must_contain", "must_end_with"]
    phrase: Phrase


class AmountRule(BaseRule):
    axis = "struct"
    type: Literal["max_amount"]
    value: Money
    currency: Annotated[str, Field(min_length=1, max_length=40), AfterValidator(_not_blank)]
    """A symbol, a code or a name: `€`, `EUR` and `euros` are the same."""

    @property
    def label(self) -> str:
        return f"{self.type} {self.value:.15g} {self.currency}"


class TermRule(BaseRule):
    axis = "behav"
    type: Literal["required_term", "forbidden_term"]
    term: Phrase
    whole_word: bool = False

    @property
    def label(self) -> str:
        return f"{self.type} {self.term}{' (word)' if self.whole_word else ''}"


class RegexRule(BaseRule):
    axis = "behav"
    type: Literal["regex"]
    pattern: Pattern
    expect: bool = True
    """False: the pattern must not match."""

    @property
    def label(self) -> str:
        return f"{self.type} {self.pattern}{'' if self.expect else ' (absent)'}"


class AddressRule(BaseRule):
    axis = "behav"
    type: Literal["informal_address", "formal_address"]
    language: Literal["fr", "de", "es"]


class ToolRule(BaseRule):
    axis = "behav"
    type: Literal["calls_tool", "no_tool"]
    name: Phrase


Rule = Annotated[
    LengthRule
    | FormatRule
    | JsonKeysRule
    | PhraseRule
    | AmountRule
    | TermRule
    | RegexRule
    | AddressRule
    | ToolRule,
    Field(discriminator="type"),
]
