"""Who makes a call, as their token tells."""

from typing import Literal, NamedTuple

Role = Literal["admin", "merchandiser", "ingest", "read", "metrics", "anyone"]

ADMIN, WEBHOOK = "admin", "webhook"


class Caller(NamedTuple):
    name: str
    """A merchandiser's own, and otherwise the role's."""
    role: Role

    @property
    def gets_exact_figures(self) -> bool:
        return self.role in ("admin", "read", "merchandiser")

    @property
    def may_name_customers(self) -> bool:
        return self.role in ("admin", "read")


ANYONE = Caller("anyone", "anyone")
