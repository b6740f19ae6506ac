"""Plain threads for kernels that release the GIL.

Numba's own parallel back ends abort after a fork or when two callers use them at once.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from boughtwith.miner._runtime.arrays import Int64s

Task = TypeVar("Task")
Result = TypeVar("Result")

STEPS_PER_TASK = 200_000
"""The least work, in steps of about a nanosecond, that repays handing it to a thread."""

_TASKS_PER_CORE = 8
"""Estimates of work are rough, so a thread that is done early needs more to take."""
_MOST_THREADS = 256
"""The pool starts one only when none is idle."""


def core_count() -> int:
    """The cores that this process may use. Spark tells each task its share in OMP_NUM_THREADS."""
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(share):
        return int(share)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def share_out(steps: Int64s) -> list[tuple[int, int]]:
    """Cut a list of jobs, given the steps each takes, into ranges of about equal work."""
    done = steps.cumsum()
    total = int(done[-1]) if len(done) else 0
    if 0 < total < 2 * STEPS_PER_TASK:
        return [(0, len(steps))]
    tasks = min(total // STEPS_PER_TASK, _TASKS_PER_CORE * core_count())
    cuts = done.searchsorted(np.arange(1, tasks) * (total // max(tasks, 1)), "right")
    return list(pairwise(sorted({0, *cuts.tolist(), len(steps)})))


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work(task)` for each task, started in order on every core. One task needs no thread.

    After a failure or Ctrl-C no more are started, and the error is raised once all have ended.
    """
    if len(tasks) == 1:
        return [work(tasks[0])]
    waiting = iter(range(len(tasks)))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def take_tasks() -> None:
        try:
            while not failures and (number := next(waiting, None)) is not None:
                results[number] = work(tasks[number])
        except BaseException as failure:
            failures.append(failure)

    others = []
    with suppress(RuntimeError):  # A pool takes no work once the main thread has ended.
        for _ in tasks[1 : core_count()]:
            others.append(_pool(os.getpid()).submit(take_tasks))
    take_tasks()
    for other in others:
        if not other.cancel():  # One that has not started has nothing left to take.
            other.result()
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(tasks))]


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Starting a thread takes as long as a small task. A forked process needs a pool of its own."""
    return ThreadPoolExecutor(_MOST_THREADS)
