"""The one place where a condition and a scenario become a request."""

import json

from ablatio.method.evidence import Call, Condition
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.request import (
    ChatMessage,
    Params,
    Request,
    SystemText,
    Target,
    Text,
    ToolDefinition,
)


class Renderer:
    """Builds each part once. Requests that share a part hold the same object, which keeps a
    round of 100,000 calls small, and lets the engine hash and store each part once."""

    def __init__(self, experiment: Experiment) -> None:
        spec = experiment.spec
        self._experiment = experiment
        temperature = None if spec.temperature is None else float(spec.temperature)
        params = Params(spec.max_tokens, temperature)
        self._targets = {model: Target(model, params) for model in spec.models}
        self._tools = tuple(
            ToolDefinition(tool.name, tool.description, json.dumps(tool.parameters))
            for tool in spec.tools
        )
        self._systems: dict[tuple[str, str], SystemText] = {}
        self._messages: dict[str, tuple[ChatMessage, ...]] = {}

    def call(self, model: str, condition: Condition, scenario: str, repeat: int = 1) -> Call:
        request = self.request(model, condition, self.messages(scenario))
        return Call(model, condition, scenario, repeat, request)

    def request(
        self, model: str, condition: Condition, messages: tuple[ChatMessage, ...] = ()
    ) -> Request:
        key = model, condition.name
        if key not in self._systems:
            self._systems[key] = SystemText(self._experiment.system_pieces(model, condition))
        return Request(self._targets[model], self._systems[key], messages, self._tools)

    def messages(self, scenario: str) -> tuple[ChatMessage, ...]:
        if scenario not in self._messages:
            self._messages[scenario] = tuple(
                ChatMessage(message.role, (Text(message.content),))
                for message in self._experiment.messages(scenario)
            )
        return self._messages[scenario]
