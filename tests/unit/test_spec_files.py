import json
from pathlib import Path

import jsonschema_rs
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ablatio.errors import BadInput
from ablatio.files.specs import load_spec, read_scenarios, spec_file_schema, spec_yaml
from ablatio.files.starter import starter_spec
from ablatio.method import limits
from ablatio.method.prompt.assembly import assemble
from ablatio.method.rules.proposals import propose_rules
from ablatio.method.spec import Spec
from ablatio.method.validation import parse

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "support"
HEAD = "prompt: Be kind.\nmodels: [a/b]\n"
BASE = HEAD + "scenarios: [Hi]\n"
FIELDS = {"prompt": "Be kind.", "models": ["a/b"], "scenarios": ["Hi"]}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("specs")

    def load(text, name="spec.yaml"):
        (folder / name).write_bytes(text.encode())
        return load_spec(folder / name)

    return load


@pytest.mark.parametrize("term", ["no", "1.10", "007", "null", "~", "true", "2024-01-02", "1e3"])
def test_scalars_are_never_retyped(load, term):
    rules = f"rules:\n- type: required_term\n  term: {term}\n"
    spec = load(f"{HEAD}scenarios:\n- {{id: {term}, input: Hi}}\n- {term}\n{rules}")
    assert spec.rules[0].term == spec.scenarios[0].id == spec.scenarios[1].input == term


def test_numbers_booleans_and_null_are_what_their_keys_need(load):
    spec = load(BASE + "repeats: 010 #ten\ncache: no\ntemperature: null\nbudget_usd: 1.50\nname:")
    assert (spec.repeats, spec.cache, spec.temperature, spec.budget_usd) == (10, False, None, 1.5)


def test_tool_parameters_keep_their_json_types(load):
    tool = "- name: t\n  parameters: {enum: [no, 007, '1', 1, 1.5, true, null], 2: {max: 1e3}}"
    parameters = load(f"{BASE}tools:\n{tool}").tools[0].parameters
    expected = {"enum": ["no", "007", "1", 1, 1.5, True, None], "2": {"max": 1000.0}}
    assert json.dumps(parameters) == json.dumps(expected)


def test_anchors_and_merges(load):
    rules = "rules:\n- &short {type: max_words, value: 5}\n- {<<: *short, value: 9}\n---\n"
    assert [rule.label for rule in load(BASE + rules).rules] == ["max_words 5", "max_words 9"]


