"""Wires up one role, and keeps it running through transient failures."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.allocator import keep_trimming
from boughtwith.service.domain.errors import (
    FencedError,
    PermanentError,
    SettingsError,
    UnavailableError,
)
from boughtwith.service.event_log import open_log
from boughtwith.service.event_log.kafka.upgrade import refuse_to_switch_topic
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.settings import Settings, variable
from boughtwith.service.spark import require_pyspark
from boughtwith.service.status.heartbeat import SILENT_SECONDS, Heartbeat
from boughtwith.service.status.logging import start_logging
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health.failures import Role, note_failure

if TYPE_CHECKING:
    from boughtwith.service.reminer.engines import OpenEngine

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1
RECHECK_SECONDS = 5
"""A role tries again this long after a permanent error, so that a fix needs no restart."""
_LONGEST_SHOWN = 60
"""This caps the seconds. With a long schedule, a fixed error would otherwise show for hours."""
# A refused write can't tell these apart.
_FENCED = "Lost its place: this process was held up, another took over, or Redis lost data"


def run_role(role: Role, settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT, once the work in hand is stored."""
    start_logging(settings, role)
    try:
        if settings.logs_to_kafka:
            # If Redis is away, the log makes this check before its first use.
            with closing(Store(settings)) as store, suppress(UnavailableError):
                refuse_to_switch_topic(settings, store)
        if role == "api":
            from boughtwith.service.api.hosting.server import serve

            mapped_topics(settings)  # A faulty mapping stops start-up.
            serve(settings)
        else:
            _run_loop(role, settings)
    except BoughtwithError as error:
        if settings.log_format == "text":
            raise
        logger.critical("%s", error)
        sys.exit(1)


def consume(settings: Settings, stop: threading.Event, heartbeat: Heartbeat | None = None) -> None:
    from boughtwith.service.consumer.loop import Consumer

    heartbeat = heartbeat or Heartbeat()
    with closing(Store(settings)) as store, closing(open_log(settings, store)) as log:
        _keep_running(
            "consumer",
            lambda: Consumer(settings, store, log, heartbeat).run(stop),
            store,
            stop,
            heartbeat,
        )


def map_topics(
    settings: Settings, stop: threading.Event, heartbeat: Heartbeat | None = None
) -> None:
    """Each topic has a thread, so that one that is missing or paused holds up no other."""
    from boughtwith.service.event_log.kafka.topic import Topic
    from boughtwith.service.mapper.loop import Mapper
    from boughtwith.service.mapping.translator import Translator

    if not (names := mapped_topics(settings)):
        raise SettingsError(f"Set {variable('kafka_mapping')} to a mapping that names a topic.")
    heartbeat, loops = heartbeat or Heartbeat(), [Heartbeat() for _ in names]
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(settings)))
        log = stack.enter_context(closing(open_log(settings, store)))
        for name, its_own in zip(names, loops, strict=True):
            translator = stack.enter_context(closing(Translator.from_settings(settings)))
            topic = stack.enter_context(closing(Topic(settings, name)))
            work = partial(Mapper(settings, store, log, topic, translator, its_own).run, stop)
            keeping = partial(_keep_running, "mapper", work, store, stop, its_own)
            stack.enter_context(_beside(keeping, stop))
        while not stop.wait(_RETRY_SECONDS):
            heartbeat.follow(loops)


def remine(settings: Settings, stop: threading.Event, heartbeat: Heartbeat | None = None) -> None:
    from boughtwith.service.histories.loop import keep_histories
    from boughtwith.service.proof.loop import keep_results
    from boughtwith.service.reminer.loop import run_reminer

    heartbeat = heartbeat or Heartbeat()
    engine, heartbeat.computes_elsewhere = engine_for(settings), settings.engine == "spark"
    with (
        closing(Store(settings)) as store,
        closing(open_log(settings, store)) as log,
        ExitStack() as stack,
    ):
        keepers = [partial(keep_results, settings, store, stop)]
        if key := settings.customer_key():
            keepers.append(partial(keep_histories, settings, key, store, log, stop))
        for keep in keepers:
            its_own = Heartbeat()
            keeping = partial(_keep_running, "miner", partial(keep, its_own), store, stop, its_own)
            stack.enter_context(_beside(keeping, stop))
        work = partial(run_reminer, settings, store, log, stop, heartbeat, engine)
        _keep_running("miner", work, store, stop, heartbeat, settings.longest_remine_wait)


def engine_for(settings: Settings) -> "OpenEngine":
    if settings.engine == "local":
        from boughtwith.service.reminer.engines import LocalEngine

        return LocalEngine
    require_pyspark()
    from boughtwith.service.spark.window import SparkEngine

    return SparkEngine


def _run_loop(role: Literal["mapper", "consumer", "miner"], settings: Settings) -> None:
    keep_trimming()
    stop = threading.Event()
    heartbeat = Heartbeat(silent_seconds=settings.stretched(SILENT_SECONDS))
    for number in (signal.SIGINT, signal.SIGTERM):
        # Another thread sets the event, since the interrupted one may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    with ExitStack() as stack:
        if settings.probe_port:
            from boughtwith.service.api.hosting.probe_server import serving_probes
            from boughtwith.service.api.hosting.sockets import listen

            listener = stack.enter_context(listen(settings.host, settings.probe_port))
            stack.enter_context(serving_probes(listener, settings, role, heartbeat))
        if role == "miner" and settings.engine == "local":
            from boughtwith.service.kernels import warm_up_mining

            # After an install, this compiles while the API does, and before the first orders come.
            warm_up = partial(warm_up_mining, settings, settings.customer_tag())
            threading.Thread(target=warm_up, name="warm-up").start()
        loops = {"mapper": map_topics, "consumer": consume, "miner": remine}
        loops[role](settings, stop, heartbeat)


@contextmanager
def _beside(work: Callable[[], None], stop: threading.Event) -> Iterator[None]:
    """Run it in a thread. If it or the block fails, the other stops too."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        running.add_done_callback(lambda _: stop.set())
        try:
            yield
        finally:
            stop.set()
    running.result()


def _keep_running(
    role: Role,
    work: Callable[[], None],
    store: Store,
    stop: threading.Event,
    heartbeat: Heartbeat,
    idle_seconds: float = 0,
) -> None:
    """`idle_seconds` is how long the work may wait before it tries again what had failed."""
    while not stop.is_set():
        try:
            store.check()
            work()
        except PermanentError as error:
            heartbeat.active, seconds = (
                False,
                3 * RECHECK_SECONDS + min(idle_seconds, _LONGEST_SHOWN),
            )
            heartbeat.fail(str(error), seconds)
            note_failure(store, role, error, seconds)
            stop.wait(RECHECK_SECONDS)
        except (UnavailableError, FencedError) as error:
            heartbeat.active, waiting = False, isinstance(error, UnavailableError)
            cause = str(error) if waiting else _FENCED
            heartbeat.note_retry(cause, "Starting again from what is stored", waiting=waiting)
            stop.wait(_RETRY_SECONDS)
