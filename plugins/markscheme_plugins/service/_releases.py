"""The release commands as routes."""

from litestar import Router
from litestar.datastructures import State
from litestar.di import Provide

from . import _release_gate, _release_traffic, _release_versions
from ._promotions import Promotions
from ._release_replies import provide_call


async def _promotions(state: State) -> Promotions:
    promotions: Promotions = state.promotions
    return promotions


handlers = [
    Router(
        "/",
        route_handlers=[
            *_release_versions.handlers,
            *_release_gate.handlers,
            *_release_traffic.handlers,
        ],
        dependencies={"call": Provide(provide_call), "promotions": Provide(_promotions)},
        tags=["releases"],
    )
]