def test_json_and_windows_files_give_the_same(load):
    assert load(json.dumps(FIELDS), "spec.JSON") == load(BASE) == parse(Spec, FIELDS)
    assert load("\ufeff" + BASE.replace("\n", "\r\n")) == load(BASE)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)
)
DEEP_BY_ALIAS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (BASE + "models: [c/d]", "line 4: the key 'models' is given twice"),
        (BOMB, "line 5: goes past the limit"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]", "line 2: goes past the limit"),
        (BASE + "name: " + "[" * 10_000, "line 4: is nested more deeply"),
        (DEEP_BY_ALIAS, "line 65: is nested more deeply"),
        ("a: &a [*a]", "line 1: .*names no anchor"),
        (BASE + 'name: "\\ud800"', "line 4: .*surrogates"),
        (BASE + "name: é\x1b", "line 4: holds a control character"),
        (BASE + "temperature: .nan", "line 4, temperature: must be a number"),
        (BASE + "budget_usd: inf", "line 4, budget_usd: must be a number"),
        (BASE + "tools: [{name: t, parameters: {a: .NaN}}]", "line 4: .NaN is not a finite"),
        (BASE + "name: !!python/object:os.system x", "line 4: has a YAML tag"),
        (BASE + "---\nname: x", "line 5: starts a second document"),
        (BASE + "name: {{who}}", "line 4: has a key that is not text.*quotes"),
        (
            HEAD + "scenarios:\n- Hi\n- Note: late",
            r"line 5, scenarios\[1\]: .*whole text in quotes",
        ),
        (HEAD + "scenarios:\n- input: Note: late", "line 4: .*whole text in quotes"),
        (HEAD + "scenarios:\n- é😀 order #12 is late", "line 4: YAML would drop '#12'"),
        (HEAD + "scenarios:\n- [URGENT] help", "line 4: .*in quotes"),
        (HEAD + 'scenarios:\n- "Hi\n- there\n', "line 4: .*quote is not closed"),
        (HEAD + "scenarios:\n\t- Hi", "line 4: .*spaces, not tabs"),
        (HEAD + "scenarios:\n- input: Hi\n  repeats: 3", "line 5, .*belongs at the top level"),
        (BASE + "rules:\n- type: no_list\nvalue: 3", "line 6, value: .*belongs under `rules`"),
        (BASE + "rules:\n- type: max_words", r"line 5, rules\[0\].value: is required"),
        (BASE + "rules:\n- type: max_word", "Did you mean 'max_words'"),
        (BASE + "granularity: lines", "line 4, granularity: .*Did you mean 'line'"),
        (BASE + "repeats: 9999", "line 4, repeats: is above the limit of 200"),
        (BASE + '"\\e[2J": 1', r"'\\x1b\[2J': unknown key"),
        (BASE.replace("[a/b]", "a/b"), r"line 2, models: must be a list.*\['a/b'\]"),
        (BASE + "prompt_file: p.md", "line 4, prompt_file: give either"),
        (HEAD + "scenario_file: s.csv", "line 3, .*Did you mean 'scenarios_file'"),
        (HEAD + "scenarios_file: [a, b]", "path of one file"),
        (HEAD + "scenarios_file: gone.csv", "gone.csv: can't be read"),
        ("", "must hold a spec"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals(load, text, said):
    with pytest.raises(BadInput, match=said):
        load(text)


def test_a_json_spec_names_the_line_too(load):
    with pytest.raises(BadInput, match="line 2, repeats: can't be true or false"):
        load(json.dumps({"repeats": True} | FIELDS, indent="\t"), "spec.json")


def test_files_are_relative_to_the_spec_and_options_replace_them(tmp_path):
    spec = load_spec(EXAMPLE / "spec.yaml")
    assert spec.prompt == (EXAMPLE / "prompt.md").read_text()
    assert len(spec.scenarios) == 8
    (tmp_path / "p.md").write_bytes(b'Reply as {"tier":2} for {who}\r\n')
    (tmp_path / "s.txt").write_text("Hi")
    (tmp_path / "spec.yaml").write_text(
        "prompt_file: p.md\nscenarios_file: gone.csv\nmodels: [a/b]"
    )
    for name in ("p.md", "spec.yaml"):
        spec = load_spec(tmp_path / name, tmp_path / "s.txt", ["c/d"])
        assert spec.prompt == 'Reply as {"tier":2} for {who}\r\n'
        assert (spec.scenarios[0].input, spec.models) == ("Hi", ["c/d"])
    with pytest.raises(BadInput, match="needs --scenarios FILE and --model"):
        load_spec(tmp_path / "p.md")
    with pytest.raises(BadInput, match="--model: must be PROVIDER/MODEL"):
        load_spec(tmp_path / "p.md", tmp_path / "s.txt", ["gpt"])


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"prompt_file": "p.md"}, "prompt_file: the API reads no files"),
        ({"scenarios": [{"id": "a", "input": "x"}] * 2}, "'a' is in `scenarios` twice"),
        ({"prompt": None, "segments": ["x" * (limits.MAX_PROMPT_CHARS // 2)] * 2}, "500,002"),
        ({"prompt": None, "segments": [{"text": {"c/d": "x"}}]}, "no text for the model a/b"),
        ({"prompt": None, "segments": [{"id": "a+b", "text": "x"}], "design": "factorial"}, "join"),
    ],
)
def test_documents_that_are_refused(fields, said):
    with pytest.raises(BadInput, match=said):
        parse(Spec, FIELDS | fields)


def test_default_ids_give_way_to_given_ones():
    segments = [{"id": "S1", "text": "a"}, "new", {"id": "S2", "text": "b"}, "c"]
    spec = parse(Spec, FIELDS | {"prompt": None, "segments": segments})
    assert [segment.id for segment in spec.segments] == ["S1", "S5", "S2", "S4"]


SCRAPS = [
    *"\n\n\r\t #:-'\"\\é😀\0\x85\u2028\ufeff\u00a0",
    "null",
    "1e3",
    "tRue",
    "<<",
    "---",
    "a" * 90,
]
awkward = st.lists(st.sampled_from(SCRAPS), max_size=8).map("".join)


@settings(max_examples=200)
@given(awkward, st.sampled_from([None, 0, 0.5]))
def test_any_spec_round_trips(load, text, temperature):
    body = text if text.strip() else text + "x"
    fields = {
        "segments": [{"text": body, "after": " \n", "lines": [1, 2]}, {"text": {"a/b": body}}],
        "scenarios": [body, {"title": text, "messages": [{"role": "user", "content": body}]}],
        "tools": [{"name": "null", "parameters": {text: [text, 1, 1e20, None, False, {}]}}],
        "rules": [{"type": "required_term", "term": body, "scenarios": ["T1"]}],
    }
    spec = parse(Spec, fields | {"models": ["a/b"], "temperature": temperature})
    assert load(spec_yaml(spec)) == spec


def test_defaults_are_left_out():
    written = spec_yaml(parse(Spec, FIELDS | {"repeats": 1, "confirm": True}))
    assert list(yaml.safe_load(written)) == ["prompt", "scenarios", "models", "confirm"]


@given(st.lists(awkward, min_size=1, max_size=4).map("Answer in under 9 words.".join))
def test_the_starter_of_any_prompt_loads_and_holds_it(load, tmp_path_factory, text):
    prompt = "x" + text.replace("\0", "")
    path = tmp_path_factory.getbasetemp() / "null.md"
    path.write_bytes(prompt.encode())
    spec = load(starter_spec(path, "line", None))
    assert assemble(spec.segments, spec.models[0]) == prompt


def test_the_starter_is_readable_and_has_the_rules_and_options(load):
    text = starter_spec(
        EXAMPLE / "prompt.md", "paragraph", None, ["c/d"], read_scenarios(EXAMPLE / "scenarios.csv")
    )
    assert text.startswith("# yaml-language-server: $schema=ablatio.schema.json\n")
    assert "text: |-\n      # Style\n\n      Keep your answers under 90 words.\n" in text
    spec, example = load(text), load_spec(EXAMPLE / "spec.yaml")
    assert (spec.models, spec.scenarios, spec.auto_rules) == (["c/d"], example.scenarios, False)
    assert spec.rules == propose_rules(example.prompt)
    assert (spec.rules[0].label, spec.rules[0].source.line) == ("max_words 90", 11)


def test_the_published_schema_is_current():
    """If not, write it anew with the command in docs/spec.md."""
    assert json.loads((ROOT / "docs" / "spec.schema.json").read_text()) == spec_file_schema()


def test_the_schema_takes_good_specs_and_no_others():
    validator = jsonschema_rs.validator_for(spec_file_schema())
    assert validator.is_valid(yaml.safe_load((EXAMPLE / "spec.yaml").read_text()))
    assert validator.is_valid(yaml.safe_load(starter_spec(EXAMPLE / "prompt.md", "line", None)))
    assert not validator.is_valid(FIELDS | {"repeat": 2})
    assert not validator.is_valid(yaml.safe_load(HEAD))
