"""A spec with its open questions settled. It is stored, so that later releases can't move it."""

from functools import cached_property

from pydantic import BaseModel

from ablatio.method.evidence import Condition
from ablatio.method.prompt.assembly import pieces_of
from ablatio.method.rules import Rule
from ablatio.method.spec import Message, Scenario, Segment, Spec, added


class Experiment(BaseModel, frozen=True):
    spec: Spec
    segments: list[Segment]
    rules: list[Rule]
    """The spec's own rules, then the proposed ones."""
    old_segments: list[Segment] | None = None
    """The split of `spec.against`."""
    reviews: int = added(0)
    """How often the user has changed `keep`, `cut` or `untested`. Each needs a new final test."""

    @cached_property
    def factors(self) -> list[Segment]:
        """The segments that may be left out."""
        return [segment for segment in self.segments if not segment.pinned]

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        return {scenario.id: scenario for scenario in self.spec.scenarios}

    @cached_property
    def example_inputs(self) -> list[str]:
        """A few of the user's messages, which show the writer their language and manner."""
        return [self.messages(scenario.id)[-1].content for scenario in self.spec.scenarios[:3]]

    def system_prompt(self, model: str, condition: Condition) -> str:
        return "".join(self.system_pieces(model, condition))

    def system_pieces(self, model: str, condition: Condition) -> tuple[str, ...]:
        if condition.text is None:
            without, replaced = frozenset(condition.without), dict(condition.replaced)
            pieces = pieces_of(self.segments, model, without, replaced)
        else:
            pieces = [condition.text]
        return tuple(filter(None, [condition.prefix, *pieces, condition.suffix]))

    def messages(self, scenario_id: str) -> list[Message]:
        """The conversation as it is sent."""
        *earlier, last = self.scenarios[scenario_id].conversation
        shortened = Message(role=last.role, content=last.content[: self.spec.max_input_chars])
        return [*earlier, shortened]
