"""Turns every error into one line."""

from typing import get_args

from fastapi import HTTPException
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from boughtwith.service.domain.errors import (
    ConflictError,
    InvalidInputError,
    OverLimitError,
    PermanentError,
    UnavailableError,
)
from boughtwith.service.domain.faults import describe, first_fault

Refused = (
    HTTPException
    | ValidationError
    | RequestValidationError
    | InvalidInputError
    | ConflictError
    | UnavailableError
)
REFUSED: tuple[type[Refused], ...] = get_args(Refused)


def refusal(error: Refused) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
    if isinstance(error, InvalidInputError):
        return JSONResponse(
            {"detail": str(error)}, 413 if isinstance(error, OverLimitError) else 422
        )
    if isinstance(error, ConflictError):
        return JSONResponse({"detail": str(error)}, 409)
    if isinstance(error, PermanentError):
        return JSONResponse({"detail": str(error)}, 500)
    if isinstance(error, UnavailableError):
        return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "2"})
    if isinstance(error, ValidationError):
        detail = describe(first_fault(error))
    else:
        detail = describe(error.errors()[0], skip=1)  # FastAPI's paths start with "query".
    return JSONResponse({"detail": detail}, 422)
