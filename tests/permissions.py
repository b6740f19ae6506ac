"""The tables of docs/permissions.md."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "permissions.md"
ROLES = "api", "consumer", "miner", "mapper"


class Right(NamedTuple):
    role: str
    resource: str
    name: str
    operation: str


def kafka_rights():
    return [
        Right(*_quoted(role), resource, *_quoted(name), operation)
        for role, resource, name, operations in _rows("Kafka")
        for operation in _quoted(operations)
    ]


def redis_rules(role, *, on_cluster=False):
    unnamed = ["Every role", "On a cluster"] if on_cluster else ["Every role"]
    return [
        rule.replace("\\|", "|")
        for who, rules in _rows("Redis")
        if who in unnamed or role in _quoted(who)
        for rule in _quoted(rules)
    ]


def _rows(heading):
    section = PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [row.split(" | ") for row in re.findall(r"^\| (.*) \|$", section, re.MULTILINE)[1:]]


def _quoted(cell):
    return re.findall(r"`(.*?)`", cell)
