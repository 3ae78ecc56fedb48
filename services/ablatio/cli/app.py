"""The table of commands."""

import typer

from ablatio.cli import keys, serving

app = typer.Typer(
    help="Find out which parts of a system prompt do the work.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in serving.api, serving.worker, serving.flower, serving.migrate:
    app.command()(command)
app.add_typer(keys.app, name="keys")
