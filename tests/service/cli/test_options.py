import pytest
from typer.testing import CliRunner

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import read_orders
from boughtwith.service.cli import make_app


@pytest.mark.parametrize(
    ("content", "keywords", "flags"),
    [
        ("a,b\nc,d\nd,e\n", '`layout="baskets"`', "pass --layout baskets if"),
        (
            "nr,what\n1,a\n1,b\n2,a\n",
            'item_column="what"',
            "pass --basket-column nr --item-column what",
        ),
        (
            "1,a\n1,b\n2,a\n3,c\n",
            '`basket_columns=["1"], item_column="2"`',
            "pass --basket-column 1 --item-column 2",
        ),
        (
            "member,date,item\n1,2015-02-01,a\n1,2015-02-02,a\n",
            '`basket_columns=["member", "date"]`',
            "pass --basket-column member --basket-column date",
        ),
    ],
)
def test_python_is_told_the_keyword_and_the_command_line_the_flag(
    tmp_path, content, keywords, flags
):
    (path := tmp_path / "orders.csv").write_text(content)
    with pytest.raises(InputError) as in_python:
        read_orders(path)
    with pytest.raises(InputError) as on_the_command_line:
        CliRunner().invoke(make_app("inspect"), ["inspect", str(path)], catch_exceptions=False)
    assert keywords in str(in_python.value)
    assert flags in str(on_the_command_line.value)
