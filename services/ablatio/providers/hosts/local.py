"""Runs the local chat models, in a child process of the worker."""

from dataclasses import asdict

from ablatio.errors import AblatioError, BadInput
from ablatio.method.spec import Message
from ablatio.providers import wire
from ablatio.providers.hosts.host import Host, HttpRequest, HttpResponse
from ablatio.providers.types import ErrorKind, ProviderError

PUBLISHER = "huggingfacetb/"


class LocalHost(Host):
    default_url = "local"
    is_free = True

    def post(self, request: HttpRequest) -> HttpResponse:
        from ablatio.embedded.models import chat as local

        body = request.body
        if _plain(body["model"]) != _plain(local.MODEL):
            raise ProviderError(
                ErrorKind.UNKNOWN_MODEL,
                f"There is no model {self.name}/{body['model']}. "
                f"The local model is local/{local.MODEL}.",
            )
        try:
            messages = [Message(role=role, content=text) for role, text in body["messages"]]
            reply = local.complete(
                body["system"], messages, body["max_tokens"], body["temperature"]
            )
        except BadInput as error:
            raise ProviderError(ErrorKind.REJECTED, str(error)) from None
        except AblatioError as error:
            raise ProviderError(ErrorKind.UNREACHABLE, str(error)) from None
        except Exception as error:
            message = f"The local model failed: {error!r}"
            raise ProviderError(ErrorKind.TRANSIENT, message) from error
        return HttpResponse(200, wire.encode(asdict(reply)))


def _plain(name: str) -> str:
    """A model answers to its name in any case, with or without its publisher."""
    return name.lower().removeprefix(PUBLISHER)
