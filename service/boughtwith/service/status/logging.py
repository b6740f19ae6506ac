"""How the roles log: text or JSON, with no secret, and no line that a user's text could forge.

Give a record's fields as `extra`.
"""

import json
import logging
import re
import sys
import threading
from datetime import UTC, datetime
from types import TracebackType
from typing import Any
from urllib.parse import unquote, unquote_plus

from pydantic import SecretStr

from boughtwith.service.settings import Settings, split_list

logger = logging.getLogger(__name__)

_NOT_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime", "color_message"}
_PASSWORDS_IN_URL = r"://[^:]*:([^?]+)@", r"password=([^&]+)"
_SHORT_SECRET = 8
"""A shorter one is hidden only as a whole word, or the log would be unreadable."""


def start_logging(settings: Settings, role: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings, role))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("boughtwith").setLevel(logging.INFO)
    logging.captureWarnings(True)
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda e: _log_uncaught(e.exc_type, e.exc_value, e.exc_traceback)
    sys.unraisablehook = lambda e: _log_uncaught(e.exc_type, e.exc_value, e.exc_traceback)


class Formatter(logging.Formatter):
    def __init__(self, settings: Settings, role: str) -> None:
        super().__init__()
        self._role, self._as_json = role, settings.log_format == "json"
        patterns = [
            re.escape(secret)
            if len(secret) >= _SHORT_SECRET
            else rf"(?<!\w){re.escape(secret)}(?!\w)"
            for secret in sorted(_secrets(settings), key=len, reverse=True)
        ]
        self._secret = re.compile("|".join(patterns) or "(?!)")

    def format(self, record: logging.LogRecord) -> str:
        message = self._hide(record.getMessage())
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else ""
        if not self._as_json:
            head = f"{self.formatTime(record)} {record.levelname} {message}"
            return "\n".join(map(_one_line, [head, *(f"  {line}" for line in trace.splitlines())]))
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "logger": record.name,
            "message": message,
        }
        for name, value in vars(record).items():
            if name not in _NOT_FIELDS:
                is_plain = value is None or isinstance(value, int | float)
                entry.setdefault(name, value if is_plain else self._hide(str(value)))
        return json.dumps(entry | ({"traceback": trace} if trace else {}))

    def _hide(self, text: str) -> str:
        return self._secret.sub("***", text)


def _secrets(settings: Settings) -> set[str]:
    secrets: set[str] = set()
    for name, value in settings:
        if isinstance(value, SecretStr):
            text = value.get_secret_value()
            if name.endswith("_url"):
                passwords = [one for form in _PASSWORDS_IN_URL for one in re.findall(form, text)]
                secrets.update(passwords, map(unquote, passwords), map(unquote_plus, passwords))
            elif name == "merchandiser_token":
                secrets.update(one.split(":", 1)[-1].strip() for one in split_list(text))
            else:
                secrets.update(split_list(text) if name.endswith("_token") else [text])
    return secrets - {""}


def _one_line(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def _log_uncaught(
    kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
) -> None:
    logger.critical("Uncaught %s", kind.__name__, exc_info=(kind, error or kind(), trace))
