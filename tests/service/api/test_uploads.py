import gzip
import json
import socket
import tempfile

import pytest

from boughtwith.service.api.routes import uploads
from boughtwith.service.domain import limits
from tests.service.running import ADMIN, running
from tests.waiting import eventually

ANA = {"Authorization": "Bearer ana-token"}
ORDERS = "order_id,item,date\n" + "".join(
    f"{order},{item},01/02/2024\n" for order in range(1, 5) for item in ("tea", "cup")
)


@pytest.fixture
def service(settings, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    with running(settings, merchandiser_token="ana:ana-token") as started:
        monkeypatch.setattr(tempfile, "tempdir", str(scratch))
        yield started
    assert not list(scratch.iterdir())


def upload(service, kind, content, expect=200, headers=ADMIN, **params):
    url = f"/v1/admin/uploads/{kind}"
    response = service.http.post(url, content=content, headers=headers, params=params)
    assert response.status_code == expect, response.text
    return response.json() | {"change": int(response.headers.get("X-Change-Id", 0))}


def test_orders_stop_with_choices_and_are_then_previewed_imported_and_undone(service):
    stop = upload(service, "orders", ORDERS, 422, name="../my orders.csv")
    assert "boughtwith-upload" not in stop["detail"]
    assert "`" not in stop["detail"]
    choices = {one["label"]: one["options"] for one in stop["choices"]}
    asked = {"name": "orders.csv", "options": json.dumps(choices["date order: dmy"])}

    preview = upload(service, "orders", ORDERS, dry_run=True, **asked)
    assert preview["summary"][0] == "Orders: 4 new, 0 changed, 0 the same."
    assert service.admin("GET", "changes")["changes"] == []
    done = upload(service, "orders", ORDERS, **asked)
    assert done["summary"][0] == "Sent 4 orders, from 2024-02-01 to 2024-02-01."
    service.remine()
    assert service.status()["baskets"] == 4

    undo = service.admin("POST", f"changes/{done['change']}/undo")
    assert (undo["undoes"], undo["summary"]) == (done["change"], "Undid the import of orders.csv.")
    service.remine()
    assert service.status()["baskets"] == 0


def test_a_merchandisers_products_are_listed_under_their_name_and_undone(service):
    done = upload(service, "products", "item,name\ntea,Thé\n", headers=ANA, name="range.csv")
    [listed] = service.admin("GET", "changes?item=tea")["changes"]
    assert (listed["id"], listed["who"], listed["can_undo"]) == (done["change"], "ana", True)
    assert [(edit["before"], edit["after"]) for edit in listed["edits"]] == [(None, "Thé")]
    assert service.http.post(f"/v1/admin/changes/{done['change']}/undo", headers=ANA).is_success
    service.admin("GET", "catalog/tea", 404)


def test_advice_names_the_forms_fields_and_no_flag(service):
    late = upload(service, "orders", "order_id,item,date\n1,tea,2999-01-01\n", 422)
    assert "check “time zone” and “date order”" in late["detail"]
    service.sell(["ab", "cd"])
    products = "item,name\n1,Tea\n2,Cup\n"
    assert "with “item column”" in upload(service, "products", products, dry_run=True)["report"][-1]
    assert "--" not in upload(service, "products", products, 422, sync=True)["detail"]


def test_a_preview_that_its_caller_leaves_is_ended(service, monkeypatch, tmp_path):
    started = tmp_path / "started"
    (tmp_path / "endless.py").write_text(
        f"import pathlib, time; pathlib.Path({str(started)!r}).touch(); time.sleep(300)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(uploads, "_READER", "endless")
    url = service.http.base_url
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/admin/uploads/orders?dry_run=true HTTP/1.1\r\nHost: a\r\n"
            b"Content-Length: 1\r\nAuthorization: Bearer admin-token\r\n\r\nx"
        )
        eventually(started.exists)
    eventually(lambda: not any((tmp_path / "scratch").iterdir()))


def test_products_that_unpack_past_the_limit_are_refused(service):
    packed = gzip.compress(b"item,name\n") + gzip.compress(b"\n" * 2**20) * 256
    assert "once it is unpacked" in upload(service, "products", packed, 422)["detail"]
    assert upload(service, "products", gzip.compress(b"item,name\ntea,Tea\n"))["import_id"]


@pytest.mark.slow
def test_orders_that_unpack_past_the_limit_are_refused(service):
    packed = gzip.compress(b"order,sku\n") + gzip.compress(b"\n" * 2**20) * 2048
    assert "2,048 MiB once it is unpacked" in upload(service, "orders", packed, 422)["detail"]


def test_unknown_options_and_files_past_the_limit_are_refused_unread(service, monkeypatch):
    assert "colour" in upload(service, "orders", ORDERS, 422, options='{"colour": 1}')["detail"]
    url = service.http.base_url
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/admin/uploads/orders HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n"
            b"Authorization: Bearer admin-token\r\n\r\n" % (limits.UPLOAD_BYTES + 1)
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    upload(service, "orders", iter([ORDERS.encode()]), 413)
