"""The catalogue's routes and commands, against a running API."""

import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import make_app
from boughtwith.service.domain import limits
from tests.service.running import ADMIN, INGEST, running


@pytest.fixture
def service(settings):
    with running(settings, workers=()) as started:
        yield started


@pytest.fixture
def run(service, tmp_path, monkeypatch):
    monkeypatch.setenv("BOUGHTWITH_URL", str(service.http.base_url))
    monkeypatch.setenv("BOUGHTWITH_ADMIN_TOKEN", "admin-token")

    def run(command, text):
        (tmp_path / "file.csv").write_text(text)
        arguments = [command, str(tmp_path / "file.csv")]
        return CliRunner().invoke(make_app(), arguments, catch_exceptions=False)

    return run


def test_an_entry_reads_back_in_a_form_that_can_be_sent_again(service):
    pins = [7, {"item": "pot", "from": "2027-01-31", "until": "2027-01-31"}]
    update = {"item": "tea/1 kg", "name": " Tea ", "available": False, "pins": pins}
    assert service.admin("POST", "catalog", json=update) == {"updated": 1}
    entry = service.admin("GET", "catalog/tea/1 kg")
    assert (entry["name"], entry["available"], entry["hidden"]) == ("Tea", False, False)
    assert entry["pins"] == [
        {"item": "7", "from": None, "until": None},
        {"item": "pot", "from": "2027-01-31T00:00:00+00:00", "until": "2027-02-01T00:00:00+00:00"},
    ]
    assert service.admin("POST", "catalog", json=[entry]) == {"updated": 0}


def test_any_content_type_will_do_but_only_the_admin_token(service):
    def post(token):
        headers = token | {"Content-Type": "application/x-www-form-urlencoded"}
        body = '{"item": 1, "hidden": true}'
        return service.http.post("/v1/admin/catalog", content=body, headers=headers).status_code

    assert [post({}), post(INGEST), post(ADMIN)] == [401, 403, 200]
    assert service.http.get("/v1/admin/catalog/1").status_code == 401


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hiden": True}, "hiden: is not one of the fields, which are item, name"),
        ({"item": ""}, "item: should be text"),
        ({"hidden": "perhaps"}, "hidden: "),
        ({"pins": [{"item": "a", "to": 1}]}, "pins[0].to: is not one of the fields"),
        ({"pins": [{"item": "a", "until": "2027-02-30"}]}, "pins[0].until: "),
        ({"pins": [{"item": "a", "from": 2, "until": 1}]}, "pins[0]: until should be later"),
        ({"pins": ["a"] * (limits.PINS + 1)}, "pins: "),
    ],
)
def test_a_bad_entry_is_named_and_nothing_changes(service, fields, cause):
    body = [{"item": "tea", "hidden": True}, {"item": "cup"} | fields]
    assert f"Entry 2 of 2: {cause}" in service.admin("POST", "catalog", 422, json=body)["detail"]
    service.admin("GET", "catalog/tea", 404)


def test_requests_past_a_limit_are_refused(service, monkeypatch):
    monkeypatch.setattr(limits, "CATALOG_UPDATES", 2)
    monkeypatch.setattr(limits, "CATALOG_ITEMS", 1)
    for count in (2, 3):
        body = [{"item": number, "hidden": True} for number in range(count)]
        assert f" {count - 1} " in service.admin("POST", "catalog", 413, json=body)["detail"]


def test_the_openapi_document_describes_an_update(service):
    schemas = service.http.get("/openapi.json").json()["components"]["schemas"]
    assert "hidden" in schemas["Update"]["properties"]


@pytest.mark.parametrize(("limit", "value"), [("CATALOG_UPDATES", 1), ("CATALOG_BODY_BYTES", 50)])
def test_a_file_is_sent_within_the_limits_and_keeps_other_fields(
    service, run, monkeypatch, limit, value
):
    monkeypatch.setattr(limits, limit, value)
    run("catalog", "sku,title\ntea,Tea\ncup,Cup\n")
    result = run("catalog", "sku;stock\ntea;0\ncup;5\n")
    assert result.stdout == "Sent 2 items, of which 2 changed.\n"
    assert "available = stock" in result.stderr
    entry = service.admin("GET", "catalog/tea")
    assert (entry["name"], entry["available"]) == ("Tea", False)


def test_nothing_is_sent_if_any_row_is_invalid(service, run, monkeypatch):
    monkeypatch.setattr(limits, "CATALOG_UPDATES", 1)
    with pytest.raises(InputError, match="row 3: name: "):
        run("catalog", f"sku,name\ntea,Tea\ncup,{'x' * (limits.NAME_LENGTH + 1)}\n")
    service.admin("GET", "catalog/tea", 404)


def test_an_import_names_only_the_items_that_have_no_name(service, run):
    service.admin("POST", "catalog", json={"item": "tea", "name": "Earl Grey"})
    result = run("import", "order,sku,description\nA,tea,TEA 100G\nA,cup,CUP WHITE\n")
    assert "Named 1 item" in result.stderr
    names = [service.admin("GET", f"catalog/{item}")["name"] for item in ("tea", "cup")]
    assert names == ["Earl Grey", "CUP WHITE"]
