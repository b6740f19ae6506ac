"""`boughtwith mine`: rules or itemsets from files, with no server."""

import gc
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from boughtwith.miner._runtime.memory import MEGABYTE
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.large.remote import File, RemoteFile, named_as
from boughtwith.miner.files.options import FileOptions
from boughtwith.service.cli.destination import check_not_read, destination
from boughtwith.service.cli.file_options import cleanup_on_signal, read_files, with_file_options
from boughtwith.service.cli.listing import Listing
from boughtwith.service.cli.options import option_group
from boughtwith.service.cli.terminal import spinner, tell
from boughtwith.service.cli.thresholds import Thresholds
from boughtwith.service.cli.wording import counts_by_length
from boughtwith.service.domain.engines import EngineName
from boughtwith.service.spark import require_pyspark

if TYPE_CHECKING:
    from boughtwith.miner.apriori.sharding import DistributedBaskets
    from boughtwith.miner.baskets.baskets import Baskets

_LARGE_FILE_BYTES = 16 * MEGABYTE
TUNING = {
    # By default Polars reads in pieces so large that they double the memory and take longer.
    "POLARS_CSV_CHUNK_SIZE": str(MEGABYTE // 2),
    # Its allocator would keep what it has freed for another second, which is half of the run.
    "_RJEM_MALLOC_CONF": "muzzy_decay_ms:0",
    # Nothing here multiplies matrices, and OpenBLAS's threads would spin for 0.1 s.
    "OPENBLAS_NUM_THREADS": "1",
}
"""The libraries read these variables when they are imported."""

_Read = tuple["Baskets | DistributedBaskets", dict[str, str]]
"""The baskets, and their items' names."""


@with_file_options
@option_group("thresholds", Thresholds)
@option_group("listing", Listing)
def mine(
    files: list[File],
    options: FileOptions,
    thresholds: Thresholds,
    listing: Listing,
    names: Annotated[
        bool | None,
        typer.Option("--names/--no-names", help="Add product names. By default, in a table only."),
    ] = None,
    format: Annotated[
        Literal["table", "csv", "jsonl", "parquet"] | None,
        typer.Option(help="By default, what --output's extension says, or else a table."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="Write to this file."),
    ] = None,
    engine: Annotated[
        EngineName, typer.Option(help="With spark, a cluster's executors read and mine the files.")
    ] = "local",
) -> None:
    """Find the association rules in order files, highest lift first. Needs no server.

    Every rule that reaches the thresholds is printed. Without --min-support or --min-count, each
    length takes the lowest count, at least 3, that fits in memory.

    A FILE may also be a file, folder or glob under s3://, gs:// or hdfs://.

    Example: boughtwith mine orders.csv --min-support 0.01 --min-confidence 0.5
    """
    if thresholds.min_support is not None and thresholds.min_count is not None:
        raise InputError("Give --min-support or --min-count, not both.")
    if thresholds.min_support is not None and not 0 < thresholds.min_support <= 1:
        raise InputError("--min-support is a share above 0 and up to 1; for a number, --min-count.")
    listing.check(thresholds)
    if (listing.closed or listing.maximal) and engine == "spark":
        raise InputError("--closed and --maximal need --engine local.")
    if output == Path("-"):
        output = None
    if output:
        check_not_read(output, [file for file in files if isinstance(file, Path)])

    for name, value in TUNING.items():
        os.environ.setdefault(name, value)
    with _no_garbage_collection():
        from boughtwith.miner.files.report import counted
        from boughtwith.miner.results.writers import WRITERS, format_of

        chosen = format or (format_of(output) if output else "table")
        if chosen == "parquet" and not output and sys.stdout.isatty():
            raise InputError("Parquet is not for a terminal; name a file with --output.")
        listing.known_measures()  # A misspelt one must cost no mining.
        named = chosen == "table" if names is None else names

        # The destination comes first, so that a bad path costs no mining.
        with destination(output) as stream, ExitStack() as stack:
            if engine == "spark":
                baskets, item_names = stack.enter_context(_read_on_spark(files, options, named))
            else:
                with _downloaded(files) as paths:
                    baskets, item_names = _read_here(paths, options, named)
            with spinner("Mining"):
                frequent = thresholds.itemsets(baskets).with_names(item_names)
                found, table = listing.pick(frequent, thresholds)
            what = counted(found, "itemset" if listing.itemsets else "rule")
            tell(f"Found {what} with a count of at least {_least(frequent.min_counts)}.")
            WRITERS[chosen](table, stream)


@contextmanager
def _downloaded(files: list[File]) -> Iterator[list[Path]]:
    """The files, with a temporary copy in place of each remote one."""
    with ExitStack() as stack:

        def local(file: File) -> Path:
            if not isinstance(file, RemoteFile):
                return file
            stack.enter_context(cleanup_on_signal())
            folder = stack.enter_context(TemporaryDirectory(prefix="boughtwith-"))
            with spinner("Downloading"):
                copy = file.download(Path(folder))
            stack.enter_context(named_as(file, copy))
            return copy

        yield list(map(local, files))


def _read_here(files: list[Path], options: FileOptions, names: bool) -> _Read:
    import_module("boughtwith.miner.files.orders")  # first, so that no two threads import a module
    with ThreadPoolExecutor(1) as beside:
        if sum(path.stat().st_size for path in files if path.is_file()) > _LARGE_FILE_BYTES:
            beside.submit(_load_kernels)
        orders = read_files(files, options, times=False, names=names)
    return orders.baskets, orders.names


def _load_kernels() -> None:
    """Numba takes 0.6 s to start, and reading often leaves a core idle."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(usual / 50)  # The reader would wait that long after each call to Polars.
    try:
        from boughtwith.miner import Baskets, frequent_itemsets

        frequent_itemsets(Baskets.from_lists([["tea", "cup", "pot"]] * 3))
    finally:
        sys.setswitchinterval(usual)


@contextmanager
def _read_on_spark(files: list[File], options: FileOptions, names: bool) -> Iterator[_Read]:
    require_pyspark()
    from boughtwith.service.spark import files as spark_files
    from boughtwith.service.spark.connection import connect

    spark_files.check_paths(files)
    with connect() as spark:
        with spinner("Reading on Spark"):
            baskets, report = spark_files.read_files(spark, files, options, names=names)
        tell(str(report))
        yield baskets, report.names()


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Numba loads many objects and no garbage. Searching them, also on exit, takes 0.3 s."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _least(min_counts: list[int]) -> str:
    return f"{min_counts[0]:,}" if len(set(min_counts)) == 1 else counts_by_length(min_counts)
