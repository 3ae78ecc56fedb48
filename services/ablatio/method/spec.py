"""The spec: the one document that describes an analysis."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ablatio.method import limits
from ablatio.method.rules import Rule
from ablatio.method.validation import Strict, nearest, refuse

Granularity = Literal["paragraph", "section", "line", "semantic"]
Design = Literal["leave_one_out", "factorial"]
Semantic = Literal["tfidf_local", "local_embedding", "voyage_api"]
Depth = Literal["quick", "standard", "thorough"]
Untested = Literal["keep", "cut"]

BLANK_LINE = "\n\n"
UNQUOTED_COLON = "If this is text with `: ` in it, put the whole text in quotes."
FILE_KEYS = {"prompt_file": "prompt", "scenarios_file": "scenarios"}
"""The keys that only a spec file may have, and the keys that they stand for."""


def added(default: Any, **options: Any) -> Any:
    """A field that release 1.0.0 lacks. Its client refuses unknown keys in a spec, so the field
    is written out only where it differs from its default."""
    return Field(default, exclude_if=lambda value: value == default, **options)


def _one_line(text: str) -> str:
    if any(character < " " or "\x7f" <= character <= "\x9f" for character in text):
        raise ValueError("must be one line, with no control characters.")
    return text


def _provider_and_model(name: str) -> str:
    provider, _, model = name.partition("/")
    if not provider or not model or name != name.strip():
        raise ValueError("must be PROVIDER/MODEL, such as anthropic/claude-haiku-4-5.")
    return name


def _writer(name: str) -> str:
    return name if name == "first" else _provider_and_model(name)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty.")
    return text


def _white_space(text: str) -> str:
    if text.strip():
        raise ValueError("may hold only white space.")
    return text


def _segment_text(value: Any) -> Any:
    texts = list(value.values()) if isinstance(value, dict) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("must be text, or a mapping from model to text.")
    if not any(text.strip() for text in texts):
        raise ValueError("must not be empty.")
    return value


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_one_line)]
ModelName = Annotated[Name, AfterValidator(_provider_and_model)]
WhiteSpace = Annotated[str, Field(max_length=limits.MAX_PROMPT_CHARS), AfterValidator(_white_space)]
PromptText = Annotated[str, Field(min_length=1, max_length=limits.MAX_PROMPT_CHARS)]
SomeText = Annotated[PromptText, AfterValidator(_not_blank)]
Rules = Annotated[list[Rule], Field(max_length=limits.MAX_RULES)]
CallCount = Annotated[int, Field(ge=1, le=1_000_000_000)]


class Segment(Strict):
    id: Name = ""
    """S1, S2, … by position when left out."""
    text: Annotated[str | dict[str, str], BeforeValidator(_segment_text)]
    """The text, or a text for each model."""
    pinned: bool = False
    """A pinned segment is in every condition and gets no verdict."""
    before: WhiteSpace = ""
    """White space ahead of the text."""
    after: WhiteSpace | None = None
    """White space behind the text. Left out: a blank line, or nothing after the last segment."""
    lines: tuple[int, int] | None = None
    """The first and last line in the prompt that the segment was split from, counted from 1."""

    def text_for(self, model: str) -> str:
        return self.text if isinstance(self.text, str) else self.text[model]


class Message(Strict):
    role: Literal["user", "assistant"]
    content: str = Field(min_length=1)


class Scenario(Strict):
    id: Name = ""
    """T1, T2, … by position when left out."""
    title: str | None = Field(default=None, max_length=1_000)
    input: str | None = None
    """One message from the user."""
    messages: list[Message] | None = Field(None, min_length=1, max_length=limits.MAX_MESSAGES)
    """A conversation that ends with the user's turn."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.input is None) == (self.messages is None):
            raise refuse("input", "give either `input` or `messages`.")
        if self.input is not None and not self.input.strip():
            raise refuse("input", "must not be empty.")
        if self.messages and self.messages[-1].role != "user":
            raise refuse("messages", "the last message must have the role `user`.")
        return self

    @property
    def conversation(self) -> list[Message]:
        return self.messages or [Message(role="user", content=self.input or "")]


class Tool(Strict):
    """Offered to the model, never run."""

    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    """A JSON Schema."""


class Probe(Strict):
    """Your own test of whether a segment is reached, used in place of the writer's."""

    segment: SomeText
    """The segment's id, or a piece of its text that no other segment holds."""
    scenarios: list[SomeText] = Field(default_factory=list, max_length=limits.MAX_PROBES)
    """Users' messages on which the segment should matter."""
    opposite: SomeText | None = None
    """The contrary of the segment, to be put in its place."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.scenarios and self.opposite is None:
            raise refuse("scenarios", "give `scenarios`, `opposite` or both.")
        return self


class Decision(Strict):
    """A segment that you keep or cut, whatever its advice."""

    segment: SomeText
    """The segment's id, or a piece of its text that no other segment holds."""
    reason: str | None = Field(None, max_length=1_000)


