"""`remine`, `rollback`, `status` and the other commands that call a running service."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

import typer

from boughtwith.service.cli.customers import CustomerOption
from boughtwith.service.cli.held_back import show_held
from boughtwith.service.cli.options import DataDirOption, FormatOption
from boughtwith.service.cli.terminal import say, show_table, spinner, tell
from boughtwith.service.cli.wording import counts_by_length, picker_in_words
from boughtwith.service.domain import limits
from boughtwith.service.importing.client import CARTS_PATH, REMINE_PATH, STATUS_PATH, connect

Json = dict[str, Any]

REASONS = {
    "no_rules_yet": "nothing has been mined yet",
    "unknown_items": "the rules know none of these items",
    "too_little_evidence": "nothing is bought with these items often enough",
}

_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "item": ("Item", str),
    "name": ("Name", str),
    "lift": ("Lift", "{:,.2f}".format),
    "confidence": ("Confidence", "{:.1%}".format),
    "support": ("Support", lambda support: f"{support * 100:.3g}%"),
    "count": ("Count", "{:,}".format),
    "antecedent_count": ("Out of", "{:,}".format),
    "because": ("Because of", " + ".join),
}


def remine(data_dir: DataDirOption = None) -> None:
    """Mine now, and wait until the new rules are being served."""
    with connect(data_dir) as client, spinner("Mining"):
        job = client.call("POST", REMINE_PATH, params={"wait": True})
        report = client.call("GET", STATUS_PATH)
    if not job["changed"]:
        tell("Everything that has arrived was already mined.")
    say(_serving(report))
    if older := _older_orders(report):
        say(f"Older orders: {older}.")
    if not report["rules"]:
        _show_notices(report)


def reread(
    topic: Annotated[str, typer.Argument(help="A topic that the mapping names.")],
    data_dir: DataDirOption = None,
) -> None:
    """Read a mapped topic again from its start, as after correcting the mapping."""
    with connect(data_dir) as client:
        client.call("POST", f"/v1/admin/topics/{quote(topic, safe='')}/reread")
    say(f"Reading {topic} again. `boughtwith remine` waits for that.")


def versions(output: FormatOption = "table", data_dir: DataDirOption = None) -> None:
    """List the kept versions of the rules, the live one first."""
    with connect(data_dir) as client:
        kept = client.call("GET", STATUS_PATH)["versions"]
    if output == "json":
        print(json.dumps(kept, indent=2))
    elif kept:
        rows = [
            [one["version"], _mined_at(one), f"{one['baskets']:,}", f"{one['rules']:,}"]
            for one in kept
        ]
        show_table(["Version", "Mined", "Baskets", "Rules"], rows)
    else:
        say("There are no rules yet.")


def rollback(
    to: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION",
            help="One that `versions` lists.",
            show_default="the previous or, in a busy shop, one at least 30 seconds older",
        ),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Serve earlier rules, discard the newer ones, and pause mining until the next `remine`."""
    with connect(data_dir) as client, spinner("Rolling back"):
        report = client.call("POST", "/v1/admin/rollback", params={} if to is None else {"to": to})
    say(_serving(report))
    say(f"It was mined at {_mined_at(report)}.")
    say("Mining is paused until you run `boughtwith remine`.")


def status(output: FormatOption = "table", data_dir: DataDirOption = None) -> None:
    """Show the rules being served, the events and carts behind them, and what needs attention."""
    with connect(data_dir) as client:
        report = client.call("GET", STATUS_PATH)
    if output == "json":
        print(json.dumps(report, indent=2))
        return
    for label, value in {"Service": client.url, **_status_rows(report)}.items():
        say(f"{label:<12}{value}")
    for topic in report["topics"]:
        say(f"{'Topic':<12}{_topic_in_words(topic)}")
    if (held := report["held_back"])["total"]:
        say("")
        show_held(held["items"], held["total"])
    _show_notices(report)


def recommend(
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="The items in the cart.")],
    limit: Annotated[
        int, typer.Option(min=1, max=limits.SUGGESTIONS, help="The most suggestions to show.")
    ] = 10,
    order: Annotated[
        Literal["lift", "evidence"], typer.Option(help="`evidence` puts the likeliest first.")
    ] = "lift",
    significant: Annotated[
        bool, typer.Option("--significant", help="Use only rules that stand out from chance.")
    ] = False,
    customer: CustomerOption = None,
    output: FormatOption = "table",
    data_dir: DataDirOption = None,
) -> None:
    """Show what is frequently bought with the items, highest lift first."""
    cart = {"items": items, "limit": limit, "order": order, "significant": significant}
    with connect(data_dir) as client:
        answer = client.call("POST", CARTS_PATH, json=cart | _asking_as(customer))
    if output == "json":
        print(json.dumps(answer, indent=2))
    elif answer["recommendations"]:
        _show_rules(answer["recommendations"])
    else:
        say(f"No suggestions: {REASONS.get(answer['reason'], answer['reason'])}.")


