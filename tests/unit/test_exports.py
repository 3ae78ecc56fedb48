import csv
import io
import itertools
import json
import shutil
import subprocess
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pytest

from ablatio.documents import CallRecord, Spending
from ablatio.exports import csv_lines, jsonl_lines
from ablatio.method.evidence import Condition
from ablatio.method.studies import study_of
from tests.support.scoring import experiment_of

COLUMNS = (
    "run_id timestamp scenario_id scenario_title model model_id condition has_S1 has_=S2 rep "
    "input_chars input_chars_used chars words sentences paragraphs mean_sentence_words "
    "type_token_ratio bold_spans italic_spans headers bullets numbered code_spans questions "
    "exclamations em_dashes ellipses commas_per_sentence identity_claim identity_claimed_as "
    "is_error finish_reason hit_token_cap had_thinking thinking_blocks thinking_chars "
    "reasoning_tokens reasoning_chars reasoning_text response"
)
FORMULAS = ["=7*6", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "\n =1", "＝1+1", "-1\n=2"]
AWKWARD = ['a,"b";=1\r\n=2\rd', "é 退货 🙂", "\\u0000", "-0.25", "it's", "x" * 140_000]
EXPERIMENT = experiment_of(
    segments=[
        {"id": "task", "text": "Do.", "pinned": True},
        {"id": "S1", "text": "a"},
        {"id": "=S2", "text": "b"},
    ],
    scenarios=[{"id": "T1", "title": "@team", "input": "0123456789"}],
    max_input_chars=4,
)
CONDITIONS = {
    c.name: c for c in [*study_of(EXPERIMENT).conditions(), Condition("old", text="Old.")]
}


def call(output="Hi", **fields):
    usual = {"model": "xai/grok-4", "condition": "full", "scenario": "T1", "status": "done"}
    return CallRecord(id=1, repeat=1, round=0, output=output, **usual | fields)


def export(calls, lines=csv_lines):
    return b"".join(lines("run1", EXPERIMENT, CONDITIONS, calls))


def table(calls):
    return pd.read_csv(io.BytesIO(export(calls)))


def test_the_columns_are_there_even_with_no_calls():
    assert " ".join(table([]).columns).startswith(COLUMNS + " ")


def test_a_row():
    usage = Spending(**dict.fromkeys(Spending.model_fields, 5) | {"cost_usd": 0.25})
    answered = call(
        "Grok here. **Hi**",
        condition="without_S1",
        answered_at=datetime(2026, 1, 2, tzinfo=UTC),
        model_version="grok-4-0709",
        reasoning="hmm",
        usage=usage,
    )
    expected = {
        "run_id": "run1",
        "timestamp": "2026-01-02T00:00:00+00:00",
        "scenario_title": "'@team",
        "model_id": "grok-4-0709",
        "has_S1": False,
        "has_=S2": True,
        "input_chars": 10,
        "input_chars_used": 4,
        "words": 3,
        "bold_spans": 1,
        "identity_claim": "correct",
        "had_thinking": True,
        "reasoning_tokens": 5,
        "reasoning_text": "hmm",
        "cost_usd": 0.25,
    }
    assert table([answered]).iloc[0][list(expected)].to_dict() == expected


def test_failed_cut_off_unfinished_and_short_calls_differ():
    rows = table(
        [
            call(None, status="failed", error="HTTP 500"),
            call("Well, the", finish_reason="length", hit_token_cap=True),
            call(None, status="pending", condition="old"),
            call("No.", finish_reason="stop"),
        ]
    )
    assert rows.is_error.tolist() == [True, False, False, False]
    assert rows.hit_token_cap.tolist() == [False, True, False, False]
    assert rows.words.fillna(-1).tolist() == [-1, -1, -1, 1]
    assert rows.response[1] == "Well, the"
    assert rows.has_S1.isna().tolist() == [False, False, True, False]


def test_text_survives_in_csv():
    texts = [*AWKWARD, "a\0b", "a\ud83db", *FORMULAS]
    expected = [*AWKWARD, "a␀b", "a\\ud83db", *(f"'{text}" for text in FORMULAS)]
    assert table(map(call, texts)).response.tolist() == expected


def test_every_column_of_text_is_guarded():
    hostile = dict.fromkeys(["output", "error", "reasoning", "model_version", "condition"], "=1")
    text = export([call(**hostile, finish_reason="=1")]).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert cells.count("'=1") == 6
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_json_lines_are_exact():
    texts = [*AWKWARD, *FORMULAS, "\0", "\ud83d", "a\u2028b", ""]
    calls = [call(text, answered_at=datetime.now(UTC), condition="without_S1") for text in texts]
    lines = [json.loads(line) for line in export(calls, jsonl_lines).decode().splitlines()]
    assert [line["output"] for line in lines] == texts
    assert (lines[1]["without"], lines[1]["measures"]["words"]) == (["S1"], 4)


@pytest.mark.parametrize("lines", [csv_lines, jsonl_lines])
def test_memory_does_not_grow_with_the_rows(lines):
    calls = itertools.repeat(call(reasoning="x" * 20_000), 500)
    tracemalloc.start()
    size = sum(map(len, lines("run1", EXPERIMENT, CONDITIONS, calls)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 10


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_runs_no_cell(tmp_path):
    (tmp_path / "calls.csv").write_bytes(export(map(call, [*FORMULAS, *AWKWARD[:-1], "\0=1"])))
    (tmp_path / "control.csv").write_text('"=7*6"\n')
    # Split at commas, semicolons and tabs, as its import dialog does, and evaluate formulas.
    options = "CSV:44/59/9,34,76,1,,0,false,true,false,false,false,0,true"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", f"--infilter={options}", "--convert-to", "ods"]
    subprocess.run([*command, "calls.csv", "control.csv"], cwd=tmp_path, check=True)
    sheet, control = (
        zipfile.Path(tmp_path / f"{name}.ods", "content.xml").read_text(encoding="utf-8")
        for name in ("calls", "control")
    )
    assert "table:formula" in control
    assert "table:formula" not in sheet
    assert sheet.count(">run1<") == len(FORMULAS) + len(AWKWARD)
    assert "é 退货 🙂" in sheet
    assert 'office:value="-0.25"' in sheet
