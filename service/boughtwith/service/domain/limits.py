"""What the service refuses. Each limit is set well above what real shops bring."""

URL_BYTES = 65_535
"""A request's path and query. The HTTP parser sets this."""
HEAD_BYTES = 2**20
"""A request's headers, checked after each read from the socket."""
CONNECTIONS = 10_000
"""Open connections of one worker, if its limit on files allows as many."""
STALL_SECONDS = 30
"""The wait for a request's headers, and for each further part of its body."""
IDLE_SECONDS = 620
"""The wait for a connection's next request. A load balancer must be the one to close first."""
NESTING = 200
"""Levels of arrays and objects in JSON. The JSON parser sets this."""
BRACKETS = 500_000
"""Each `[` or `{` in a body of events or updates. Once parsed, one takes hundreds of bytes."""
CART_BRACKETS = 20_000
"""The same in a cart."""

BODY_BYTES = 16 * 2**20
"""A request to `POST /v1/events`."""
BATCH_EVENTS = 10_000
"""Events in one request."""
EVENT_BYTES = 900_000
"""One event, which must fit in a Kafka record."""
KAFKA_BATCH_BYTES = 128 * 2**20
"""A producer's batch in any topic, once it is unpacked."""
ID_LENGTH = 256
"""Characters in an id of any kind."""
BASKET_ITEMS = 5_000
"""Items in a basket or a cart."""
QUANTITY = 10**9
AMOUNT = 10**12
"""A price or a total."""
CART_EVENTS = 20_000
"""Events of one cart within the grace period."""
CART_LINES = 1_000_000
"""Items listed by one cart's updates and checkouts within the grace period."""
OPEN_CARTS = 1_000_000
"""Carts on one partition."""
BACKLOG_BYTES = 256 * 2**20
"""Unread events in the Redis Stream. Kafka has its own retention."""
FUTURE_SECONDS = 3_600
"""How far ahead of its receipt an event's time may be."""
DEAD_LETTERS = 1_000
"""Dead letters kept for each partition. All are counted."""
ORDER_ROWS = 10_000
"""A captured order's rows, deleted ones included, or the lines of one in a webhook."""
JOINED_ROWS = 5_000_000
"""Captured rows that are kept for placed orders. As many again may wait for their order."""
MAPPING_BYTES = 2**20
"""A mapping file."""
MAPPED_RECORD_BYTES = 16 * 2**20
"""The key or the value of a mapped topic's record, uncompressed."""
SCHEMA_BYTES = 16 * 2**20
"""A registry's schema, with all that it refers to."""
SCHEMA_REFERENCES = 500
"""The schemas that one refers to, directly or not."""

CART_BODY_BYTES = 2**20
"""A request to `POST /v1/recommendations`."""
EXPLAINED_RULES = 100_000
"""Rules listed in one explanation. All are counted."""
SUGGESTIONS = 1_000
"""Items in one answer."""
BATCH_CARTS = 100
"""Carts in one request."""
BATCH_SUGGESTIONS = 10_000
"""The limits of those carts, added up."""
QUEUE_SECONDS = 2
"""A cart's wait behind others of its size."""
HISTORY_MILLISECONDS = 100
"""A cart's wait for its customer's history."""

RECORDED_SUGGESTIONS = 20
"""The first suggestions of an answer, which are recorded as shown."""
CART_SUGGESTIONS = 200
"""Products recorded for one cart between its checkouts."""
WAITING_ANSWERS = 50_000
"""Records in one worker that Redis has yet to take."""
WAITING_ANSWER_BYTES = 32 * 2**20
"""Records in Redis that the joiner has yet to save."""
REMEMBERED_ANSWERS = 1_000_000
"""Records of carts without an order, which one may still join."""
TEST_ENTRIES = 1_000_000
"""Orders and customers in the tests whose results may still change."""
ENDED_TEST_DAYS = 7
"""How long a test that has ended still takes checkouts, edits and cancellations."""
KEPT_TESTS = 20
"""Tests whose results are kept."""

CATALOG_BODY_BYTES = 16 * 2**20
"""A request to `POST /v1/admin/catalog`."""
CATALOG_UPDATES = 10_000
"""Updates in one request."""
CATALOG_UPDATE_BYTES = 2**18
"""One update."""
CATALOG_ITEMS = 2_000_000
"""Items in the catalogue, which every worker holds in memory."""
NAME_LENGTH = 1_000
"""Characters in an item's name."""
LINK_LENGTH = 2_048
"""Characters in an item's image or url."""
PINS = 100
"""Pins on one item."""
NEVER_WITH = 1_000
"""Ids in one item's `never_with`."""
NEVER_WITH_OWNERS = 5_000
"""Items whose `never_with` names one id. A cart that holds it must bar them all."""

UNDO_DAYS = 7
"""How long an import can be undone."""
UNDO_IMPORTS = 10
"""Imports of one kind, orders or catalogue, that can be undone."""
UNDO_ENTRIES = 1_000_000
"""Orders or items that later imports of its kind may hold while an import can be undone."""
LISTED_IMPORTS = 100
"""Imports that stay listed once they can't be undone."""
PREVIEW_ORDERS = 200_000
"""Orders in one request that is compared with the stored ones."""
UPLOAD_BYTES = 256 * 2**20
"""An uploaded file, as it is sent."""
UNPACKED_ORDERS_BYTES = 2 * 2**30
"""An uploaded file of orders, once it is unpacked from gzip."""
UPLOADS_AT_ONCE = 2
"""Uploads that one worker receives or has read."""

KEPT_CHANGES = 2_000
"""Listed changes of one author and one kind."""
KEPT_CHANGED_ITEMS = 50_000
"""The items of those changes, added up."""
LISTED_EDITS = 20
"""Items whose fields are shown with one change."""

SEARCH_LENGTH = 1_000
"""Characters in a search."""
PAGE_ROWS = 1_000
"""Products or rules on one page."""
PAGE_SUGGESTIONS = 50
"""The `limit` of a product's page."""
CHECKED_PAGES = 5_000
"""Products whose suggestions are looked through to find where another is suggested."""
NEIGHBOURS = 100
"""Neighbours in one graph."""
