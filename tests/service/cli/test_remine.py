import pytest
from typer.testing import CliRunner

from boughtwith.service.cli import make_app
from tests.service.running import running


@pytest.mark.slow
def test_orders_that_were_mined_before_the_command_are_said_to_be_served(settings):
    with running(settings) as service:
        service.sell(["ab"] * 5)
        service.remine()
        url = str(service.http.base_url)
        variables = {"BOUGHTWITH_URL": url, "BOUGHTWITH_ADMIN_TOKEN": "admin-token"}
        result = CliRunner().invoke(make_app(), ["remine"], env=variables)
    assert "Everything that has arrived was already mined." in result.stderr
    assert "from 5 baskets" in result.stdout
