"""Long work that a server does beside its requests calls a `Pause` between short steps."""

from collections.abc import Callable, Iterator

Pause = Callable[[], None]


def no_pause() -> None:
    pass


def in_steps(start: int, end: int, size: int, pause: Pause) -> Iterator[slice]:
    """Slices that cover the range, with a pause before each and after the last.

    >>> ["abcdefg"[step] for step in in_steps(1, 6, 2, no_pause)]
    ['bc', 'de', 'f']
    """
    for at in range(start, end, size):
        pause()
        yield slice(at, min(at + size, end))
    pause()
