"""Finds where an OpenAPI document breaks a program that was written against an older one.

The new service must accept every request that the old one did, and may send only responses that
the old one could have sent, apart from new fields. A schema that goes both ways, such as `Spec`,
is judged as a request, since a program gets back only what it sent.
"""

import math

SCHEMAS = "#/components/schemas/"
_LOWER = {"minimum", "minLength", "minItems", "minProperties"}
_UPPER = {"maximum", "maxLength", "maxItems", "maxProperties"}
_EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_NOTES = {"title", "description", "examples", "default", "deprecated", "discriminator", "$ref"}
_STRUCTURE = {"type", "properties", "required", "additionalProperties", "items", "prefixItems"}
_UNDERSTOOD = {*_LOWER, *_UPPER, *_EXCLUSIVE.values(), *_NOTES, *_STRUCTURE, "const"}
"""Any other keyword, such as `pattern`, is a limit that can be dropped but not changed."""


def broken_promises(old, new):
    """Sorted lines of the form `PLACE: what changed`."""
    return sorted(set(_Comparison(old, new).documents()))


class _Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new
        sent = [[o.get("parameters"), o.get("requestBody")] for o in _operations(old).values()]
        self.sent_schemas = _references(sent, old, set())
        self.open = set()
        """The pairs of named schemas that are being compared, for those that hold themselves."""

    def documents(self):
        old, new = self.old["components"], self.new["components"]
        yield from (f"{name}: is gone" for name in old["schemas"].keys() - new["schemas"].keys())
        for name, scheme in old.get("securitySchemes", {}).items():
            if _limits(scheme) != _limits(new.get("securitySchemes", {}).get(name, {})):
                yield f"{name}: has changed"
        operations = _operations(self.new)
        for route, operation in _operations(self.old).items():
            if route in operations:
                yield from self.operation(operation, operations[route], route)
            else:
                yield f"{route}: is gone"

    def operation(self, old, new, route):
        if old.get("operationId") != new.get("operationId"):
            yield f"{route}: has another operationId"
        ways_in = new.get("security") or []
        if ways_in and any(way not in ways_in for way in old.get("security") or [{}]):
            yield f"{route}: asks for other credentials"
        yield from self.schema(_parameters(old), _parameters(new), route, request=True)
        old_body, new_body = old.get("requestBody", {}), new.get("requestBody", {})
        if new_body.get("required") and not old_body.get("required"):
            yield f"{route} body: is now required"
        yield from self.content(old_body, new_body, f"{route} body", request=True)
        for code, response in old["responses"].items():
            if code in new["responses"]:
                yield from self.content(response, new["responses"][code], f"{route} {code}", False)
            else:
                yield f"{route} {code}: is gone"

    def content(self, old, new, place, request):
        for media_type, described in old.get("content", {}).items():
            if (now := new.get("content", {}).get(media_type)) is None:
                yield f"{place}: {media_type} is gone"
            else:
                schemas = described.get("schema", {}), now.get("schema", {})
                yield from self.schema(*schemas, place, request)

    def schema(self, old, new, place, request):
        """Each form that the sender may use must fit one that the receiver takes."""
        olds, news = _forms(old, self.old), _forms(new, self.new)
        request |= any(form.get("$ref") in self.sent_schemas for form in olds)
        sent, taken = (olds, news) if request else (news, olds)
        for form in sent:
            pairs = [(form, o) if request else (o, form) for o in taken if _same_kind(form, o)]
            if pairs:
                tries = [self.form(*pair, place, request) for pair in pairs]
                # Of several kinds of object, the one of the same name tells best what is wrong.
                named = [t for t, (a, b) in zip(tries, pairs, strict=True) if _same_name(a, b)]
                yield from min(named or tries, key=len) if all(tries) else ()
            else:
                what = repr(form["const"]) if "const" in form else form.get("type", "anything")
                yield f"{place}: {'no longer takes' if request else 'may now be'} {what}"

    def form(self, old, new, place, request):
        key = old.get("$ref"), new.get("$ref"), request
        if key[0] and key in self.open:
            return []
        self.open.add(key)
        place = old.get("$ref", place).removeprefix(SCHEMAS)
        sent, taken = (old, new) if request else (new, old)
        found = [f"{place}: has another {limit}" for limit in _exceeded(sent, taken)]
        if sent.get("type") == "object":
            found += self.fields(old, new, place, request)
        if sent.get("type") == "array":
            length = max(len(form.get("prefixItems", ())) for form in (old, new))
            for index in range(min(length + 1, sent.get("maxItems", math.inf))):
                found += self.schema(_item(old, index), _item(new, index), f"{place}[]", request)
        self.open.discard(key)
        return found

    def fields(self, old, new, place, request):
        olds, news = old.get("properties", {}), new.get("properties", {})
        for name, field in olds.items():
            if name not in news:
                yield f"{place}.{name}: is gone"
                continue
            yield from self.schema(field, news[name], f"{place}.{name}", request)
            if request and "default" in field and field["default"] != news[name].get("default"):
                yield f"{place}.{name}: has another default"
        was_required, required = set(old.get("required", ())), set(new.get("required", ()))
        if request:
            yield from (f"{place}.{name}: is now required" for name in required - was_required)
        else:
            optional = was_required.intersection(news) - required
            yield from (f"{place}.{name}: may now be missing" for name in optional)
            if old.get("additionalProperties") is False:
                yield from (f"{place}.{name}: is refused as unknown" for name in {*news} - {*olds})
        others = (form.get("additionalProperties", True) for form in (old, new))
        yield from self.schema(*others, f"{place}.*", request)


