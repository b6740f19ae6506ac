"""Errors whose message is written for the user, and is shown without a traceback."""


class BoughtwithError(Exception):
    """Something that the user can put right. The message names the cause."""


class InputError(BoughtwithError, ValueError):
    """A file, basket or option can't be used as given.

    The message names a file option as Python spells it, in backticks: `layout="lines"`. The
    command line rewrites that as its flag, and makes a whole command of any that has a value.
    """

    def __init__(self, message: str, *, row: int | None = None, file: object = None) -> None:
        super().__init__(message)
        self.row, self.file = row, file
        """Where the fault is, as far as that is known."""


class TooLargeError(BoughtwithError):
    """The result asked for would not fit in the memory allowed."""
