"""Baskets from frames and sparse matrices, a column at a time, so that nothing is made dense.

pandas and SciPy are not imported: their objects are asked through their own methods.
"""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.miner.baskets.baskets import Baskets, item_id
from boughtwith.miner.errors import InputError


def from_lines(frame: Any, keys: Sequence[str], item: str, quantity: str | None) -> Baskets:
    columns = dict(_columns(frame))
    if not keys:
        raise InputError("basket must name at least one column")
    for name in [*keys, item] if quantity is None else [*keys, item, quantity]:
        if name not in columns:
            raise InputError(f"no column is named {name!r}; there are {list(columns)!r:.200}")
    codes, values = _factorized(columns[item])
    kept = codes >= 0
    if quantity is not None:
        kept &= ~(_quantities(columns[quantity]) <= 0)
    rows = np.zeros(len(codes), np.int64)
    for number, name in enumerate(keys):
        parts, texts = _factorized(columns[name])
        blank = [
            code for code, text in enumerate(texts) if isinstance(text, str) and not text.strip()
        ]
        if len(orphans := np.flatnonzero(kept & np.isin(parts, [-1, *blank]))):
            raise InputError(f"row {orphans[0]}, counting from 0, has an item but no {name!r}")
        rows = _factorized(pl.Series(rows * len(texts) + parts))[0] if number else parts
    return _baskets(rows[kept], codes[kept], values)


def from_columns(frame: Any) -> Baskets:
    columns = _columns(frame)
    bought = [_rows_above_zero(column) for _, column in columns]
    rows = np.concatenate([np.empty(0, np.int64), *bought])
    codes = np.repeat(np.arange(len(bought)), [len(part) for part in bought])
    return _baskets(rows, codes, [name for name, _ in columns])


def from_matrix(matrix: Any, ids: Iterable[object] | None) -> Baskets:
    if not hasattr(matrix, "tocsr") or matrix.ndim != 2:
        raise InputError(f"expected a 2-D SciPy sparse matrix, not {type(matrix).__name__}")
    width = matrix.shape[1]
    values = list(range(width) if ids is None else ids)
    if len(values) != width:
        raise InputError(f"the matrix has {width:,} columns, but there are {len(values):,} ids")
    # A copy, because comparing adds up repeated entries in place.
    rows, codes = (matrix.tocsr(copy=True) > 0).nonzero()
    return _baskets(rows, codes, values)


def _baskets(rows: Int64s, codes: Int64s, values: Iterable[object]) -> Baskets:
    """Row `rows[k]` holds `values[codes[k]]`. Values that read as the same id are one item."""
    texts = list(map(item_id, values))
    places = {text: place for place, text in enumerate(dict.fromkeys(filter(None, texts)))}
    items = np.array([places.get(text, -1) for text in texts], np.int64)[codes]
    cells = (rows.astype(np.int64) * len(places) + items)[items >= 0]
    cells.sort()
    rows, items = np.divmod(cells[np.diff(cells, prepend=-1) > 0], len(places))
    offsets = np.append(np.flatnonzero(np.diff(rows, prepend=-1)), len(rows))
    return Baskets(offsets, items.astype(np.int32), list(places))


def _columns(frame: Any) -> list[tuple[object, Any]]:
    if isinstance(frame, pl.DataFrame):
        return [(column.name, column) for column in frame]
    if hasattr(frame, "iloc") and frame.ndim == 2:
        return list(frame.items())
    raise InputError(f"expected a pandas or Polars DataFrame, not {type(frame).__name__}")


def _factorized(column: Any) -> tuple[Int64s, Sequence[object]]:
    """Each cell's place among the distinct values, or -1 if it is missing, and those values."""
    if not isinstance(column, pl.Series):
        try:
            codes, distinct = column.factorize()
        except TypeError:
            raise _nested(column) from None
        return codes, distinct.to_numpy()
    if column.dtype.is_nested():
        raise _nested(column)
    if column.dtype.is_float():
        column = column.fill_nan(None)
    distinct = column.drop_nulls().unique(maintain_order=True)
    places = distinct.to_frame("value").with_row_index("place")
    found = column.to_frame("value").join(places, on="value", how="left", maintain_order="left")
    # NumPy's floats keep their width, which tells `item_id` whether they are still exact.
    values: Any = distinct.to_numpy() if column.dtype.is_float() else distinct.to_list()
    return found["place"].cast(pl.Int64).fill_null(-1).to_numpy(), values


def _nested(column: Any) -> InputError:
    return InputError(f"column {column.name!r} must hold single values; for lists, use from_lists")


def _quantities(column: Any) -> Floats:
    """NaN where a cell is missing."""
    try:
        if isinstance(column, pl.Series):
            if not column.dtype.is_temporal():
                return column.cast(pl.Float64).to_numpy()
        elif column.dtype.kind not in "mM":
            return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        pass
    raise InputError(f"column {column.name!r} must hold numbers or booleans, not {column.dtype}")


def _rows_above_zero(column: Any) -> Int64s:
    if hasattr(column, "sparse") and column.dtype.subtype.kind in "biuf":
        cells = column.array
        filler = cells.fill_value  # which may be NA, neither above zero nor not
        if not (isinstance(filler, Real | np.bool_) and float(filler) > 0):
            return np.asarray(cells.sp_index.indices[cells.sp_values > 0], np.int64)
    return np.flatnonzero(_quantities(column) > 0)
