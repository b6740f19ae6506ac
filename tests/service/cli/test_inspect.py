import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import make_app
from tests.shared_data import data_set

ROOT = Path(__file__).parents[3]
CASES = list(map(json.loads, (ROOT / "tests/miner/results/mining.jsonl").read_text().splitlines()))


def inspect(*arguments):
    return (
        CliRunner()
        .invoke(make_app(), ["inspect", *map(str, arguments)], catch_exceptions=False)
        .stdout
    )


def counts(*arguments):
    summary = json.loads(inspect(*arguments, "--format", "json"))
    return summary["baskets"], summary["items"]


@pytest.fixture
def orders(tmp_path):
    lines = [f"o{number},{line}" for number in range(40) for line in ("T1,Green tea", "C1,Cup")]
    lines += [f"o0,U{number},[red]Urn\x1b[2J" for number in range(7)]
    lines += [f"p{number},T1,Green tea" for number in range(160)]
    (path := tmp_path / "orders.csv").write_text("\n".join(["order,sku,description", *lines]))
    return path


def test_the_table_shows_every_part_and_names_stay_text(orders):
    text = " ".join(inspect(orders).split())
    assert text.startswith("200 baskets of 9 items, density 13.7%")
    assert re.search(r"1 160 80.0% █{30} 2 39 19.5% █{7} 9-16 1 0.5% Commonest", text)
    assert "T1 Green tea 200 100.0%" in text
    assert "Rarely bought: 7. Pulling more than the usual 0.6 other items along: 7." in text
    assert r"U0 [red]Urn\x1b[2J 1 8.0 yes" in text
    assert "and 1 more" in text


def test_a_file_without_purchases_is_an_error(tmp_path):
    (path := tmp_path / "returns.csv").write_text("order,sku,quantity\nA,tea,-1\n")
    with pytest.raises(InputError, match="no purchases"):
        inspect(path)


@pytest.mark.slow
def test_inspecting_does_not_load_numba(orders):
    program = (
        "import sys; from boughtwith.service.cli import make_app; "
        "make_app()(standalone_mode=False); "
        "sys.exit('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, "inspect", orders], capture_output=True)
    assert (done.returncode, done.stdout[:11]) == (0, b"200 baskets")


def test_the_examples_in_the_manual_run(orders, monkeypatch, capsys):
    monkeypatch.chdir(orders.parent)
    page = (ROOT / "docs" / "analysis.md").read_text()
    table, as_json = (
        inspect(*shlex.split(line)) for line in re.findall(r"^boughtwith inspect (.*)", page, re.M)
    )
    assert "First baskets" in table
    assert len(json.loads(as_json)["sample"]) == 3
    assert all(f"`{key}`" in page for key in json.loads(as_json))
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[1], {})
    assert capsys.readouterr().out == "200 1.0 T1\n"


@pytest.mark.parametrize(
    ("name", "baskets", "items"),
    [
        ("online_retail.csv.gz", 20_728, 3_941),
        ("groceries.csv.gz", 9_835, 169),
        ("retail.dat.gz", 88_162, 16_470),
        ("T10I4D100K.dat.gz", 100_000, 870),
        ("chess.dat.gz", 3_196, 75),
        ("mushroom.dat.gz", 8_124, 119),
        ("store_data_ragged.csv.gz", 7_501, 119),
        ("onehot_true_false.csv.gz", 999, 16),
        ("../cases/one_column_per_item.csv", 30, 6),
    ],
)
def test_public_files_give_their_known_counts_with_no_options(name, baskets, items):
    assert counts(data_set(name)) == (baskets, items)


def test_a_file_keyed_by_member_and_date_asks_for_the_options_that_read_it():
    path = data_set("Groceries_dataset.csv.gz")
    with pytest.raises(InputError, match="--basket-column") as refusal:
        inspect(path)
    assert counts(path, *shlex.split(str(refusal.value).splitlines()[-1])[3:]) == (14_963, 167)


def test_a_file_of_something_else_than_orders_is_refused():
    with pytest.raises(InputError, match="can't tell the order's column"):
        inspect(ROOT / "tests/miner/results/mining.jsonl")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_mining_case_saved_one_basket_a_line_gives_its_count(case, tmp_path):
    path = tmp_path / "baskets.jsonl"
    path.write_text("".join(json.dumps(basket) + "\n" for basket in case["baskets"]))
    if case["baskets"]:
        assert counts(path)[0] == case["basket_count"]
    else:
        with pytest.raises(InputError, match="the file is empty"):
            inspect(path)
