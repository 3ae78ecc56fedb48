"""Commands for the operator, who hands out keys. They work on the database, not over HTTP."""

from typing import Annotated

import typer

app = typer.Typer(help="Create, list and revoke the keys of the API.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose key it is.")]


@app.command()
def create(
    name: Name,
    admin: Annotated[bool, typer.Option("--admin", help="May change anyone's analyses.")] = False,
    monthly_budget: Annotated[float | None, typer.Option(metavar="USD", min=0)] = None,
) -> None:
    """Create a key and print its token, which is shown only once."""
    from ablatio.cli import stack
    from ablatio.store import keys

    with stack.database():
        print(keys.create(name, admin, monthly_budget))


@app.command("list")
def list_keys() -> None:
    """List the keys."""
    from ablatio.cli import stack
    from ablatio.store import keys

    with stack.database():
        for key in keys.list_keys():
            print(key.name)


@app.command()
def revoke(name: Name) -> None:
    """Stop a key from working, at once."""
    from ablatio.cli import stack
    from ablatio.store import keys

    with stack.database():
        keys.revoke(name)
