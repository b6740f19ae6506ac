"""How the mapped topics are getting on."""

from boughtwith.service.status.models import TopicStatus
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_topics import read_topic

COUNTS = ("mapped", "passed_over", "rejected", "missed", "unjoined")


def topic_status(store: Store, name: str) -> TopicStatus:
    stored = read_topic(store, name)
    partitions = stored.progress.values()
    return TopicStatus(
        topic=name,
        state="paused" if stored.problem else "reading" if stored.ends else "stopped",
        cause=stored.problem,
        partitions=len(stored.ends.offsets) if stored.ends else None,
        lag=stored.unread(stored.ends) if stored.ends else None,
        **{count: sum(getattr(one, count) for one in partitions) for count in COUNTS},
    )
