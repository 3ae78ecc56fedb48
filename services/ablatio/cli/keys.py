"""Commands for the operator, who hands out keys. They work on the database, not over HTTP."""

from typing import Annotated

import typer

from ablatio.cli.options import Json, amount

app = typer.Typer(help="Create, list and revoke the keys of the API.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is.")]


@app.command()
def create(
    name: Name,
    admin: Annotated[bool, typer.Option("--admin", help="May change anyone's analyses.")] = False,
    monthly_budget: Annotated[
        float | None,
        typer.Option(metavar="USD", parser=amount, help="Pause the key's runs at this cost."),
    ] = None,
) -> None:
    """Create a key and print its token, which is shown only once."""
    from ablatio.cli import stack
    from ablatio.store import keys

    with stack.database():
        print(keys.create(name, admin, monthly_budget), flush=True)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the keys, without their tokens."""
    from ablatio.cli import stack
    from ablatio.cli.terminal import print_json
    from ablatio.cli.views.status import show_keys
    from ablatio.store import keys

    with stack.database():
        (print_json if as_json else show_keys)(keys.list_keys())


@app.command()
def budget(
    name: Name,
    usd: Annotated[str, typer.Argument(metavar="USD", help="An amount, or `none` for no limit.")],
) -> None:
    """Set what a key may spend in a calendar month."""
    from ablatio.cli import stack
    from ablatio.cli.terminal import note
    from ablatio.formatting import dollars
    from ablatio.store import keys

    limit = None if usd.lower() == "none" else amount(usd)
    with stack.database():
        keys.set_budget(name, limit)
    note(f"{name} may spend {'without limit' if limit is None else dollars(limit) + ' a month'}.")


@app.command()
def revoke(name: Name) -> None:
    """Stop a key from working, at once."""
    from ablatio.cli import stack
    from ablatio.cli.terminal import note
    from ablatio.store import keys

    with stack.database():
        keys.revoke(name)
    note(f"Revoked the key {name}.")
