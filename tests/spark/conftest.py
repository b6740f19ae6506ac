import pytest

from boughtwith.miner.files.large import cutting
from boughtwith.service.spark.connection import connect
from tests.servers.spark import spark_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with spark_cluster(tmp_path_factory.mktemp("spark")) as started:
        yield started


@pytest.fixture(scope="module")
def spark(cluster):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.environment.items():
            patch.setenv(name, value)
        patch.setattr(cutting, "_FEWEST_ROWS", 100)
        with connect() as context:
            yield context
