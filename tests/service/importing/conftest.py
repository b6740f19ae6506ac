import pytest

from boughtwith.service.reminer import loop
from tests.service.importing.shop import SECRET, Shop
from tests.service.running import running


@pytest.fixture
def shop(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CLEAN_UP_SECONDS", 0.05)
    with running(settings, customer_secret=SECRET) as service:
        yield Shop(service, tmp_path, monkeypatch)
