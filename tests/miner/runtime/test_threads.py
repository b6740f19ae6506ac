import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest

from boughtwith.miner._runtime import threads
from boughtwith.miner._runtime.threads import STEPS_PER_TASK, in_parallel, share_out


@pytest.fixture(autouse=True)
def _three_cores(monkeypatch):
    monkeypatch.setattr(threads, "core_count", lambda: 3)


def test_tasks_run_on_every_core_and_results_keep_their_order():
    together = threading.Barrier(3, timeout=60)

    def work(task):
        together.wait()
        return -task

    assert in_parallel(work, range(6)) == [0, -1, -2, -3, -4, -5]


def _meet():
    together = threading.Barrier(3, timeout=10)
    in_parallel(lambda _: together.wait(), range(3))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    _meet()
    child = multiprocessing.get_context("fork").Process(target=_meet)
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.slow
def test_a_thread_may_go_on_mining_after_the_main_thread_has_ended(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    script = """if True:
        import threading
        from boughtwith.miner._runtime.threads import in_parallel

        def work():
            threading.main_thread().join()
            print(in_parallel(abs, [-1, -2]))

        threading.Thread(target=work).start()
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1, 2]\n"


def test_a_task_may_run_tasks_of_its_own():
    assert in_parallel(lambda n: sum(in_parallel(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_little_work_stays_on_the_calling_thread():
    tasks = share_out(np.ones(1000, np.int64))
    assert in_parallel(lambda _: threading.current_thread(), tasks) == [threading.current_thread()]


def test_work_is_cut_by_its_steps_and_not_by_the_number_of_jobs():
    assert share_out(np.array([3, 1, 1, 1]) * (STEPS_PER_TASK // 3 + 1)) == [(0, 1), (1, 4)]


def test_a_failure_is_raised_and_stops_the_tasks_that_wait():
    started = []

    def work(task):
        started.append(task)
        raise KeyError(task)

    with pytest.raises(KeyError):
        in_parallel(work, range(100))
    assert len(started) <= 3
