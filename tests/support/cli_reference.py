"""Writes the reference part of docs/cli.md from `--help`: python -m tests.support.cli_reference"""

from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from ablatio.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- Generated from --help by `python -m tests.support.cli_reference`. -->\n"


def command_paths(command=None, path=()):
    yield path
    for name, child in getattr(command or get_command(app), "commands", {}).items():
        yield from command_paths(child, (*path, name))


def page():
    sections = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK]
    for path in command_paths():
        shown = CliRunner().invoke(app, [*path, "--help"], prog_name="ablatio", terminal_width=88)
        sections.append(f"### {' '.join(['ablatio', *path])}\n\n```text\n{shown.stdout}```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
