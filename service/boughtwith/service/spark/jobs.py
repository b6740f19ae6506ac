"""The ways in which work and data go through Spark."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from operator import add, itemgetter
from typing import Any, TypeVar

import polars as pl
from pyspark import RDD, Broadcast, SparkContext, StorageLevel

from boughtwith.service.domain.errors import ClusterError
from boughtwith.service.spark.connection import explained

T = TypeVar("T")
Task = TypeVar("Task")

NOTE = -1
"""In place of a bucket: the value is for the driver."""

_FAN_IN = 16
"""The most results that one process adds up."""


@explained()
def regroup(
    spark: SparkContext,
    tasks: "Sequence[Task] | RDD[Task]",
    emit: Callable[[Task], Iterable[tuple[int, Any]]],
    buckets: int,
) -> tuple["RDD[tuple[int, list[Any]]]", list[Any]]:
    """Shuffle the (bucket, value) pairs that tasks emit. Return the buckets, and the notes."""

    def grouped(number: int, pairs: Iterable[tuple[int, Any]]) -> list[tuple[int, list[Any]]]:
        return [(number, [value for _, value in pairs])] if number < buckets else []

    source = tasks if isinstance(tasks, RDD) else spark.parallelize(tasks, max(1, len(tasks)))
    shuffled = source.flatMap(_checked(emit)).partitionBy(buckets + 1, lambda bucket: bucket)
    notes = spark.runJob(shuffled, lambda pairs: map(itemgetter(1), pairs), [buckets])
    return shuffled.mapPartitionsWithIndex(grouped), notes


@explained()
def run_each(spark: SparkContext, work: Callable[[Task], T], tasks: Sequence[Task]) -> list[T]:
    if not tasks:
        return []
    batches = min(len(tasks), 4 * spark.defaultParallelism)
    return spark.parallelize(tasks, batches).map(_checked(work)).collect()


@explained()
def add_up(parts: "RDD[Any]", work: Callable[[Any], T], plus: Callable[[T, T], T] = add) -> T:
    """The sum of `work` over the parts, of which there must be one."""
    depth = math.ceil(math.log(max(2, parts.getNumPartitions()), _FAN_IN))
    return parts.map(work).treeReduce(plus, depth)


@explained()
def keep(parts: "RDD[T]") -> "RDD[T]":
    """Persist on the executors' disks, which Python reads as fast as the JVM's heap."""
    return parts.persist(StorageLevel.DISK_ONLY)


@contextmanager
def shared(spark: SparkContext, value: T) -> Iterator["Broadcast[T]"]:
    """Send a large value to each executor once."""
    with explained():
        sent = spark.broadcast(value)
        try:
            yield sent
        finally:
            sent.destroy()


def _checked(work: Callable[[Task], T]) -> Callable[[Task], T]:
    ours = _software()

    def checked(task: Task) -> T:
        if (theirs := _software()) != ours:
            raise ClusterError(f"An executor has {theirs}, but the driver has {ours}.")
        return work(task)

    return checked


def _software() -> str:
    """Orders are partitioned by Polars' hash, which only one build is sure to repeat."""
    build = pl.Series(["boughtwith"]).hash()[0]
    return f"boughtwith {version('boughtwith')} with Polars {pl.__version__} (hash {build:x})"
