"""`boughtwith results`."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from boughtwith.service.cli.options import DataDirOption, FormatOption
from boughtwith.service.cli.terminal import out, printable, show_table, tell
from boughtwith.service.importing.client import connect
from boughtwith.service.results.figures import amounts, estimate, span
from boughtwith.service.results.models import ProductResult, Result, Results, Sales, Uplift


def results(
    days: Annotated[int, typer.Option(min=1, help="How many of the newest days to list.")] = 14,
    output: FormatOption = "table",
    data_dir: DataDirOption = None,
) -> None:
    """Show what suggestions sell and, with a hold-out, whether they raise revenue."""
    with connect(data_dir) as client:
        answer = client.call("GET", "/v1/admin/results")
    if answer["synthetic"]:
        tell("These results are synthetic: they come from the demo's made-up shoppers.")
    if output == "json":
        print(json.dumps(answer, indent=2))
        return
    running = Results.model_validate(answer)
    _paragraph(f"{running.verdict.headline}.", running.verdict.detail)
    for warning in running.warnings:
        _paragraph(f"Warning: {warning.message}")
    if running.days:
        _show_figures(running, days)
    for test in running.earlier:
        _paragraph(
            f"An earlier test, from {test.started:%Y-%m-%d}, with {_size(test)}:",
            f"{test.verdict.headline}. {test.verdict.detail if test.uplift else ''}",
        )


def _paragraph(*lines: str) -> None:
    for line in lines:
        out.print(printable(line))
    out.print()


def _size(test: Result) -> str:
    return f"{test.totals.carts:,} carts, {test.held_out.carts:,} of them held out"


def _show_figures(test: Result, days: int) -> None:
    _paragraph(f"Since {test.started:%Y-%m-%d}: {_size(test)}.")
    if test.uplift:
        _show_uplift(test.uplift)
    rows = [_sales(str(day.day), day) for day in test.days[-days:]]
    _table(
        ["Day (UTC)", "Carts", "Orders", "Suggestions bought", "Attributed revenue"],
        [*rows, _sales("Whole test", test.totals)],
    )
    _show_products("Best products", test.best_products)
    _show_products("Worst products", test.worst_products)
    for note in test.notes:
        _paragraph(note)


def _show_uplift(uplift: Uplift) -> None:
    measures = {
        "Revenue per cart": uplift.revenue_per_cart,
        "Conversion": uplift.conversion,
        "Order value": uplift.order_value,
    }
    rows = [[label, estimate(change), span(change)] for label, change in measures.items()]
    _table(["Uplift", "Estimate", "Range"], rows)


def _sales(label: str, sales: Sales) -> list[str]:
    counts = sales.carts, sales.orders, sales.suggestions_bought
    return [label, *(f"{count:,}" for count in counts), amounts(sales.attributed_revenue)]


def _show_products(heading: str, products: Sequence[ProductResult]) -> None:
    rows = [
        [one.name or one.item, f"{one.shown:,}", f"{one.bought:,}", amounts(one.attributed_revenue)]
        for one in products
    ]
    if rows:
        _table([heading, "Shown", "Bought", "Attributed revenue"], rows)


def _table(headings: list[str], rows: list[list[str]]) -> None:
    show_table(headings, rows)
    out.print()