def explain(
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="The items in the cart.")],
    why_not: Annotated[
        str | None, typer.Option(metavar="ITEM", help="Say why this item is not suggested.")
    ] = None,
    rules: Annotated[
        int, typer.Option(min=0, max=limits.EXPLAINED_RULES, help="The most rules to show.")
    ] = 20,
    limit: Annotated[
        int,
        typer.Option(min=1, max=limits.SUGGESTIONS, help="How many suggestions the shop shows."),
    ] = 10,
    customer: CustomerOption = None,
    output: FormatOption = "table",
    data_dir: DataDirOption = None,
) -> None:
    """Show the rules that match a cart with their counts, and why an item is missing."""
    with connect(data_dir) as client:
        question = {"items": items, "why_not": why_not, "max_rules": rules, "limit": limit}
        told = client.call("POST", "/v1/admin/explain", json=question | _asking_as(customer))
    if output == "json":
        print(json.dumps(told, indent=2))
        return
    if told["rules"]:
        _show_rules([rule | {"because": rule["antecedent"]} for rule in told["rules"]])
    say(f"Shown: {len(told['rules']):,} of {told['matching_rules']:,} matching rules.")
    lines = told["answer"]["recommendations"]
    if own := [line["item"] for line in lines if line["source"] == "history"]:
        say(f"From the customer's own orders, with no rule: {', '.join(own)}")
    if told["unknown_items"]:
        say(f"Not sold in the orders that count: {', '.join(told['unknown_items'])}")
    if told["why_not"]:
        say("{item}: {detail}".format_map(told["why_not"]))


def _asking_as(customer: str | None) -> Json:
    return {"customer_id": customer} if customer else {}


def _show_notices(report: Json) -> None:
    for notice in report["notices"]:
        say("")
        say(f"{notice['level'].capitalize():<12}{notice['message']}")
        say(f"{'':<12}{notice['action']}")


def _serving(report: Json) -> str:
    if report["version"] is None:
        return "There are no rules yet."
    return "Serving version {version}: {rules:,} rules from {baskets:,} baskets.".format_map(report)


def _older_orders(report: Json) -> str | None:
    outside, deleted = report["orders"]["outside_window"], report["orders"]["deleted"]
    return f"{outside:,} outside the window, {deleted:,} deleted" if outside or deleted else None


def _status_rows(report: Json) -> dict[str, str]:
    rows = {
        "Health": report["health"],
        "Version": report["version"] or "none yet",
        "Baskets": f"{report['baskets']:,}",
    }
    if older := _older_orders(report):
        rows["Older"] = older
    if report["version"]:
        rows |= {
            "Items": f"{report['items']:,}",
            "Rules": f"{report['rules']:,}",
            "Min counts": counts_by_length(report["min_counts"]),
            "Mined": f"{_mined_at(report)}, in {report['mining_seconds']:.2f} s",
            "Picker": picker_in_words(report["tuning"]),
        }
    events = report["events"]
    waiting = "the log is away" if events["lag"] is None else f"{events['lag']:,} waiting"
    rows["Events"] = f"{events['accepted']:,} accepted, {events['rejected']:,} rejected, {waiting}"
    rows["Recently"] = (
        "{refused} refused and {skipped} skipped of {sent} sent, {rejected} rejected of {read} read"
    ).format_map(report["recent_events"])
    rows["Carts"] = "{open:,} open, {abandoned:,} abandoned".format_map(report["carts"])
    if (records := report["cart_records"])["dropped"] or records["evicted"]:
        rows["Records"] = "{dropped:,} dropped, {evicted:,} evicted".format_map(records)
    if (customers := report["customers"])["enabled"]:
        rows["Customers"] = "{known:,} known, {forgotten:,} forgotten".format_map(customers)
    return rows


def _topic_in_words(topic: Json) -> str:
    words = "{topic}: {state}, {mapped:,} mapped, {passed_over:,} passed over"
    words += ", {rejected:,} rejected"
    words += "" if topic["lag"] is None else ", {lag:,} waiting"
    words += ", {unjoined:,} orders not joined" if topic["unjoined"] else ""
    return words.format_map(topic)


def _mined_at(version: Json) -> str:
    return f"{datetime.fromisoformat(version['mined_at']).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _show_rules(rules: list[Json]) -> None:
    """Columns that no rule has a value for are left out."""
    rules = [rule | {"because": _because(rule)} for rule in rules]
    fields = [field for field in _COLUMNS if any(rule.get(field) for rule in rules)]
    headings, formats = zip(*(_COLUMNS[field] for field in fields), strict=True)
    rows = []
    for rule in rules:
        cells = zip(formats, map(rule.get, fields), strict=True)
        rows.append([show(value) if value else "" for show, value in cells])
    show_table(headings, rows)


def _because(line: Json) -> list[str]:
    if line.get("source") == "pin":
        return [f"a pin on {line['because'][0]}"]
    return ["their own orders"] if line.get("source") == "history" else list(line["because"])
