import gc
import os
import warnings

import pytest

from boughtwith.service.event_log.kafka.tokens import tokens_for


@pytest.fixture(scope="module")
def _failed_sockets():
    """kafka-python leaves them to the collector, which might not come before pytest exits."""
    yield
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """Made-up credentials in the environment, and no other place where AWS's library may look."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "missing"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUPKEYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    yield
    tokens_for.cache_clear()
