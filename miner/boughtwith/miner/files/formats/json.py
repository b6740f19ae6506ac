"""JSON as text: JSON Lines, one large array, indented objects and MongoDB's Extended JSON."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import ijson  # type: ignore[import-untyped]
import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.source import PARQUET, Source, text_source

_ARRAY = re.compile(r'\[\s*(\{\s*"|\[\s*["\d\]])')
_WRAPPED = re.compile(r'\{\s*"(orders|transactions|baskets|data|results)"\s*:\s*\[\s*[\[{]')
_INDENTED = re.compile(r'\{\s*\n\s*"')
# Neither can match inside a string, where quote marks are escaped.
_TYPED = r'\{\s*"\$(?:oid|uuid|number(?:Int|Long|Double|Decimal))"\s*:\s*("[^"]*")\s*\}'
_DATE = r'\{\s*"\$date"\s*:\s*("[^"]*"|-?\d+)\s*\}'


def without_type_wrappers(text: pl.Expr) -> pl.Expr:
    """`{"$oid": "65f4"}` as `"65f4"`, and so for numbers and dates."""
    return text.str.replace_all(_TYPED, "$1").str.replace_all(_DATE, "$1")


def one_document_a_line(source: Source) -> Source:
    """The source as JSON Lines if it is JSON in another form, or else as it is."""
    if source.form:
        return source
    opening = "\n".join(source.head).lstrip()
    if _ARRAY.match(opening):
        place = "item"
    elif wrapped := _WRAPPED.match(opening):
        place = f"{wrapped[1]}.item"
    elif _INDENTED.match(opening):
        place = ""
    else:
        return source

    lines, count = source.scratch / "documents", 0
    with source.open() as stream, lines.open("w", encoding="utf-8") as out:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            stream.seek(0)
        try:
            for document in ijson.items(stream, place, multiple_values=True):
                out.write(json.dumps(document, default=str) + "\n")
                count += 1
        except (ijson.JSONError, ValueError, ArithmeticError, RecursionError) as error:
            cause = str(error).partition("\n")[0][:100]
            raise InputError(f"entry {count + 1} is not valid JSON ({cause})") from None
    return replace(text_source(lines, ".jsonl", source.scratch), form="JSON")


def is_json(source: Source) -> bool:
    if source.form:
        return source.suffix == ".jsonl"
    first = next((line.strip() for line in source.head if line.strip()), "")
    opens_json = re.match(r'\{\s*"|\[\s*("|\]$|[\d\s,]+\]$)', first)
    return source.suffix in (".jsonl", ".ndjson", ".json") or opens_json is not None


def parsed_lines(source: Source) -> Iterator[tuple[int, Any]]:
    for batch in source.scan_lines().collect_batches():
        for row, line in batch.select("row", "line").iter_rows():
            yield row, parse_line(row, line)


def check_syntax(source: Source) -> None:
    """Name the first line that is not JSON. Polars says only that there is one."""
    for _ in parsed_lines(source):
        pass


def parse_line(row: int, line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"
        raise InputError(
            f"line {row} is not valid JSON ({cause}); each line must be a whole array or object"
        ) from None


def late_keys(source: Source, names: Sequence[str], seen: Iterable[dict[str, Any]]) -> list[str]:
    """How the file spells any of the plain `names`, at any depth, but for the keys in `seen`.

    Writers omit defaults, so a field that undoes a purchase may be absent from the first lines.
    """
    if source.form == PARQUET:  # every row has every field
        return []
    keys = {key for one in seen for key in one}
    # One pattern of all the names, which are thousands, is hundreds of times slower.
    found = pl.col("line").str.extract_all(r'"[A-Za-z](?:[ _-]?[A-Za-z])*"\s*:')
    matches = source.scan_lines().select(found.explode(empty_as_null=False).unique())
    texts = matches.collect(engine="streaming").to_series().drop_nulls()
    texts = texts.filter(texts.str.to_lowercase().str.replace_all("[^a-z]", "").is_in(names))
    return sorted({text.split('"')[1] for text in texts} - keys)