def _operations(document):
    return {
        f"{method.upper()} {path}": operation
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }


def _parameters(operation):
    """As the schema of one object."""
    named = {f"{p['in']}.{p['name']}": p for p in operation.get("parameters", ())}
    return {
        "type": "object",
        "properties": {name: parameter["schema"] for name, parameter in named.items()},
        "required": [name for name, parameter in named.items() if parameter.get("required")],
    }


def _resolved(reference, document):
    return document["components"]["schemas"][reference.removeprefix(SCHEMAS)]


def _references(node, document, found):
    """Adds to `found` the named schemas that `node` leads to."""
    if isinstance(node, dict):
        if isinstance(reference := node.get("$ref"), str) and reference not in found:
            found.add(reference)
            _references(_resolved(reference, document), document, found)
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _references(child, document, found)
    return found


def _forms(schema, document):
    """The alternatives that a schema allows, each with at most one type and one value."""
    if isinstance(schema, bool):
        return [{}] if schema else []
    if "$ref" in schema:
        forms = _forms(_resolved(schema["$ref"], document), document)
        return [{"$ref": schema["$ref"]} | form for form in forms]
    for keyword, single in (("anyOf", None), ("oneOf", None), ("type", "type"), ("enum", "const")):
        if isinstance(choices := schema.get(keyword), list):
            shared = {key: value for key, value in schema.items() if key != keyword}
            choices = [{single: choice} if single else choice for choice in choices]
            return [form for choice in choices for form in _forms(shared | choice, document)]
    return [schema]


def _same_kind(sent, taken):
    if "const" in taken:
        return "const" in sent and sent["const"] == taken["const"]
    kinds = sent.get("type"), taken.get("type")
    return kinds[1] in (None, kinds[0]) or kinds == ("integer", "number")


def _same_name(old, new):
    return old.get("$ref") == new.get("$ref")


def _item(array, index):
    leading = array.get("prefixItems", ())
    return leading[index] if index < len(leading) else array.get("items", True)


def _limits(schema):
    return {key: value for key, value in schema.items() if key not in _NOTES}


def _exceeded(sent, taken):
    """The receiver's limits that the sender doesn't keep to."""
    if "const" in sent:
        sent = _bounds_of(sent["const"]) | sent
    yield from (key for key in _LOWER | _UPPER if _bound(sent, key) < _bound(taken, key))
    yield from (key for key in taken.keys() - _UNDERSTOOD if sent.get(key) != taken[key])


def _bounds_of(value):
    if isinstance(value, str):
        return {"minLength": len(value), "maxLength": len(value)}
    return {"minimum": value, "maximum": value} if isinstance(value, int | float) else {}


def _bound(schema, key):
    """The greater, the stricter."""
    sign = 1 if key in _LOWER else -1
    keys = enumerate([key, _EXCLUSIVE.get(key)])
    given = [(sign * schema[name], exclusive) for exclusive, name in keys if name in schema]
    return max(given, default=(0 if key in _LOWER - {"minimum"} else -math.inf, 0))
