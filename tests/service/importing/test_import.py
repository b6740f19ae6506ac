"""What `import` puts on the wire, seen by a loopback HTTP server that records it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import BoughtwithError, InputError
from boughtwith.miner.files.large import external_sort
from boughtwith.service.cli import make_app
from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.made_up_ids import comparable
from boughtwith.service.importing import sending
from tests.waiting import eventually

LINES = "order,sku,date\nB,tea,2024-03-02 10:00\nC,007,\nA,tea,1970-01-02\nB,cup,2024-03-02 10:00\n"


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/v1/imports/made-up":
            return self.answer(200, **self.server.report)
        self.send_response(200)
        self.end_headers()
        none = comparable(orders.SCHEMA.to_frame(), pl.lit(0, pl.Int64))
        none = none.with_columns(source=pl.lit(""), cancelled=False)
        return self.wfile.write(orders.arrow_of(none))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/v1/imports"):
            return self.answer(201, id=7)
        status = self.server.statuses.pop(0) if self.server.statuses else 202
        if status == 202:
            self.server.bodies.append(body)
        return self.answer(status)

    def answer(self, status, **fields):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"detail": f"status {status}", **fields}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.bodies, server.statuses, server.report = [], [], {}
        monkeypatch.setenv("BOUGHTWITH_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(sending, "RETRY_PAUSES", (0.001, 0.002))
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        (tmp_path / "orders.csv").write_text(text)
        saved = datetime(2025, 1, 1, microsecond=1500, tzinfo=UTC).timestamp()
        os.utime(tmp_path / "orders.csv", (saved, saved))
        command = ["import", str(tmp_path / "orders.csv"), *options]
        return CliRunner().invoke(make_app(), command, catch_exceptions=False)

    return run


def events(server):
    return [json.loads(line) for body in server.bodies for line in body.splitlines()]


def test_orders_are_sent_as_checkouts_oldest_first(server, run):
    result = run(LINES)
    checkout = {"type": "checkout", "_import": 7}
    dated = checkout | {"_as_of": datetime(2025, 1, 1, microsecond=1500, tzinfo=UTC).timestamp()}
    dated["_reach"] = datetime(2024, 3, 2, 10, tzinfo=UTC).timestamp()
    assert events(server) == [
        dated | {"order_id": "A", "time": "1970-01-02T00:00:00.000Z", "items": ["tea"]},
        dated | {"order_id": "B", "time": "2024-03-02T10:00:00.000Z", "items": ["cup", "tea"]},
        checkout
        | {"order_id": "C", "time": "2025-01-01T00:00:00.000Z", "items": ["007"], "updated_at": 0},
    ]
    assert result.stdout == (
        "Sent 3 orders, from 1970-01-02 to 2024-03-02. "
        "To serve them at once, run: boughtwith remine\n"
    )


def test_a_file_without_ids_sends_the_same_events_each_time(server, run):
    run("tea,cup\ntea\n")
    run("tea,cup\ntea\n")
    first, second = server.bodies
    assert first == second
    assert len({event["order_id"] for event in events(server)}) == 2


@pytest.mark.parametrize(
    ("limit", "value", "sizes"),
    [("BATCH_EVENTS", 3, [3, 3, 1]), ("BRACKETS", 9, [4, 3]), ("BODY_BYTES", 270, [2, 2, 2, 1])],
)
def test_batches_stay_within_the_limits(server, run, monkeypatch, limit, value, sizes):
    monkeypatch.setattr(limits, limit, value)
    run("order,sku\n" + "".join(f"o{n},tea\n" for n in range(7)))
    assert [len(body.splitlines()) for body in server.bodies] == sizes
    assert [event["order_id"] for event in events(server)] == [f"o{n}" for n in range(7)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([f"{'z' * (limits.ID_LENGTH + 1)},tea,"], "has an id of more than"),
        ([f"Z,{'z' * (limits.ID_LENGTH + 1)},"], "'Z' has an item id of more than"),
        ([f"Z,{n}," for n in range(limits.BASKET_ITEMS + 1)], "'Z' has more than"),
        ([f"Z,{n:0{limits.ID_LENGTH}}," for n in range(limits.BASKET_ITEMS)], "bytes as an event"),
        ([f"Z,tea,{datetime.now(UTC) + timedelta(days=1)}"], "'Z' is dated .* in the future"),
        (["Z,tea,1969-12-31"], "'Z' is dated 1969-12-31, before 1970"),
    ],
    ids=["order id", "item id", "items", "bytes", "future", "past"],
)
def test_nothing_is_sent_if_any_order_is_past_a_limit(server, run, monkeypatch, rows, cause):
    monkeypatch.setattr(limits, "BATCH_EVENTS", 1)
    with pytest.raises(InputError, match=cause):
        run(LINES + "\n".join(rows))
    assert server.bodies == []


def test_a_file_of_nothing_but_returns_is_refused(server, run):
    with pytest.raises(InputError, match="no purchases"):
        run("order,sku,quantity,date\nA,tea,-1,2024-01-01\n")


def test_a_busy_service_is_tried_again_for_a_while(server, run):
    server.statuses = [503, 502]
    assert "Waiting for the service" in run(LINES).stderr
    assert len(events(server)) == 3
    server.statuses = [503, 503, 503]
    with pytest.raises(UnavailableError):
        run(LINES)


def test_a_refusal_is_not_tried_again(server, run):
    server.statuses = [422]
    with pytest.raises(BoughtwithError, match="status 422"):
        run(LINES)
    assert server.bodies == []


def test_an_interrupted_import_sends_the_same_events_again_and_leaves_no_files(
    server, run, monkeypatch, tmp_path
):
    monkeypatch.setattr(limits, "BATCH_EVENTS", 1)
    monkeypatch.setattr(external_sort, "_HELD_LINES", 1)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    server.statuses = [202, 202, 500]
    with pytest.raises(BoughtwithError):
        run(LINES)
    run(LINES)
    assert [event["order_id"] for event in events(server)] == ["A", "B", "A", "B", "C"]
    assert server.bodies[:2] == server.bodies[2:4]
    assert list(scratch.iterdir()) == []


def test_a_cancelled_order_is_taken_back_but_not_one_that_may_yet_be_paid(server, run):
    result = run("order,sku,status\nA,tea,Cancelled\nB,tea,Pending\nC,tea,Failed\n")
    assert events(server) == [
        {"type": "order_cancelled", "order_id": "A", "time": 1735689600.0015, "_import": 7}
    ]
    assert result.stdout.startswith("Sent 0 orders, and 1 cancellation.")


def test_an_order_without_an_id_of_its_own_is_never_cancelled(server, run):
    run("id,items,status\n1,tea|cup,cancelled\n2,tea|pot,paid\n")
    assert [event["type"] for event in events(server)] == ["checkout"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["import", "inspect"])
@pytest.mark.slow
def test_a_command_ended_by_a_signal_leaves_no_files(server, tmp_path, command, number):
    # The tests themselves may run under nohup.
    program = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
    program += "from boughtwith.service.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", program, command, "-"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        eventually(lambda: list(tmp_path.glob("*/piped")))
        process.send_signal(number)
    assert process.returncode == -number
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("report", "sent", "told"),
    [
        (
            {"customers": {"enabled": True}},
            "17850",
            "Sent the ids of 1 customer. The service keeps",
        ),
        ({"customers": {"enabled": False}}, None, "Dropped the ids of 1 customer, since"),
        ({}, "17850", "The service drops them unless"),
    ],
)
def test_customers_are_sent_unless_the_service_would_drop_them(server, run, report, sent, told):
    server.report = report
    result = run("order,sku,CustomerID\nA,tea,17850.0\nA,cup,17850\nB,tea,nan\n")
    assert [event.get("customer_id") for event in events(server)] == [sent, None]
    assert "customer = CustomerID" in result.stderr
    assert told in result.stdout
    assert "17850" not in result.output


def test_an_overlong_customer_id_stops_the_import_without_being_shown(server, run):
    with pytest.raises(InputError, match="Order 'A' has a customer id of more than") as refusal:
        run(f"order,sku,customer_id\nA,tea,{'private' * limits.ID_LENGTH}\n")
    assert "private" not in str(refusal.value)
    assert not server.bodies
