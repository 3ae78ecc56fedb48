"""The pruned prompt: what was cut, and what that saves."""

import difflib

from rich.panel import Panel

from ablatio.cli.terminal import hanging, heading, out, styled
from ablatio.formatting import count
from ablatio.method.results import Pruned

DIFF_COLOURS = {"-": "red", "+": "green", "@": "dim"}


def show_savings(pruned: Pruned) -> None:
    heading("Pruned prompt")
    reason = f" {pruned.reason}" if pruned.reason else ""
    saved = pruned.tokens_before - pruned.tokens_after
    if not pruned.verified:
        out.print(styled(("Not verified, so don't use it.", "bold red"), reason))
    elif not pruned.removed:
        out.print(f"Nothing can be cut on this evidence.{reason}")
    else:
        out.print(
            styled(
                (f"Saves about {count(saved, 'token')}", "bold green"),
                f" a call, {saved / max(pruned.tokens_before, 1):.0%} of the prompt "
                f"({pruned.tokens_before:,} → {pruned.tokens_after:,}), "
                f"by cutting {', '.join(pruned.removed)}. "
                f"Verified as a whole on fresh calls.{reason}",
            )
        )


def show_prompt(prompt: str) -> None:
    out.print()
    out.print(Panel(prompt.strip(), border_style="dim", expand=False))


def show_diff(before: str, after: str) -> None:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    rows = []
    for line in list(lines)[3:]:  # The file names and the first hunk's header say nothing new.
        mark, text = ("…", "") if line.startswith("@") else (line[0], line[1:])
        colour = DIFF_COLOURS.get(line[0], "")
        rows.append((styled((mark, colour)), styled((text, colour))))
    if rows:
        out.print()
        out.print(hanging(*rows))
