"""Reads and writes spec files."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ablatio.errors import BadInput, Problem
from ablatio.files.scenarios import parse_scenarios
from ablatio.files.text import place, read_bytes, read_text
from ablatio.files.yaml_reader import LineOf, parse_document
from ablatio.files.yaml_writer import dump_yaml
from ablatio.method.spec import FILE_KEYS, Scenario, Spec
from ablatio.method.validation import UNKNOWN_KEY, nearest, parse

SPEC_SUFFIXES = (".yaml", ".yml", ".json")


def load_spec(path: Path, scenarios: Path | None = None, models: Sequence[str] = ()) -> Spec:
    """A spec file, or a prompt file. `scenarios` and `models` replace those of a spec file."""
    text, name = read_text(path), str(path)
    if path.suffix.lower() not in SPEC_SUFFIXES:
        if not (scenarios and models):
            message = (
                "is read as a prompt, which needs --scenarios FILE and --model PROVIDER/MODEL. "
                "The name of a spec ends in .yaml, .yml or .json."
            )
            raise BadInput(name, message)
        return _complete({"prompt": text}, path, lambda _: None, scenarios, models)
    data, line_of = parse_document(text, name)
    return _complete(data, path, line_of, scenarios, models)


def read_scenarios(path: Path) -> list[Scenario]:
    return parse_scenarios(read_bytes(path), str(path))


def spec_yaml(spec: Spec) -> str:
    return dump_yaml(spec.model_dump(exclude_defaults=True))


def spec_file_schema() -> dict[str, Any]:
    """The JSON Schema of a spec file, for editors: the API's, and the keys that name files."""
    schema = Spec.model_json_schema()
    descriptions = {
        "prompt_file": "A file that holds `prompt`, relative to this one.",
        "scenarios_file": "A .txt, .csv, .tsv, .jsonl, .json or .yaml file, relative to this one.",
    }
    for key, description in descriptions.items():
        schema["properties"][key] = {"type": "string", "minLength": 1, "description": description}
    choices = (
        ("prompt", "prompt_file", "segments"),
        ("scenarios", "scenarios_file", "write_scenarios"),
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "Ablatio spec",
        "required": ["models"],
        "allOf": [{"anyOf": [{"required": [key]} for key in keys]} for keys in choices],
    }


def _complete(
    data: object,
    path: Path,
    line_of: LineOf,
    scenarios: Path | None,
    models: Sequence[str],
) -> Spec:
    if not isinstance(data, dict):
        raise BadInput(str(path), "must hold a spec, with keys such as `prompt` and `models`.")

    def located(problem: Problem) -> Problem:
        where = place(str(path), line_of(problem.field))
        return Problem(f"{where}, {problem.field}" if problem.field else where, problem.message)

    if problem := _file_key_problem(data):
        problem = located(problem)
        raise BadInput(problem.field, problem.message)
    if prompt_file := data.pop("prompt_file", None):
        data["prompt"] = read_text(path.parent / prompt_file)
    if scenarios_file := data.pop("scenarios_file", None):
        scenarios = scenarios or path.parent / scenarios_file
    if scenarios:
        data["scenarios"] = read_scenarios(scenarios)
    if models:
        data["models"] = list(models)
    try:
        return parse(Spec, data)
    except BadInput as error:
        first, *others = (
            Problem("--model", problem.message)
            if models and problem.field.startswith("models")
            else located(problem)
            for problem in error.problems
        )
        raise BadInput(first.field, first.message, *others) from None


def _file_key_problem(data: dict[str, Any]) -> Problem | None:
    known = [*Spec.model_fields, *FILE_KEYS]
    unknown = next((key[:100] for key in data if key not in known), "")
    closest = difflib.get_close_matches(unknown.lower(), known, n=1)
    if closest and closest[0] in FILE_KEYS and unknown.isprintable():
        return Problem(unknown, f"{UNKNOWN_KEY} {nearest(unknown, known)}")
    for key, field in FILE_KEYS.items():
        if key not in data:
            continue
        if not (isinstance(data[key], str) and data[key]):
            return Problem(key, "must be the path of one file.")
        for rival in (field, "segments") if field == "prompt" else (field,):
            if data.get(rival) is not None:
                return Problem(key, f"give either `{key}` or `{rival}`.")
    return None
