"""The Python names of each release are still there, and can be used as they were."""

import json
from typing import Literal

import pytest
from pydantic import create_model

from tests.support.python_surface import broken_uses, describe, differences
from tests.support.releases import each_release


@each_release
def test_a_release_s_names_fields_and_arguments_are_still_there(release):
    recorded = json.loads((release / "python.json").read_text())

    assert "patience" in recorded["ablatio:Client"]["keywords"]
    assert broken_uses(recorded) == []


def test_a_lost_name_is_noticed():
    names = ["ablatio.nowhere:load", "ablatio.errors:Nothing", "ablatio:Client.nothing"]

    assert broken_uses({name: {} for name in names}) == [f"{name} is gone" for name in names]


@pytest.mark.parametrize(
    ("old", "new", "problems"),
    [
        (lambda a, *, b: 0, lambda a=1, c=2, b=3: 0, []),
        (lambda a, *, b=1: 0, lambda a: 0, ["lost b from its keywords"]),
        (lambda a, b: 0, lambda b, a: 0, ["takes its arguments in other positions"]),
        (lambda a=1: 0, lambda a: 0, ["now needs a"]),
        (Literal["a"], Literal["a", "b"], []),
        (Literal["a", "b"], Literal["a"], ["lost b from its values"]),
        (create_model("M", a=int), create_model("M", a=(int, 0), b=(int, 0)), []),
        (create_model("M", a=int), create_model("M", a=int, b=int), ["now needs b"]),
        (
            create_model("M", a=int, b=int),
            create_model("M", a=int),
            ["lost b from its members", "lost b from its keywords"],
        ),
    ],
)
def test_an_addition_is_told_from_a_break(old, new, problems):
    assert list(differences(describe(old), describe(new))) == problems
