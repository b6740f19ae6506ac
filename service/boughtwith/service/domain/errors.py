"""The service's own errors."""

from boughtwith.miner.errors import BoughtwithError


class SettingsError(BoughtwithError):
    """A setting is misspelt, invalid or missing."""


class InvalidInputError(BoughtwithError):
    """A request's content can't be used. Nothing of it was taken."""

    entries = 1
    """How many entries were refused. A body that could not be split counts as one."""


class OverLimitError(InvalidInputError):
    """A request's content is past a limit."""


class ConflictError(BoughtwithError):
    """It can't be done as things stand. Nothing was changed."""


class ForbiddenError(BoughtwithError):
    """The service wants another token for this call."""


class UnavailableError(BoughtwithError):
    """Redis or Kafka can't do it now. Unless it is permanent, trying again later may work."""


class RedisFullError(UnavailableError):
    """Redis has reached its memory limit."""


class PermanentError(UnavailableError):
    """Redis or Kafka refuses, and will until an operator removes the cause. It is no outage."""

    def __str__(self) -> str:
        return f"{super().__str__().rstrip('.')}. Waiting will not mend this."


class ClusterError(BoughtwithError):
    """Spark could not do the work."""


class FencedError(BoughtwithError):
    """A write was refused because another process has taken over the writer's place."""
