"""What is wrong with an input, in words that repeat none of it."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from boughtwith.service.domain import limits


def plainly(cause: object) -> str:
    """The JSON parser's complaint in a user's words."""
    return str(cause).replace("recursion limit exceeded", f"nested over {limits.NESTING} deep")


def first_fault(error: ValidationError) -> ErrorDetails:
    return error.errors(include_url=False, include_context=False, include_input=False)[0]


def describe(fault: ErrorDetails, skip: int = 0) -> str:
    """As `field: cause`, without the input, which may hold customer details."""
    steps = fault["loc"][skip:]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    cause = plainly(fault["msg"].removeprefix("Value error, "))
    return f"{path.lstrip('.')}: {cause}" if path else cause
