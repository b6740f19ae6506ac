"""`boughtwith inspect` on a Kafka topic: a mapping for it, and the events that this gives."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from textwrap import shorten
from typing import Any

from pydantic_core import to_json

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.report import counted
from boughtwith.service.cli.terminal import printable, spinner
from boughtwith.service.domain.order_parts import assembled
from boughtwith.service.event_log.interface import Record
from boughtwith.service.event_log.kafka.sampling import sample_topic
from boughtwith.service.mapping.debezium import row_change, unwrapped
from boughtwith.service.mapping.file import load_mapping, parse_mapping
from boughtwith.service.mapping.formats.decoder import Decoder, UnreadableError
from boughtwith.service.mapping.proposal import propose
from boughtwith.service.mapping.sources import KEY
from boughtwith.service.mapping.translator import Translator
from boughtwith.service.settings import load_settings, variable

RECORDS = 1_000
_CAUSES_SHOWN = 5
_WIDTH = 400
_NEEDS_LINES = "\n# These orders have no items. Add what inspect proposes for their lines' topic."


def inspect_topic(address: str, mapping: Path | None, shown: int, *, as_json: bool) -> None:
    """`address` is `BROKERS/TOPIC` or `TOPIC`. The plain output is itself a mapping file."""
    brokers, _, topic = address.rpartition("/")
    if "@" in brokers:
        raise InputError(f"Give the login in {variable('kafka_username')} and its password.")
    settings = load_settings(kafka_brokers=brokers or None)
    if not (settings.kafka_brokers and topic):
        raise InputError(f"Write kafka://HOST:PORT/TOPIC, or set {variable('kafka_brokers')}.")
    sources = load_mapping(mapping) if mapping else []
    if mapping and not any(source.topic == topic for source in sources):
        raise InputError(f"{mapping} has no source with the topic {topic}.")
    with spinner(f"Reading {topic}"):
        records = sample_topic(settings, topic, RECORDS)
    if not records:
        raise InputError(f"The topic {topic} holds no records.")
    with closing(Decoder.from_settings(settings)) as decoder:
        text = "" if mapping else _proposal(topic, records, decoder)
        try:
            sources = sources or parse_mapping(text)
        except ValueError:  # Only a table of orders can't stand alone.
            print(json.dumps({"mapping": text}) if as_json else text + _NEEDS_LINES)
            return
        translator = Translator(sources, decoder, settings.customer_key())
        outcome = _tried(translator, topic, records, shown)
    if as_json:
        print(to_json({"mapping": text or None, **outcome}, indent=2).decode())
    else:
        comments = (f"# {shorten(printable(line), _WIDTH)}" for line in _in_words(outcome))
        print(*filter(None, [text]), *comments, sep="\n")


def _proposal(topic: str, records: Sequence[Record], decoder: Decoder) -> str:
    rows, causes, are_changes = [], Counter[str](), False
    for record in records:
        key = None
        with suppress(UnreadableError):
            key = unwrapped(decoder.key(record.key, record.headers))
        try:
            value = record.value and decoder.value(record.value, record.headers)
            change = row_change(key, value, record.headers) if value else None
        except (UnreadableError, ValueError) as error:
            causes[str(error)] += 1
            continue
        are_changes |= change is not None
        if isinstance(row := change.row if change else unwrapped(value), dict):
            rows.append({**row, KEY: key})
    if causes and not rows:
        raise InputError(f"No record of {topic} can be read: {causes.most_common(1)[0][0]}.")
    return propose(topic, rows, are_changes=are_changes)


def _tried(
    translator: Translator, topic: str, records: Sequence[Record], shown: int
) -> dict[str, Any]:
    results = [
        translator.translate(topic, it.key, it.value, it.timestamp / 1000, it.headers)
        for it in records
    ]
    events = [event for mapped in results for event in mapped.events]
    events += assembled(parts := [part for mapped in results for part in mapped.parts])
    updates = [update for mapped in results for update in mapped.updates]
    return {
        "records": len(records),
        "rows": len(parts),
        "passed_over": sum(not any(mapped) for mapped in results),
        "counts": Counter([*(event["type"] for event in events), *["catalog"] * len(updates)]),
        "faults": dict(Counter(cause for it in results for cause in it.faults).most_common()),
        "events": list(map(_showable, events[:shown])),
        "updates": updates[:shown],
    }


def _showable(event: Any) -> dict[str, Any]:
    """The output may be saved as the mapping file, which must not name customers."""
    shown = {name: value for name, value in event.items() if not name.startswith("_")}
    return shown | {"customer_id": "(hidden)"} if shown.get("customer_id") else shown


def _in_words(outcome: dict[str, Any]) -> list[str]:
    made = ", ".join(f"{count:,} {kind}" for kind, count in outcome["counts"].items())
    if outcome["rows"]:
        made = f"{counted(outcome['rows'], 'row')} of orders, which alone give {made or 'no event'}"
    faults = outcome["faults"]
    return [
        f"From the newest {counted(outcome['records'], 'record')}: {made or 'no event'}. "
        f"Passed over: {outcome['passed_over']:,}. Dead letters: {sum(faults.values()):,}.",
        *(f"{count:,} × {cause}" for cause, count in list(faults.items())[:_CAUSES_SHOWN]),
        *(json.dumps(one, ensure_ascii=False) for one in outcome["events"] + outcome["updates"]),
    ]
