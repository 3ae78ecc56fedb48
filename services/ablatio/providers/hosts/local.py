"""Runs the local chat models, in a child process of the worker."""

from dataclasses import asdict

from ablatio.errors import AblatioError, BadInput
from ablatio.providers import wire
from ablatio.providers.hosts.host import Host, HttpRequest, HttpResponse
from ablatio.providers.types import ErrorKind, ProviderError


class LocalHost(Host):
    default_url = "local"
    is_free = True

    def post(self, request: HttpRequest) -> HttpResponse:
        from ablatio.embedded.models import chat as local

        body = request.body
        if not (model := local.model_named(body["model"])):
            raise ProviderError(
                ErrorKind.UNKNOWN_MODEL,
                f"There is no model {self.name}/{body['model']}. "
                f"The local models are {' and '.join(f'local/{name}' for name in local.MODELS)}.",
            )
        try:
            reply = local.complete(
                model, body["system"], body["messages"], body["max_tokens"], body["temperature"]
            )
        except BadInput as error:
            raise ProviderError(ErrorKind.REJECTED, str(error)) from None
        except AblatioError as error:
            raise ProviderError(ErrorKind.UNREACHABLE, str(error)) from None
        except Exception as error:
            message = f"The local model failed: {error!r}"
            raise ProviderError(ErrorKind.TRANSIENT, message) from error
        return HttpResponse(200, wire.encode(asdict(reply)))
