"""When the reader stops and suggests options, the sets of them that would work."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import FileOptions

_TRIAL_BYTES = 2**25
"""Files up to this size are read again with each suggestion, to see what more they need."""
_DEPTH = 3

_TEXT = r'"(?:\\.|[^"\\`])*"'
_NAME = "|".join(FileOptions.__annotations__)
_ASSIGNMENT = re.compile(rf"({_NAME})=({_TEXT}|\[{_TEXT}(?:, {_TEXT})*\])")
KEYWORDS = re.compile(rf"`(?:({_NAME})|(?:{_ASSIGNMENT.pattern}(?:, )?)+)`")
"""File options in an error: one name, which is the first group, or some with their values."""

Options = dict[str, Any]


def find_choices(
    error: InputError, files: Sequence[Path], read: Callable[[Options], object]
) -> tuple[str, list[Options]]:
    """Every cause that was met, and the choices. `read` tries the files with further options."""
    can_try = all(map(Path.is_file, files))
    can_try = can_try and sum(file.stat().st_size for file in files) <= _TRIAL_BYTES
    causes = {str(error): None}

    def completed(cause: str, given: Options, depth: int) -> Iterator[Options]:
        for more in filter(None, (assigned(match[0]) for match in KEYWORDS.finditer(cause))):
            try:
                if can_try:
                    read(given | more)
            except InputError as further:
                causes[str(further)] = None
                if depth < _DEPTH:
                    yield from completed(str(further), given | more, depth + 1)
            else:
                yield given | more

    choices = {repr(choice): choice for choice in completed(str(error), {}, 1)}
    return ". After that: ".join(causes), list(choices.values())


def assigned(keywords: str) -> Options:
    try:
        return {name: json.loads(value) for name, value in _ASSIGNMENT.findall(keywords)}
    except ValueError:  # a file's own text
        return {}
