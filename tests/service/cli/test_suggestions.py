"""When the reader stops, the command that it gives works as it stands."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import make_app
from tests.miner.exports import workbook

NAME = "May's $(sales).csv"
KEYS = [("u1", "2024-05-01"), ("u2", "2024-05-01"), ("u1", "2024-05-02"), ("u2", "2024-05-02")]
BASKETS = [["fig", "oil"], ["nut", "oil"], ["fig", "rye"], ["oil"]]


def table(header, row):
    rows = (
        row.format(n=n, who=who, day=day, item=item, second=len(basket) + at)
        for n, ((who, day), basket) in enumerate(zip(KEYS, BASKETS, strict=True), 1)
        for at, item in enumerate(basket)
    )
    return "\n".join([header, *rows]).lstrip()


def run(words):
    return CliRunner().invoke(make_app("inspect"), words, catch_exceptions=False)


def baskets_after_advice(*words):
    with pytest.raises(InputError) as stop:
        run(["inspect", *words, "--format", "json"])
    _, heading, command = str(stop.value).splitlines()
    assert heading == "Run:"
    program, *words = shlex.split(command)
    assert program == "boughtwith"
    return sorted(json.loads(run(words).stdout)["sample"])


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (table("receipt,date,sku", "{who},{day},{item}"), []),
        (table("customer_id,t_dat,article_id", "{who},{day},{item}"), []),
        (
            table("customer_id,t_dat,article_id", "{who},{day},{item}"),
            ["--basket-column", "customer_id"],
        ),
        (table("user id,time,sku", "{who},{day} 10:00:0{second},{item}"), []),
        (table('it\'s `no`,"a ""b"""', "{n},{item}"), []),
        (table("", "{n},{item}"), []),
        (table("receipt,date,what", "{who},{day},{item}"), ["--time-zone", "Europe/Oslo"]),
    ],
)
def test_the_suggested_command_gives_the_right_baskets(tmp_path, text, given):
    (path := tmp_path / NAME).write_text(text)
    assert baskets_after_advice(str(path), *given) == sorted(BASKETS)


def test_sheets_of_orders_are_suggested_together(tmp_path):
    header, *rows = (row.split(",") for row in table("order,sku", "{n},{item}").split())
    sheets = {"May 1": [header, *rows[:4]], "May 2": [header, *rows[4:]], "Notes": [["hi"]]}
    workbook(path := tmp_path / "shop.xlsx", sheets)
    assert baskets_after_advice(str(path)) == sorted(BASKETS)
