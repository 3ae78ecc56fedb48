"""What commands do with the results once an analysis is done."""

import re
from pathlib import Path

import typer

from ablatio import wording
from ablatio.cli import outputs
from ablatio.cli.terminal import print_json
from ablatio.cli.views.results import show_results
from ablatio.client import Client
from ablatio.documents import Status
from ablatio.errors import Conflict
from ablatio.method.results import Results


def present(
    status: Status,
    results: Results,
    as_json: bool,
    everything: bool = False,
    original: str | None = None,
) -> None:
    if as_json:
        print_json(results)
    else:
        show_results(status, results, everything, original)


def exit_unless_check_passed(results: Results) -> None:
    if results.check and (results.check.changes or not results.check.conclusive):
        raise typer.Exit(1)


def write_report(client: Client, id: str, path: Path | None, version: int | None = None) -> None:
    outputs.write(path, [client.report(id, version).encode()], "the report")


def write_pruned(results: Results, path: Path) -> None:
    """A model whose text differs from the first one's gets a file of its own, beside `path`."""
    pruned = results.pruned
    if pruned is None:
        raise Conflict("this analysis has no pruned prompt. `ablatio prune` makes one.")
    if not (pruned.verified or wording.has_unverified_cuts(results)):
        message = f"the pruned prompt is not verified, so {path} was not written."
        raise Conflict(f"{message} {pruned.reason or ''}".strip())
    outputs.write(path, [pruned.prompt.encode()], "the pruned prompt")
    for model, prompt in pruned.prompts.items():
        if prompt != pruned.prompt:
            own = path.with_stem(path.stem + "." + re.sub(r"[^\w.-]", "_", model))
            outputs.write(own, [prompt.encode()], f"the pruned prompt for {model}")
    if not pruned.verified:
        message = f"{path} was written as you asked, but it is not verified."
        raise Conflict(wording.sentences(message, pruned.reason))
