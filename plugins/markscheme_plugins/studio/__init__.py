"""Studio, the web page."""

import markscheme as ms

from .. import service

__all__: list[str] = []


@ms.hookimpl
def markscheme_routes() -> dict[str, str]:
    return {"studio": f"{__name__}._routes:handlers", "sign-in": service.SIGN_IN_ROUTES}
