"""Find out which parts of a system prompt do the work."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ablatio.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    # Every process imports this package, and few of them need an HTTP client.
    if name == "Client":
        from ablatio.client import Client

        return Client
    raise AttributeError(f"module 'ablatio' has no attribute {name!r}")
