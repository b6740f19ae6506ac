"""Weka's ARFF as CSV, with a column for each attribute."""

import csv
import io
import re
from dataclasses import replace

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.source import Source, text_source

_VALUE = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_VALUE}|[^\s{{]+)")
_CELL = re.compile(rf"(?:{_VALUE}|[^,])+")


def as_table(source: Source) -> Source:
    """The source as CSV if it is ARFF, or else as it is."""
    if not next(filter(_has_content, source.head), "").lstrip().lower().startswith("@relation"):
        return source
    table = source.scratch / "table"
    with (
        io.TextIOWrapper(source.open(), "utf-8-sig") as text,
        table.open("w", encoding="utf-8", newline="") as out,
    ):
        lines, writer = map(str.strip, filter(_has_content, text)), csv.writer(out)
        names = []
        for line in lines:
            if line.lower().startswith("@data"):
                break
            if attribute := _ATTRIBUTE.match(line):
                names.append(_unquoted(attribute[1]))
        writer.writerow(names)
        for line in lines:
            if line.startswith("{"):
                writer.writerow(_filled_in(line, ["0"] * len(names)))
            else:
                writer.writerow(_unquoted(cell) for cell in _CELL.findall(line))
    return replace(text_source(table, ".csv", source.scratch), form="ARFF")


def _filled_in(line: str, cells: list[str]) -> list[str]:
    """A sparse row, such as `{0 t, 3 t}`."""
    for entry in _CELL.findall(line.strip("{} ")):
        at, _, value = entry.strip().partition(" ")
        if not at.isdecimal() or len(at) > len(str(len(cells))) or int(at) >= len(cells):
            raise InputError(f"{entry[:40]!r} names no attribute of this ARFF file")
        cells[int(at)] = _unquoted(value)
    return cells


def _has_content(line: str) -> bool:
    return line.strip()[:1] not in ("", "%")


def _unquoted(text: str) -> str:
    text = text.strip()
    if text == "?":
        return ""
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_VALUE, text) else text
