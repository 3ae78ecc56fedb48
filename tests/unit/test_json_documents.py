import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablatio.errors import BadInput
from ablatio.files.documents import parse_json
from ablatio.files.text import decode, read_text
from ablatio.method import limits

tricky_text = st.text(st.sampled_from('\\"[]{},:ud83😀\n\0é'))
json_values = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | tricky_text,
    lambda inner: st.lists(inner) | st.dictionaries(tricky_text, inner),
    max_leaves=10,
)


@given(json_values, st.booleans())
def test_good_json_is_read_as_it_is(value, escaped):
    assert parse_json(json.dumps(value, ensure_ascii=escaped), "body") == value


def test_brackets_and_escapes_inside_text_are_only_text():
    value = ['"' + "[" * 100, "\\ud800", "\\", "NaN"]
    assert parse_json(json.dumps(value), "body") == value


@pytest.mark.parametrize(
    ("second_line", "said"),
    [
        ('{"a": {"b": 1}, "b": "\\"b\\":", "\\u0061": 2}', "'a' is given twice"),
        ("NaN", "NaN is not a finite"),
        ("-Infinity", "not a finite"),
        ("1" * 400 + ".5", "not a finite"),
        ('"é" "é"', "at column 5"),
        ('"a\nb"', "write a line break"),
        ("1e999", "not a finite"),
        ("9" * 5000, "too many digits"),
        ('"\\ud83d"', "lone surrogate"),
        ('"\\\\ud83d\\ude00"', "lone surrogate"),
        ('{"\\udc00": 1}', "lone surrogate"),
        ("[" * 100_000, "limit of 64 levels"),
        ("[1,]", "trailing comma"),
        ("'a'", "single quotes"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_line(second_line, said):
    with pytest.raises(BadInput, match=f"body, line 2: .*{said}"):
        parse_json(f'["NaN",\n{second_line}]', "body")


def test_the_limits_are_inclusive():
    assert parse_json("[" * limits.MAX_NESTING + "]" * limits.MAX_NESTING, "body")
    assert parse_json(json.dumps([0] * limits.MAX_JSON_VALUES), "body")
    with pytest.raises(BadInput, match="500,000 values"):
        parse_json(json.dumps([0] * (limits.MAX_JSON_VALUES + 1)), "body")


def test_decoding_drops_only_the_byte_order_mark():
    assert decode("\ufeffé\r\n".encode(), "a.md") == "é\r\n"


@pytest.mark.parametrize(
    ("data", "line"),
    [
        ("a\r\nb\r\ncafé".encode("cp1252"), 3),
        (b"\xef\xbb\xbfa\n\xe9", 2),
        ("hello".encode("utf-16"), 1),
        ("hello".encode("utf-16-le"), 1),
    ],
)
def test_other_encodings_are_refused_with_the_fix(data, line):
    with pytest.raises(BadInput, match=f"a.csv, line {line}: .*Save the file with .*UTF-8"):
        decode(data, "a.csv")


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "big.md").write_bytes(b"a" * (limits.MAX_BODY_BYTES + 1))
    for name, said in [("big.md", "10,000,000 bytes"), ("no.md", "No such"), ("", "directory")]:
        with pytest.raises(BadInput, match=said):
            read_text(tmp_path / name)
