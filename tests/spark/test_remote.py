"""Files in a real S3 store, a real HDFS and an emulator of Google Cloud Storage."""

import io
import sys
from contextlib import contextmanager

import polars as pl
import pytest
from hdfs_native import Client
from polars.testing import assert_frame_equal
from pyarrow import fs

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions, read_orders
from boughtwith.miner.files.large import cutting, remote
from boughtwith.miner.files.large.remote import RemoteFile, find_files
from boughtwith.miner.files.large.slices import Slice
from boughtwith.service.spark.files import read_files
from tests.e2e.processes import User
from tests.miner.files.test_slices import lines_of, slices_of
from tests.servers.hdfs import hdfs_cluster
from tests.servers.object_stores import GcsEmulator, S3Server
from tests.servers.process import HOST, free_port
from tests.spark.shop import orders, write_large_csv

BASKETS = pl.DataFrame({"items": list(orders(3_000))}).with_row_index("order_id", 100)
LINES = BASKETS.explode("items", empty_as_null=False).rename({"items": "sku"})
DAYS = {
    f"days/day={day}/part-0.csv": LINES.filter(pl.col("order_id") % 3 == day).write_csv().encode()
    for day in range(3)
}
OTHERS = {"days/_SUCCESS": b"x", "days/_temporary/0.csv": b"x", "days/.crc": b"x", "days/none": b""}


