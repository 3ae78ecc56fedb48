"""One request through Voyage's SDK. That is slow to import, so import this only when it is needed.

It uses the layer under the SDK's `Client`, which gives neither a response's body nor its headers.
"""

from urllib3.exceptions import MaxRetryError
from voyageai.api_resources.api_requestor import APIRequestor
from voyageai.error import APIConnectionError, Timeout
from voyageai.version import VERSION

from ablatio.providers.hosts.host import (
    HttpError,
    HttpRequest,
    HttpResponse,
    NotConnected,
    TimedOut,
)


def post(request: HttpRequest, key: str, base_url: str | None, seconds: float) -> HttpResponse:
    """With no address, the SDK picks one by the key, as MongoDB's keys are for its own host."""
    requestor = APIRequestor(key, base_url)  # type: ignore[no-untyped-call]
    try:
        received = requestor.request_raw(
            "post",
            request.path,
            params=request.body,
            supplied_headers={"User-Agent": f"voyageai-python/{VERSION}", **request.headers},
            request_timeout=seconds,
        )
    except (APIConnectionError, Timeout) as error:
        # The SDK raises these whether or not the request went out. It retries only to connect.
        cause = error.__cause__ or error
        if any(isinstance(reason, MaxRetryError) for reason in cause.args):
            raise NotConnected(str(cause)) from None
        if isinstance(error, Timeout):
            raise TimedOut from None
        raise
    headers = {name.lower(): value for name, value in received.headers.items()}
    response = HttpResponse(received.status_code, received.content, headers)
    if response.status >= 400:
        raise HttpError(response)
    return response
