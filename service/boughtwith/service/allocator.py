"""Gives freed memory back to the system, which glibc by itself does only at a heap's end."""

import ctypes
import threading
import time

_TRIM_SECONDS = 5
"""Memory that was given back is slower to use again, so this isn't done after every job."""


def keep_trimming() -> None:
    """Otherwise a role would stay as large as its last import or full re-mine made it."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # macOS and musl have none.

    def repeat() -> None:
        while trim:
            time.sleep(_TRIM_SECONDS)
            trim(0)

    threading.Thread(target=repeat, name="trim", daemon=True).start()
