"""Writing a service's answers for every product to a file, a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

_BATCH_BYTES = 8 * 2**20
_SUGGESTION = {
    **dict.fromkeys(["item", "name", "variant"], pl.String),
    "price": pl.Float64,
    **dict.fromkeys(["currency", "image", "url", "source"], pl.String),
    **dict.fromkeys(["lift", "confidence", "support"], pl.Float64),
}
_LINE = pl.Schema(
    {
        "item": pl.String(),
        "name": pl.String(),
        "recommendations": pl.List(pl.Struct(_SUGGESTION)),
        "version": pl.String(),
    }
)
_FORMULA = r"^(\s*[-=+@]|[\t\r])"


def write_answers(parts: Iterable[bytes], form: str, stream: BinaryIO, *, cross_sells: bool) -> int:
    """From the parts of the service's JSON Lines. Returns the number of products."""
    count, shape = 0, _cross_sells if cross_sells else _suggestions
    with TemporaryDirectory() as folder:
        # Parquet can't be appended to, so its batches are joined at the end.
        pieces: list[Path] = []
        for number, lines in enumerate(_batches(parts)):
            count += lines.count(b"\n")
            if form == "jsonl" and not cross_sells:
                stream.write(lines)
                continue
            rows = shape(pl.read_ndjson(lines, schema=_LINE) if lines else _LINE.to_frame())
            if form == "parquet":
                pieces.append(Path(folder, str(number)))
                rows.write_parquet(pieces[-1])
            elif form == "jsonl":
                stream.write(rows.write_ndjson().encode())
            else:
                text = rows.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
                csv = text.write_csv(include_header=not number, quote_style="non_numeric")
                stream.write(csv.encode())
        if pieces:
            pl.scan_parquet(pieces).sink_parquet(whole := Path(folder, "whole"))
            with whole.open("rb") as file:
                copyfileobj(file, stream)
    return count


def _batches(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Of whole lines. There is always at least one."""
    waiting = bytearray()
    for part in parts:
        waiting += part
        if len(waiting) >= _BATCH_BYTES and (end := waiting.rfind(b"\n") + 1):
            yield bytes(waiting[:end])
            del waiting[:end]
    yield bytes(waiting)


def _suggestions(products: pl.DataFrame) -> pl.DataFrame:
    suggested = pl.col("recommendations")
    ranked = products.filter(suggested.list.len() > 0).select(
        pl.col("item").alias("product"),
        pl.col("name").alias("product_name"),
        pl.int_ranges(1, suggested.list.len() + 1).alias("rank"),
        suggested,
        "version",
    )
    return ranked.explode("rank", "recommendations").unnest("recommendations")


def _cross_sells(products: pl.DataFrame) -> pl.DataFrame:
    """A product without suggestions keeps its row, so that an import clears its old ones."""
    ids = pl.element().struct.field("item").str.replace_all(",", r"\,", literal=True)
    joined = pl.col("recommendations").list.eval(ids).list.join(",")
    return products.select(product="item", cross_sells=joined)
