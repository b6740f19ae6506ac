import pytest

from tests.service.proof.shop import Shop


@pytest.fixture
def shop(settings, store):
    opened = Shop(settings, store)
    yield opened
    opened.lease.release()
