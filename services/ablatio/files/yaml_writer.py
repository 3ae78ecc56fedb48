"""Writes YAML that is pleasant to edit and reads back exactly."""

import re
import sys
from typing import Any

import yaml

from ablatio.files.yaml_reader import JSON_NUMBER

LONGEST_INLINE_TEXT = 80

_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def dump_yaml(value: object) -> str:
    """Long texts become block scalars, and tuples are written on one line."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def _fits_a_block(text: str) -> bool:
    awkward_ends = text.lstrip("\n").startswith("\t") or text.endswith("\n\n")
    return bool(text.strip()) and not awkward_ends and not _NEEDS_ESCAPE.search(text)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def analyze_scalar(self, scalar: str) -> Any:
        # PyYAML would quote a whole paragraph for one tab or one space at the end of a line.
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = _fits_a_block(scalar)
        return analysis

    def text(self, text: str) -> yaml.Node:
        style = None
        if "\n" in text or len(text) > LONGEST_INLINE_TEXT:
            style = "|"
        elif _NEEDS_ESCAPE.search(text) or JSON_NUMBER.fullmatch(text) or _is_keyword(text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def one_line(self, items: tuple[Any, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


def _is_keyword(text: str) -> bool:
    return text.lower().lstrip("+-") in ("true", "false", ".nan", ".inf")


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(tuple, _Dumper.one_line)
