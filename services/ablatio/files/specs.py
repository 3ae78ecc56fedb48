"""Reads and writes spec files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ablatio.files.scenarios import parse_scenarios
from ablatio.files.text import read_bytes, read_text
from ablatio.method.spec import Spec
from ablatio.method.validation import parse


def load_spec(path: Path, scenarios: Path | None = None, models: Sequence[str] = ()) -> Spec:
    text = read_text(path)
    data = yaml.safe_load(text) if path.suffix in {".yaml", ".yml", ".json"} else {"prompt": text}
    if "prompt_file" in data:
        data["prompt"] = read_text(path.parent / data.pop("prompt_file"))
    if "scenarios_file" in data:
        named = path.parent / data.pop("scenarios_file")
        scenarios = scenarios or named
    if scenarios:
        data["scenarios"] = parse_scenarios(read_bytes(scenarios), str(scenarios))
    if models:
        data["models"] = list(models)
    return parse(Spec, data)


def spec_yaml(spec: Spec) -> str:
    return yaml.safe_dump(spec.model_dump(mode="json", exclude_defaults=True), sort_keys=False)


def spec_file_schema() -> dict[str, Any]:
    return Spec.model_json_schema()