def _spell_out_decisions(items: Any) -> Any:
    if not isinstance(items, list):
        return items
    return [item if isinstance(item, dict | Decision) else {"segment": item} for item in items]


Decisions = Annotated[
    list[Decision],
    Field(max_length=limits.MAX_SEGMENTS),
    BeforeValidator(_spell_out_decisions, json_schema_input_type=list[Decision | str]),
]


class ScenarioWriting(Strict):
    count: int | None = Field(None, ge=1, le=limits.MAX_SCENARIOS)
    """Left out: one for each segment."""


class Spec(Strict):
    name: Name | None = None
    """Shown in lists and reports."""
    prompt: PromptText | None = None
    """The system prompt, to be split into segments. Give this or `segments`."""
    segments: list[Segment] | None = Field(None, min_length=1, max_length=limits.MAX_SEGMENTS)
    """The system prompt, already split."""
    granularity: Granularity = "paragraph"
    """How `prompt` is split."""
    write_scenarios: ScenarioWriting | None = added(None)
    """In place of `scenarios`: test nothing, and have `writer` write a first set."""
    scenarios: list[Scenario] = Field(
        default_factory=list, max_length=limits.MAX_SCENARIOS, validate_default=True
    )
    """What users say to the model. 5 to 8 is a good start."""
    models: list[ModelName] = Field(min_length=1, max_length=limits.MAX_MODELS)
    """Each as PROVIDER/MODEL."""
    tools: list[Tool] = Field(default_factory=list, max_length=limits.MAX_TOOLS)
    """Offered to the model, never run."""
    design: Design = "leave_one_out"
    """Remove one segment at a time, or try every combination of segments."""
    repeats: int = Field(1, ge=1, le=limits.MAX_REPEATS)
    """Calls for each condition, model and scenario."""
    rules: Rules = Field(default_factory=list)
    """Checks on each output."""
    auto_rules: bool = True
    """Add the rules proposed from the prompt."""
    semantic: Semantic = "tfidf_local"
    """How the likeness of two outputs is measured."""
    temperature: float | None = Field(0, ge=0, le=2)
    """Null leaves it to the model."""
    max_tokens: int = Field(1024, ge=1, le=limits.MAX_OUTPUT_TOKENS)
    """The cap on each reply. A reply that is cut off is not scored."""
    max_input_chars: int | None = Field(None, ge=1)
    """Shorten each scenario's last message to this length."""
    confirm: bool = False
    """Spend further calls to give each segment an advice, and a pruned prompt."""
    against: PromptText | None = None
    """An older prompt. The analysis then asks whether the edit since changed behaviour."""
    depth: Depth = added("standard")
    """How hard the pruned prompt, or an edit, is tested."""
    writer: Annotated[Name, AfterValidator(_writer)] | None = added("first")
    """The model that writes probes and opposites. `first`: the first of `models`. Null: none."""
    probes: list[Probe] = added([], max_length=limits.MAX_SEGMENTS)
    """Your own probes and opposites."""
    keep: Decisions = added([])
    """Segments that get an advice, and are never cut."""
    cut: Decisions = added([])
    """Segments that are cut whatever their advice."""
    untested: Untested = added("keep")
    """`cut` also cuts every segment that the scenarios showed no effect of."""
    cache: bool = True
    """Reuse stored answers to identical requests."""
    batch: bool = False
    """Use the provider's batch API, at half price."""
    budget_usd: PositiveFloat | None = None
    """The most that the analysis may spend."""
    max_calls: CallCount | None = None
    """The most calls that the analysis may make."""
    notify: list[Name] = Field(default_factory=list, max_length=20)
    """Webhooks, by their names in the configuration."""

    @model_validator(mode="before")
    @classmethod
    def _no_files(cls, data: Any) -> Any:
        for key, field in FILE_KEYS.items():
            if isinstance(data, dict) and key in data:
                message = f"the API reads no files, only the command line does. Send `{field}`."
                raise refuse(key, message)
        return data

    @field_validator("segments", mode="before", json_schema_input_type=list[Segment | str] | None)
    @classmethod
    def _spell_out_segments(cls, items: Any) -> Any:
        return _spell_out(items, Segment, "text", "S", limits.MAX_SEGMENTS)

    @field_validator("scenarios", mode="before", json_schema_input_type=list[Scenario | str])
    @classmethod
    def _spell_out_scenarios(cls, items: Any) -> Any:
        return _spell_out(items, Scenario, "input", "T", limits.MAX_SCENARIOS)

    @field_validator("scenarios")
    @classmethod
    def _scenarios_or_writing(cls, items: list[Scenario], info: ValidationInfo) -> list[Scenario]:
        if "write_scenarios" not in info.data:  # It has an error of its own.
            return items
        if items and info.data["write_scenarios"]:
            raise ValueError("can't be combined with `write_scenarios`.")
        if not items and not info.data["write_scenarios"]:
            raise ValueError("is required, with at least 1 item. `ablatio scenarios` writes some.")
        return items

    @field_validator("segments", "scenarios", "models", "tools", "notify")
    @classmethod
    def _no_twins(cls, items: list[Any] | None, info: ValidationInfo) -> list[Any] | None:
        names = Counter(getattr(item, "id", getattr(item, "name", item)) for item in items or [])
        for name, count in names.items():
            if count > 1:
                raise ValueError(f"{name!r} is in `{info.field_name}` twice. Rename or drop one.")
        return items

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.prompt is None) == (self.segments is None):
            raise refuse("prompt", "give either `prompt` or `segments`.")
        if self.prompt is not None and not self.prompt.strip():
            raise refuse("prompt", "must not be empty.")
        if self.confirm and self.design == "factorial":
            raise refuse("confirm", "needs `design: leave_one_out`.")
        if self.against is not None and (self.confirm or self.design == "factorial"):
            raise refuse("against", "can't be combined with `confirm` or `design: factorial`.")
        if self.write_scenarios:
            if self.confirm or self.against is not None or self.design == "factorial":
                message = "can't be combined with `confirm`, `against` or `design: factorial`."
                raise refuse("write_scenarios", message)
            if self.writer is None:
                raise refuse("writer", "must name a model, since `write_scenarios` is set.")
        if self.segments:
            _check_segments(self.segments, self.models, self.design)
        _check_rule_scenarios(self.rules, [scenario.id for scenario in self.scenarios])
        return self

    @property
    def writer_model(self) -> str | None:
        return self.models[0] if self.writer == "first" else self.writer


