"""Signing in and out. The cookie holds the token, where no script can read it."""

import re
from typing import Annotated

from fastapi import Form, Request, Response

from ablatio.api.pages.routing import COOKIE, go_to, page, page_router
from ablatio.errors import Unauthorized
from ablatio.store import keys

router = page_router(signed_in=False)

STAY_SIGNED_IN_SECONDS = 30 * 86_400
# A second slash, or a backslash, would make a browser take it for another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def form(next: str = "/") -> Response:
    return page("sign_in.html", next=next, problem=None)


@router.post("/sign-in")
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    token = token.strip()
    try:
        keys.authenticate(token)
    except Unauthorized:
        return page("sign_in.html", 401, next=next, problem="This token is unknown or revoked.")
    response = go_to(next if _OWN_PATH.fullmatch(next) else "/")
    # The origin tells of HTTPS even when a proxy ends it.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE, token, STAY_SIGNED_IN_SECONDS, secure=secure, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(COOKIE)
    response.headers["Clear-Site-Data"] = '"storage"'  # Drafts of the form are kept there.
    return response
