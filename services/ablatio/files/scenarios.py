"""Reads scenario files."""

from ablatio.files.text import decode
from ablatio.method.spec import Scenario


def parse_scenarios(data: bytes, name: str) -> list[Scenario]:
    lines = filter(str.strip, decode(data, name).splitlines())
    return [Scenario(id=f"T{number}", input=line) for number, line in enumerate(lines, 1)]
