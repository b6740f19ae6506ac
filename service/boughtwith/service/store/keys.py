"""Every Redis key. Keys that one script touches share a {hash tag}, as a cluster requires."""

from typing import NamedTuple


class PartitionKeys(NamedTuple):
    state: str
    """Hash: `owner`, `writes`, `progress` (JSON) and `deleted_orders`."""
    carts: str
    """Hash: cart id to JSON."""
    baskets: str
    """Stream of packed chunks."""
    dead_letters: str
    """List of JSON, newest first."""
    forgotten: str
    """Set of the digests that its events have forgotten."""
    sales: str
    """Stream of the chunks that the joiner has yet to save."""


class TopicKeys(NamedTuple):
    owners: str
    """Hash: partition to its owner's token."""
    progress: str
    """Hash: partition to JSON."""
    dead_letters: str
    """List of JSON, newest first."""
    rereads: str
    truncations: str
    """Hash of JSON: each table's last truncation, after the topic and partition that told of it."""
    ends: str
    """JSON: the topic's id and end offsets. It expires unless a mapper renews it."""
    problem: str
    """Why reading is paused. It expires too."""


class ProofKeys(NamedTuple):
    state: str
    """Hash: the running `test`, its `share`, when a worker of it was last `heard`, and counts."""
    tests: str
    """Hash: each test that may still change, to its share."""
    answers: str
    """Stream of the workers' batches."""
    recording: str
    """Exists while carts are being recorded."""
    saved: str
    """List: the joiner's state, in pieces."""
    draft: str
    """List: the next `saved`."""
    results: str
    """Hash: test to JSON."""
    lease: str


class CustomerKeys(NamedTuple):
    state: str
    """Hash: `fingerprint` of the secret, the last `write`, and how many imports are `undone`."""
    histories: str
    """Hash: digest to JSON."""
    orders: str
    """Hash: order id to its chunks and customers, packed."""
    chunks: str
    """Hash: partition and entry to the chunk's order ids, as compressed JSON."""
    shortened: str
    """Hash: the digests whose full history has lost an order, so that an older one may fit."""


class OrderPartKeys(NamedTuple):
    state: str
    """Hash: `revision`, `horizon`, and the rows that are `placed` and `waiting`."""
    orders: str
    """Hash: order id to its rows, as JSON."""
    places: str
    """Hash: a row's digest to its orders' ids, as JSON."""
    placed: str
    """Sorted set of order ids, by the order's time."""
    waiting: str
    """Sorted set of the other order ids, by their versions."""
    buyers: str
    """Hash: order id to its customer's digest."""
    bought: str
    """Sorted set: each of those digests, followed by its order's id."""
    marks: str
    """Hash: the start of a mark, to the rest of each such mark of the orders that were let go."""
    turn: str
    """Exists while a mapper joins."""


class VersionKeys(NamedTuple):
    rules: str
    """Hash: antecedent to its packed rules."""
    items: str
    """List of item ids. An item's code is its position."""
    about: str
    """Hash: `info` (JSON), `item_counts` and `sales` (packed),
    and `partial` if it has only `undo`."""
    undo: str
    """Hash: antecedent to its packed rules, where the next newer version differs. See undo.py."""


class Keys:
    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self.format = f"{namespace}:format"
        self.partitions = f"{namespace}:partitions"
        self.api_workers = f"{namespace}:api-workers"
        self.history = f"{namespace}:history"
        self.history_turn = f"{namespace}:history-turn"

        # The log shares partition 0's hash tag, so that a failover keeps their offsets together.
        log = f"{namespace}:{{p0}}:log"
        self.log_entries = f"{log}:entries"
        self.log_state = f"{log}:state"
        self.log_lease = f"{log}:lease"

        self._rules = rules = f"{namespace}:{{rules}}"
        self.miner_lease = f"{rules}:lease"
        self.versions = f"{rules}:versions"
        self.begun_versions = f"{rules}:begun"
        self.confirmed_at = f"{rules}:confirmed-at"
        self.paused = f"{rules}:paused"
        self.last_error = f"{rules}:last-error"
        self.order_counts = f"{rules}:order-counts"
        self.runs = f"{rules}:runs"
        self.waiting_jobs = f"{rules}:waiting-jobs"
        self.last_request = f"{rules}:last-request"
        self.overruled_jobs = f"{rules}:overruled-jobs"

        # So do the rows of orders, with the mapper's offsets.
        parts = f"{namespace}:{{p0}}:parts"
        self.order_parts = OrderPartKeys(*(f"{parts}:{name}" for name in OrderPartKeys._fields))

        self._catalog = catalog = f"{namespace}:{{catalog}}"
        self.catalog_entries = f"{catalog}:entries"
        self.catalog_changes = f"{catalog}:changes"
        self.catalog_revision = f"{catalog}:revision"
        self.catalog_marks = f"{catalog}:marks"
        self.change_list = f"{catalog}:change-list"
        self.change_index = f"{catalog}:change-index"
        self.change_counts = f"{catalog}:change-counts"
        self.imports = f"{catalog}:imports"
        self.import_marks = f"{catalog}:import-marks"
        self.done_imports = f"{catalog}:done-imports"
        self.undone_imports = f"{catalog}:undone-imports"

        customers = f"{namespace}:{{customers}}"
        self.customers = CustomerKeys(*(f"{customers}:{name}" for name in CustomerKeys._fields))
        self.erased = f"{customers}:erased"
        self.keeper_lease = f"{customers}:lease"

        self.proof = ProofKeys(*(f"{namespace}:{{proof}}:{name}" for name in ProofKeys._fields))

    def partition(self, number: int) -> PartitionKeys:
        start = f"{self._namespace}:{{p{number}}}"
        return PartitionKeys(
            *(f"{start}:{name.replace('_', '-')}" for name in PartitionKeys._fields)
        )

    def topic(self, topic: str) -> TopicKeys:
        """They share the stream's hash tag, so that a failover keeps offsets and events in step."""
        start = f"{self._namespace}:{{p0}}:topic:{topic}"
        return TopicKeys(*(f"{start}:{name.replace('_', '-')}" for name in TopicKeys._fields))

    def version(self, version: str) -> VersionKeys:
        return VersionKeys(*(f"{self._rules}:{version}:{name}" for name in VersionKeys._fields))

    def change(self, number: int) -> str:
        """Hash: item to the steps that a change made in its fields."""
        return f"{self._catalog}:change:{number}"

    def imported(self, import_id: int) -> str:
        """The same for an import."""
        return f"{self._catalog}:imported:{import_id}"

    def outcomes(self, stage: str) -> str:
        return f"{self._namespace}:outcomes:{stage}"

    def failure(self, role: str) -> str:
        return f"{self._namespace}:failure:{role}"

    def finished_job(self, job: str) -> str:
        return f"{self._rules}:job:{job}"
