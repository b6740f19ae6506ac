"""Long work that a server does beside its requests calls a `Pause` between short steps."""

from collections.abc import Callable

Pause = Callable[[], None]


def no_pause() -> None:
    pass
