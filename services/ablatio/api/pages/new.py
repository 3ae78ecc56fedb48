"""The form for a new analysis, and what its script asks for."""

from collections.abc import Sequence
from typing import Annotated

import structlog
from fastapi import Header, Response
from pydantic import Field

from ablatio.api.bodies import Body, parse_body
from ablatio.api.pages.routing import Viewer, for_form, page, page_router
from ablatio.config import config
from ablatio.embedded.models.chat import MODELS as LOCAL_MODELS
from ablatio.engine import analyses, planning
from ablatio.errors import BadInput
from ablatio.files.documents import parse_json
from ablatio.files.scenarios import parse_scenarios
from ablatio.files.specs import spec_yaml
from ablatio.files.text import decode
from ablatio.formatting import count
from ablatio.method import limits
from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.segmentation import split
from ablatio.method.rules import Rule
from ablatio.method.rules.proposals import propose_rules
from ablatio.method.spec import Granularity, Spec
from ablatio.method.validation import Strict, parse
from ablatio.providers import endpoints
from ablatio.web import drafts

log = structlog.get_logger()
router = page_router()


class _Question(Strict):
    prompts: list[str] = Field(min_length=1, max_length=limits.MAX_MODELS)
    """More than one where the text differs by model."""
    granularity: Granularity | None
    """Null when the user has their own split."""


@router.get("/new")
def form(key: Viewer, start: str | None = None, confirm: bool = False) -> Response:
    draft, earlier = drafts.blank_draft(), None
    if start:
        earlier, experiment = analyses.status(start), analyses.experiment(start)
        prompts = {assemble(experiment.segments, model): None for model in earlier.models}
        draft = drafts.draft_of(experiment, _shared_rules(list(prompts)))
    draft["settings"]["confirm"] |= confirm
    providers = {name: p for name, p in config().providers.items() if endpoints.can_chat(name)}
    known = [model for status in analyses.search() for model in status.models]
    known += [f"{name}/{model}" for name, p in providers.items() for model in p.prices]
    known += [f"local/{model}" for model in LOCAL_MODELS]
    return page(
        "new.html",
        key=key,
        earlier=earlier,
        providers=list(providers),
        known_models=dict.fromkeys(known),
        setup={"draft": draft, "rule_types": drafts.rule_types(), "webhooks": [*config().notify]},
    )


@router.post("/new")
@for_form
def launch(
    body: Body, key: Viewer, idempotency_key: Annotated[str, Header(min_length=1, max_length=255)]
) -> object:
    status = analyses.submit(_spec(body), key, idempotency_key)
    log.info("submitted", analysis_id=status.id, owner=key.name, calls=status.calls.total)
    return {"address": f"/analyses/{status.id}"}


@router.post("/new/proposal")
@for_form
def proposal(body: Body) -> object:
    question = parse_body(_Question, body)
    if max(map(len, question.prompts)) > limits.MAX_PROMPT_CHARS:
        message = f"is longer than the limit of {limits.MAX_PROMPT_CHARS:,} characters."
        raise BadInput("prompt", message)
    prompt, segments = question.prompts[0], []
    if question.granularity and prompt.strip():
        segments = split(prompt, question.granularity, planning.embed_locally)
    return {
        "segments": drafts.segment_entries(segments),
        "rules": [drafts.rule_entry(rule, True) for rule in _shared_rules(question.prompts)],
    }


@router.post("/new/estimate")
@for_form
def estimate(body: Body) -> object:
    experiment = planning.prepare(_spec(body))
    return drafts.estimate_view(experiment, planning.plan(experiment))


@router.post("/new/spec")
@for_form
def spec_file(body: Body) -> object:
    return {"yaml": spec_yaml(_spec(body))}


@router.post("/new/prompt-file")
@for_form
def prompt_file(name: str, body: Body) -> object:
    text = decode(body, name)
    if not text.strip():
        raise BadInput(name, "is empty.")
    return {"text": text, "notes": []}


@router.post("/new/scenarios-file")
@for_form
def scenarios_file(name: str, body: Body) -> object:
    notes: list[str] = []
    found = parse_scenarios(body, name, notes.append)
    added = f"Added {count(len(found), 'scenario')} from {name}."
    return {"scenarios": drafts.scenario_entries(found), "notes": [added, *notes]}


def _spec(body: bytes) -> Spec:
    """The form sends its tools as the JSON text that was typed."""
    fields = parse_json(decode(body, "body"), "body")
    if isinstance(fields, dict) and isinstance(tools := fields.get("tools"), str):
        try:
            fields["tools"] = parse_json(tools, "the JSON") if tools.strip() else []
        except BadInput as error:
            raise BadInput("tools", str(error)) from None
    return parse(Spec, fields)


def _shared_rules(prompts: Sequence[str]) -> list[Rule]:
    """Rules hold for every model, so one that only some of the prompts state is left out."""
    first, *others = ({rule.label: rule for rule in propose_rules(text)} for text in prompts)
    shared = [rule for label, rule in first.items() if all(label in rules for rules in others)]
    return shared[: limits.MAX_RULES]
