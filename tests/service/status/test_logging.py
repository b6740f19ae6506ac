import json
import logging
import subprocess
import sys

import pytest

from boughtwith.service.settings import Settings
from boughtwith.service.status.logging import Formatter

SECRETS = {
    "admin_token": "hush-new, hush-old",
    "merchandiser_token": "ana:ana-knows-it",
    "metrics_token": "hush",
    "shopify_secret": "hush,shopify",
    "redis_url": "redis+sentinel://me:hush%2Fredis@a,b/main?sentinel_password=hush-sentinel",
}
FORGED = "a\n2027-01-01 00:00:00,000 INFO forged\r\x1b[2J\u2028\ud800"


def logged(log_format, text):
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.LogRecord("lib", logging.ERROR, "", 0, "Got %s", (text,), sys.exc_info())
    vars(record).update(partition=3, cause=text, role="not ours")
    return Formatter(Settings(log_format=log_format, **SECRETS), "miner").format(record)


def test_a_json_line_has_real_fields_and_keeps_any_text_inside_them():
    [line] = logged("json", FORGED).splitlines()
    entry = json.loads(line)
    assert (entry["level"], entry["role"], entry["partition"]) == ("error", "miner", 3)
    assert entry["message"] == f"Got {FORGED}"
    assert entry["time"].endswith("+00:00")
    assert "ValueError" in entry["traceback"]


def test_only_a_record_starts_a_line_of_text():
    first, *traceback = logged("text", FORGED).splitlines()
    assert r"ERROR Got a\n2027" in first
    assert traceback
    assert all(line.startswith("  ") for line in traceback)
    assert "".join([first, *traceback]).isprintable()


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_is_logged(log_format):
    text = " ".join([*SECRETS.values(), "xhush-oldx", "hush/redis", "ana-knows-it"])
    line = logged(log_format, text)
    assert "knows" not in line
    assert "hush" not in line
    assert "shopify" not in line
    assert "redis+sentinel://me:***@a,b" in line


@pytest.mark.parametrize(
    ("url", "passwords"),
    [
        ("redis://host:6379?password=hush@home", "hush@home"),
        ("redis://host?password=hush+now", "hush now"),
        ("redis+sentinel://:hush-main@a/b?sentinel_password=hush@home", "hush-main hush@home"),
    ],
)
def test_a_password_is_found_whatever_else_the_url_holds(url, passwords):
    record = logging.makeLogRecord({"msg": passwords})
    assert "hush" not in Formatter(Settings(redis_url=url), "api").format(record)


def test_libraries_warnings_and_crashes_are_logged_as_json():
    script = """
import logging, threading, warnings
from boughtwith.service.status.logging import start_logging
from boughtwith.service.settings import Settings
start_logging(Settings(log_format="json"), "api")
logging.getLogger("library").warning("two\\nlines")
warnings.warn("old")
(thread := threading.Thread(target=lambda: 1 / 0)).start()
thread.join()
[][0]
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    library, warning, thread, crash = map(json.loads, result.stderr.splitlines())
    assert (library["logger"], warning["logger"]) == ("library", "py.warnings")
    assert "ZeroDivisionError" in thread["traceback"]
    assert "IndexError" in crash["traceback"]
    assert result.returncode == 1
