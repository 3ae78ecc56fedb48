"""The guard on the OpenAPI document tells a widening from a break, by direction."""

import json
from typing import Annotated, Literal

import pytest
from pydantic import Field, create_model

from tests.support import releases
from tests.support.openapi_promises import SCHEMAS, broken_promises


def bounded(kind, **bounds):
    return Annotated[kind, Field(**bounds)]


def inner(**fields):
    return create_model("Inner", **fields)


WIDENINGS = {
    "null": (str, str | None),
    "another type": (str, str | list[str]),
    "fractions": (int, float),
    "a new value": (Literal["a", "b"], Literal["a", "b", "c"]),
    "a second value": (Literal["a"], Literal["a", "b"]),
    "any text": (Literal["a", "b"], bounded(str, max_length=5)),
    "a higher maximum": (bounded(int, le=5), bounded(int, le=6)),
    "a lower minimum": (bounded(int, ge=1), bounded(int, ge=0)),
    "the bound itself": (bounded(float, gt=0), bounded(float, ge=0)),
    "no bound": (bounded(str, min_length=1), str),
    "more items": (bounded(list[int], max_length=2), bounded(list[int], max_length=3)),
    "no pattern": (bounded(str, pattern="^a"), str),
    "in a list": (list[str], list[str | None]),
    "in a mapping": (dict[str, int], dict[str, int | None]),
    "in a pair": (tuple[int, int], tuple[int, int | None]),
    "in an optional object": (inner(n=int) | None, inner(n=int | None) | None),
    "no longer required": (str, (str, "")),
}
each_widening = pytest.mark.parametrize(("narrow", "wide"), WIDENINGS.values(), ids=WIDENINGS)


def api(ways, **fields):
    """One route, with a `Thing` as its request, its response or both."""
    thing = create_model("Thing", **fields).model_json_schema(ref_template=SCHEMAS + "{model}")
    body = {"content": {"application/json": {"schema": {"$ref": SCHEMAS + "Thing"}}}}
    operation = {
        "requestBody": body if "request" in ways else {},
        "responses": {"200": body if "response" in ways else {}},
    }
    schemas = thing.pop("$defs", {}) | {"Thing": thing}
    return {"paths": {"/things": {"post": operation}}, "components": {"schemas": schemas}}


def breaks(ways, old, new):
    return broken_promises(api(ways, value=old), api(ways, value=new))


@each_widening
@pytest.mark.parametrize("ways", ["request", "request and response"])
def test_what_a_program_sends_may_widen_but_not_narrow(ways, narrow, wide):
    assert breaks(ways, narrow, wide) == []
    assert breaks(ways, wide, narrow)


@each_widening
def test_what_a_program_only_reads_may_narrow_but_not_widen(narrow, wide):
    assert breaks("response", wide, narrow) == []
    assert breaks("response", narrow, wide)


@pytest.mark.parametrize("ways", ["request", "response", "request and response"])
def test_a_field_may_be_added_but_not_removed(ways):
    fewer, more = api(ways, a=int), api(ways, a=int, b=(int, 0))

    assert broken_promises(fewer, more) == []
    assert broken_promises(more, fewer) == ["Thing.b: is gone"]


def test_only_a_response_may_gain_a_required_field():
    assert broken_promises(api("response", a=int), api("response", a=int, b=int)) == []
    assert broken_promises(api("request", a=int), api("request", a=int, b=int)) == [
        "Thing.b: is now required"
    ]


def test_a_response_that_refuses_unknown_keys_may_gain_none():
    closed = {"__config__": {"extra": "forbid"}, "a": int}

    assert broken_promises(api("response", **closed), api("response", **closed, b=(int, 0))) == [
        "Thing.b: is refused as unknown"
    ]


def test_a_schema_may_hold_itself():
    old, new = api("request", n=int), api("request", n=str)
    for document in (old, new):
        document["components"]["schemas"]["Thing"]["properties"]["next"] = {
            "$ref": SCHEMAS + "Thing"
        }

    assert broken_promises(old, new) == ["Thing.n: no longer takes integer"]


def test_each_break_in_a_real_document_is_named_and_no_widening_is():
    text = (releases.FOLDER / "1.0.0" / "openapi.json").read_text()
    old, new = json.loads(text), json.loads(text)
    paths, schemas = new["paths"], new["components"]["schemas"]
    spec, listing = schemas["Spec"]["properties"], paths["/v1/analyses"]["get"]
    schemas["Status"]["properties"]["more"] = {"type": "string"}
    schemas["Message"]["properties"]["role"]["enum"].append("tool")
    schemas["Message"]["required"].remove("content")
    listing["parameters"].append({"in": "query", "name": "owner", "schema": {"type": "string"}})
    spec["repeats"] |= {"maximum": 500, "description": "Reworded."}
    assert broken_promises(old, new) == []

    del paths["/v1/plans"], schemas["Scenario"]["properties"]["title"]
    del paths["/v1/analyses/{id}/calls.csv"]["get"]["responses"]["200"]["content"]["text/csv"]
    paths["/v1/analyses/{id}/resume"]["post"]["requestBody"]["required"] = True
    paths["/healthz"]["get"]["security"] = listing["security"]
    listing["parameters"][-1]["required"] = True
    schemas["Spec"]["required"].append("name")
    schemas["Status"]["properties"]["status"]["enum"].append("waiting")
    schemas["LengthRule"]["properties"]["type"]["enum"].remove("max_lines")
    spec["max_tokens"]["default"] = 2048

    assert broken_promises(old, new) == [
        "GET /healthz: asks for other credentials",
        "GET /v1/analyses.query.owner: is now required",
        "GET /v1/analyses/{id}/calls.csv 200: text/csv is gone",
        "LengthRule.type: no longer takes 'max_lines'",
        "POST /v1/analyses/{id}/resume body: is now required",
        "POST /v1/plans: is gone",
        "Scenario.title: is gone",
        "Spec.max_tokens: has another default",
        "Spec.name: is now required",
        "Status.status: may now be 'waiting'",
    ]
