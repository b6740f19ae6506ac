"""What the API and the process that reads an uploaded file tell each other."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from boughtwith.miner.files.options import FileOptions

UPLOAD_VARIABLE = "UPLOAD_FOR_BOUGHTWITH"
"""Holds the `Upload`, since anyone on the machine could read a token in a command line."""


class Upload(BaseModel):
    kind: Literal["orders", "products"]
    name: str
    modified: float | None
    options: FileOptions
    dry_run: bool
    sync: bool = False
    currency: str | None = None
    url: str
    token: str = Field(repr=False)


class Uploaded(BaseModel):
    dry_run: bool
    summary: list[str] = Field(description="What it did or would do, in sentences.")
    report: list[str] = Field(description="How the file was read, and any warnings.")
    import_id: int | None = None


class Choice(BaseModel):
    label: str
    options: dict[str, Any] = Field(description="The whole of `options` for the next try.")


class Stopped(BaseModel):
    detail: str = Field(description="The cause.")
    choices: list[Choice] = Field(default_factory=list, description="The options that would work.")


class Outcome(BaseModel):
    status: int
    answer: Uploaded | Stopped