def fill_ids(given: Sequence[Any], prefix: str) -> list[Any]:
    """Each None becomes the id of its position or, if that is given to another item, a new one."""
    taken = {name for name in given if isinstance(name, str)}
    spare = (f"{prefix}{number}" for number in itertools.count(len(given) + 1))
    free = (name for name in spare if name not in taken)
    return [
        name if name is not None else next(free) if f"{prefix}{n}" in taken else f"{prefix}{n}"
        for n, name in enumerate(given, 1)
    ]


def _spell_out(items: Any, model: type[Strict], text_key: str, id_prefix: str, most: int) -> Any:
    """Write out the short form (a bare string) and the default ids."""
    if not isinstance(items, list):
        return items
    if len(items) > most:
        raise ValueError(f"has {len(items):,} items; the limit is {most:,}.")
    spelt = []
    for index, item in enumerate(items):
        if isinstance(item, model):
            item = item.model_dump(exclude_defaults=True)
        elif isinstance(item, dict) and len(item) == 1 and not item.keys() <= {*model.model_fields}:
            key = str(*item)
            advice = f"{nearest(key, model.model_fields)} {UNQUOTED_COLON}"
            raise refuse(index, f"unknown key {key[:100]!r}. {advice}")
        spelt.append(item if isinstance(item, dict) else {text_key: item})
    ids = fill_ids([fields.get("id") for fields in spelt], id_prefix)
    return [fields | {"id": name} for fields, name in zip(spelt, ids, strict=True)]


def _check_segments(segments: list[Segment], models: list[str], design: Design) -> None:
    for index, segment in enumerate(segments):
        for model in models if isinstance(segment.text, dict) else ():
            if model not in segment.text:
                message = f"segment {segment.id!r} has no text for the model {model}."
                raise refuse(f"segments[{index}].text", message)
        if design == "factorial" and not segment.pinned and {"+", ":"} & {*segment.id}:
            message = "a factor's id can't hold `+` or `:`, which join ids in the results."
            raise refuse(f"segments[{index}].id", message)
    gaps = sum(len(segment.before) + len(segment.after or "") for segment in segments)
    gaps += sum(len(BLANK_LINE) for segment in segments[:-1] if segment.after is None)
    size = gaps + max(sum(len(segment.text_for(model)) for segment in segments) for model in models)
    if size > limits.MAX_PROMPT_CHARS:
        message = f"add up to {size:,} characters; the limit is {limits.MAX_PROMPT_CHARS:,}."
        raise refuse("segments", message)


def _check_rule_scenarios(rules: Iterable[Rule], scenario_ids: list[str]) -> None:
    known = set(scenario_ids)
    for index, rule in enumerate(rules):
        for name in rule.scenarios or []:
            if name not in known:
                message = f"there is no scenario {name!r}. {nearest(name, scenario_ids)}"
                raise refuse(f"rules[{index}].scenarios", message)
