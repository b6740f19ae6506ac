"""A function's results by its argument, for lookups that each answer makes many times."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """It starts afresh when full. `lru_cache` would write to three other entries at each hit.

    >>> lengths = Memo(len, most=2)
    >>> lengths["a"], lengths["bb"], lengths["ccc"], lengths
    (1, 2, 3, {'ccc': 3})
    """

    def __init__(self, function: Callable[[Key], Value], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._function(key)
        return value