class Stores:
    def __init__(self, s3, gcs, hdfs):
        self.environment = s3.environment | gcs.environment
        self.roots = {"s3": "s3://shop", "s3a": "s3a://shop", "gs": "gs://shop", "hdfs": hdfs}
        endpoint = s3.environment["AWS_ENDPOINT_URL_S3"]
        self._s3 = fs.S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True)
        self._s3.create_dir("shop")
        self._gcs, self.hdfs = gcs, Client(hdfs)

    def put(self, name, data):
        if data:  # The emulator takes no empty object.
            self._gcs.put(name, data)
        for out in (self._s3.open_output_stream(f"shop/{name}"), self.hdfs.create(f"/{name}")):
            with out:
                out.write(data)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    with (
        S3Server(folder / "s3") as s3,
        GcsEmulator(folder / "gcs") as gcs,
        hdfs_cluster(folder) as hdfs,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in (s3.environment | gcs.environment).items():
            patch.setenv(name, value)
        started = Stores(s3, gcs, hdfs)
        for name, data in (DAYS | OTHERS).items():
            started.put(name, data)
        yield started


@pytest.fixture(scope="module")
def large(stores, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    csv = write_large_csv(folder / "orders.csv")
    lines = pl.read_csv(csv).with_columns(pl.col("order_id").forward_fill())
    ids = pl.int_range(len(lines)).cast(pl.String)  # so that the descriptions take up room
    lines = lines.with_columns(pl.col("description") + ids)
    lines.write_parquet(folder / "orders.parquet", compression="uncompressed", row_group_size=900)
    for path in folder.iterdir():
        stores.put(path.name, path.read_bytes())
    return folder


@pytest.mark.parametrize("scheme", ["s3", "s3a", "gs", "hdfs"])
def test_files_folders_and_globs_are_found(stores, scheme, tmp_path):
    root = stores.roots[scheme]
    expected = [RemoteFile(f"{root}/{name}", len(data)) for name, data in DAYS.items()]
    for pattern in ("days", "days/", "days/*", "d*/day=?/*.csv"):
        assert find_files(f"{root}/{pattern}") == expected
    assert find_files(f"{root}/days/day={{0,2}}") == expected[::2]
    assert find_files(expected[1].url) == [expected[1]]
    assert expected[1].download(tmp_path).read_bytes() == DAYS["days/day=1/part-0.csv"]
    for url in (f"{root}/nothing.csv", f"{root}/days/*.json", root.replace("shop", "no") + "/x"):
        with pytest.raises(InputError, match="no such file, folder or bucket"):
            find_files(url)


@pytest.mark.parametrize("scheme", ["s3", "hdfs"])
@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet"])
def test_a_task_fetches_only_its_share_of_a_large_file(stores, large, monkeypatch, scheme, name):
    monkeypatch.setattr(cutting, "_FEWEST_ROWS", 100)
    monkeypatch.setattr(cutting, "_BLOCK_BYTES", 2**18)
    [file] = find_files(f"{stores.roots[scheme]}/{name}")
    slices, fetched, opened = slices_of(file, tasks=5), [], RemoteFile.open
    assert len(slices) == 5

    class Counted(io.RawIOBase):
        def __init__(self, stream):
            self.seek, self.tell, self._read = stream.seek, stream.tell, stream.read
            self.readable = stream.readable

        def read(self, size):
            fetched.append(len(data := self._read(size)))
            return data

    @contextmanager
    def counted(file, mode):
        with opened(file, mode) as stream:
            yield Counted(stream)

    assert_frame_equal(lines_of(slices), lines_of([Slice(large / name)]))
    monkeypatch.setattr(RemoteFile, "open", counted)
    lines_of(slices[2:3])
    assert file.size / 10 < sum(fetched) < file.size / 2.5


def test_the_command_prints_the_same_from_every_store(stores, cluster, tmp_path):
    user, roots = User(tmp_path), stores.roots
    LINES.write_csv(tmp_path / "orders.csv")
    expected = user.run("mine", "orders.csv", "--format", "csv")
    assert expected.count("\n") > 1_000
    paths = f"{roots['s3a']}/days/day=0", f"{roots['gs']}/*/day=1/*", f"{roots['hdfs']}/days/*2"
    command = "mine", *paths, "--format", "csv"
    assert user.run(*command, **stores.environment) == expected
    given = (f"--conf spark.executorEnv.{name}={it}" for name, it in stores.environment.items())
    environment = stores.environment | cluster.environment
    environment["PYSPARK_SUBMIT_ARGS"] = f"{' '.join(given)} pyspark-shell"
    assert user.run(*command, "--engine", "spark", **environment) == expected


def test_executors_split_a_remote_file(stores, large, spark):
    spark.environment.update(stores.environment)
    expected = read_orders(large / "orders.csv").baskets
    for url in ("s3://shop/orders.csv", f"{stores.roots['hdfs']}/orders.parquet"):
        baskets, _ = read_files(spark, find_files(url), FileOptions(), names=False)
        assert baskets.ids == list(expected.ids)
        assert baskets.item_counts.tolist() == expected.item_counts.tolist()
        assert baskets.size_counts.tolist() == expected.size_counts.tolist()


def test_a_refusal_is_one_line_without_credentials(stores, tmp_path):
    def refusal(url, command="mine", **changes):
        said = User(tmp_path).refusal(command, url, **stores.environment | changes)
        assert "dummy" not in said
        return said

    assert "access was refused" in refusal("s3://shop/days", AWS_SECRET_ACCESS_KEY="dummy-wrong")
    assert "must not hold credentials" in refusal("s3a://dummy:dummy/key@shop/days")
    assert "Only `mine`" in refusal("s3://shop/days", "inspect")
    stores.put("private.csv", b"order_id,sku,quantity\n1,a,1\n1,b,1,x\n")
    assert "s3://shop/private.csv: row 3" in refusal("s3://shop/private.csv")
    for name in ("shared/open.csv", "shared/closed/orders.csv"):
        stores.put(name, DAYS["days/day=0/part-0.csv"])
    stores.hdfs.set_permission("/shared/closed", 0o700)
    shared = f"{stores.roots['hdfs']}/shared"
    assert "access was refused" in refusal(shared, HADOOP_USER_NAME="guest")
    assert "refused" in refusal(f"hdfs://{HOST}:{free_port()}/days")


def test_a_missing_library_is_named(stores, monkeypatch):
    remote._file_system.cache_clear()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"need pyarrow: pip install 'boughtwith\[remote\]'"):
        find_files("s3://shop/days")
