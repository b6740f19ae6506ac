"""Which stored orders a file without order ids holds again, so that they keep their ids.

Equal baskets prove nothing, since any two months share some. A run of them in the same order does,
if it occurs once on each side. Such runs show which stretch of an earlier file this one covers, and
it replaces that stretch. Earlier rows beyond it stay, as with an export of the last 30 days.
"""

from typing import NamedTuple

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.large.external_sort import OrdersOnDisk
from boughtwith.miner.files.options import ReusedIds
from boughtwith.service.domain.made_up_ids import DIGEST, IS_MADE_UP, NUMBER, comparable

_NEARLY_ALL = 0.9
_FEWEST_ROWS = 3
"""A shorter run may be shared by chance."""
_LONGEST_RUN = 16
_VARIED = 20
"""Another file hardly holds every one of so many different baskets."""
_AFTER_ALL_IMPORTS = 2**32
_QUARTER_HOUR_MS, _DAY_MS = 900_000, 86_400_000
_KEY, _AT, _ORDER, _IMPORT = pl.col("key"), pl.col("at"), pl.col("order"), pl.col("import_id")


class Matched(NamedTuple):
    own: pl.Series
    sent: pl.Series
    """The id to send in place of each of the files' `own`."""
    dropped: pl.Series
    """Stored orders whose rows were corrected or taken out."""
    known: int
    """How many of the rows were there before."""


class _Overlap(NamedTuple):
    earlier: pl.DataFrame
    """The stretch that the file replaces, with `at` for each row that it holds."""
    is_sure: bool
    is_proven: bool = False
    """The two share runs, so that only the many changes leave a doubt."""


def match_files(orders: OrdersOnDisk, stored: pl.DataFrame, choice: ReusedIds | None) -> Matched:
    """Each file also meets those before it in the command, as if they had been imported."""
    time = pl.col("time").dt.epoch("ms")
    frames = (it.rename({"order_id": "order"}).filter(IS_MADE_UP) for it in orders.frames())
    parts = [comparable(frame, time) for frame in frames]
    own, sent, dropped = (stored["order"].clear() for _ in range(3))
    stored, known = stored.sort("time", "order"), 0
    for number, (digest, name) in enumerate(orders.without_ids.items() if parts else ()):
        if (rows := pl.concat(parts).filter(digest == DIGEST)).is_empty():
            continue
        ids, gone = _match_file(_in_earlier_zone(rows, stored), name, stored, choice)
        known += int(ids.is_in(stored["order"].implode()).sum())
        own, sent, dropped = own.append(rows["order"]), sent.append(ids), dropped.append(gone)
        import_id = _AFTER_ALL_IMPORTS + number
        rows = rows.with_columns(order=ids, import_id=import_id, source=pl.lit(name))
        stored = stored.filter(~_ORDER.is_in(ids.implode()))
        stored = pl.concat([stored, rows.with_columns(cancelled=False)], how="diagonal_relaxed")
        stored = stored.with_columns(pl.col("cancelled") | _ORDER.is_in(gone.implode()))
    return Matched(own, sent, dropped, known)


def _in_earlier_zone(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """With the times of an earlier edition, in case that was read in another time zone."""
    if rows["time"].has_nulls():
        return rows
    time, by = pl.col("time"), pl.col("by")
    near = time.is_between(rows["time"][0] - _DAY_MS, rows["time"][-1] + _DAY_MS)
    old = stored.filter(near, ~pl.col("cancelled")).sort("import_id", maintain_order=True)
    old, new = (it.select("time", key=pl.col("basket").hash()) for it in (old, rows))
    length = _telling_length(new) * _FEWEST_ROWS
    shared = _unique_runs(new, length).join(_unique_runs(old, length), "key").sort("at")
    shifts = shared.select("at", by=old["time"][shared["at_right"]] - new["time"][shared["at"]])
    shifts = shifts.filter(by.abs() < _DAY_MS, by % _QUARTER_HOUR_MS == 0)
    nearest = rows.with_row_index("at").join_asof(shifts, on="at", strategy="nearest")
    return rows.with_columns(time + nearest["by"].fill_null(0))


def _match_file(
    rows: pl.DataFrame, name: str, stored: pl.DataFrame, choice: ReusedIds | None
) -> tuple[pl.Series, pl.Series]:
    """The ids to send a file's `rows` under, and those of the stored orders that it drops."""
    is_dated = not rows["time"].has_nulls()
    key = pl.struct("basket", *["time"] * is_dated).hash()
    new = rows.select("time", key=key).with_row_index("at")
    length = _telling_length(new) * (1 if is_dated else _FEWEST_ROWS)
    runs, digest = _unique_runs(new, length), rows.select(DIGEST.first()).item()
    standing = stored.filter(~pl.col("cancelled")).with_columns(key=key)
    latest, found = dict(standing.group_by(DIGEST).agg(_IMPORT.max()).iter_rows()), []
    for (import_id, its_digest, source), old in standing.group_by(
        "import_id", DIGEST, "source", maintain_order=True
    ):
        is_named = its_digest == digest or f", {name}, " in f", {source}, "
        overlap = _by_runs(old, new, runs, length, is_named)
        if not overlap and import_id == latest[its_digest]:  # The others are no whole files.
            overlap = _by_ends(old, new, runs, is_named)
        found += [overlap] if overlap else []
    found = _without_lookalikes(found)
    if choice != "join":
        sure = [one for one in found if one.is_sure]
        if doubts := [one for one in found if not one.is_sure and (one.is_proven or not sure)]:
            raise _unclear(name, doubts[0].earlier)
        found = sure
    if not found:
        return rows["order"], rows["order"].clear()
    earlier = pl.concat(one.earlier for one in found)
    earlier = pl.concat([_left_behind(standing, earlier, new), earlier])
    kept = earlier.drop_nulls("at").unique("at", keep="last", maintain_order=True)
    ids = new.select("at").join(kept, "at", how="left", maintain_order="left").select("order")
    # Added rows are numbered on, past cancelled ones too, whose ids would never count again.
    first = earlier.select(DIGEST.last()).item()
    last = stored.filter(first == DIGEST).select(NUMBER.max()).item()
    number = (_ORDER.is_null().cum_sum().cast(pl.Int64) + last).cast(pl.String).str.zfill(10)
    sent = ids.select(_ORDER.fill_null(f"{first}-" + number)).to_series()
    if is_dated:  # Only ids can keep the order of rows that share a time.
        sent = rows.with_columns(order=sent).sort("time", "order")["order"]
    # Orders with the file's own ids come from reading it with other options.
    own = standing.filter(_ORDER.is_in(rows["order"].implode()))
    replaced = pl.concat([earlier["order"], own["order"]]).unique(maintain_order=True)
    return sent, replaced.filter(~replaced.is_in(sent.implode()))


def _without_lookalikes(found: list[_Overlap]) -> list[_Overlap]:
    """What an edition left behind is none of its own rows, though a few may look like those."""
    if not found:
        return found
    claims = pl.concat(one.earlier.with_columns(overlap=n) for n, one in enumerate(found))
    claims = claims.drop_nulls("at").with_columns(taken=_IMPORT.max().over(DIGEST, "at") > _IMPORT)
    shares = dict(claims.group_by("overlap").agg(pl.mean("taken")).iter_rows())
    return [one for n, one in enumerate(found) if 2 * shares.get(n, 0) < 1]


def _left_behind(standing: pl.DataFrame, earlier: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The file's rows among those that still earlier editions left, maybe too few for a run."""
    kin = standing.filter(
        DIGEST.is_in(earlier.select(DIGEST).to_series().implode()),
        ~_IMPORT.is_in(earlier["import_id"].implode()),
    )
    others = new.join(earlier, "at", how="anti", maintain_order="left")
    last = earlier.drop_nulls("at").filter(_IMPORT.max() == _IMPORT).sort(NUMBER)
    if not new["time"].has_nulls():
        kin = kin.filter(pl.col("time") < new["time"][-1])
    elif kin.filter(last.select(NUMBER.max()).item() < NUMBER).is_empty():
        # Rows are numbered as they come, which shows at which end the old ones stand.
        at = last["at"]
        others = others.filter(at.min() > _AT if at[0] <= at[-1] else at.max() < _AT)
    return _paired(kin, others).drop_nulls("at")


def _by_runs(
    old: pl.DataFrame, new: pl.DataFrame, runs: pl.DataFrame, length: int, is_named: bool
) -> _Overlap | None:
    shared = _unique_runs(old, length).join(runs, "key").sort("at")
    if shared.is_empty():
        return None
    (first, _, new_first), (last, _, new_last) = shared.row(0), shared.row(-1)
    # Where both go on beyond the runs, the rows there were corrected.
    start, stop = max(0, first - new_first), min(len(old), last + len(new) - new_last)
    # A row that was lost near an end would put that end just outside, and break the run there.
    was, now = old["key"], new["key"]
    if start <= length and was[0] == now[0] and not was[start:first].equals(now[:new_first]):
        start = 0
    ends_alike = was[last:stop].equals(now[new_last:])
    if len(old) - stop <= length and was[-1] == now[-1] and not ends_alike:
        stop = len(old)
    covered = shared["at"].diff().fill_null(length).clip(upper_bound=length).sum()
    if covered < _FEWEST_ROWS or 2 * covered < stop - start:
        return None
    low, high = max(0, new_first - first), new_last + len(old) - last
    # An export that starts or ends within a day lacks some of its rows, wherever those stood.
    is_cut = pl.col("time").is_in(_cut_times(old, new).implode())
    is_cut &= old["time"][first] != old["time"][last]
    within = pl.int_range(pl.len()).is_between(start, stop, "left")
    earlier = _paired(old.filter(within | is_cut), new[low:high])
    earlier = earlier.filter(_AT.is_not_null() | ~is_cut)
    is_sure = earlier["at"].count() >= min(_NEARLY_ALL * len(earlier), len(earlier) - is_named)
    return _Overlap(earlier, is_sure, is_proven=True)


def _by_ends(
    old: pl.DataFrame, new: pl.DataFrame, runs: pl.DataFrame, is_named: bool
) -> _Overlap | None:
    """For files that are too short or too repetitive for runs, or that were sorted anew."""
    both = min(len(old), len(new))
    for end in (pl.DataFrame.head, pl.DataFrame.tail):
        if end(old, both)["key"].equals(end(new, both)["key"]):
            earlier = _paired(end(old, both), end(new, both))
            return _Overlap(earlier, is_sure=is_named and len(new) >= len(old))
    earlier = _paired(old, new.filter(_KEY.is_in(old["key"].implode())))
    held = earlier["at"].count()
    lacks_runs = len(old) < _VARIED or 2 * len(runs) < len(new)
    is_shuffled = held == len(old) and old["key"].n_unique() >= _VARIED
    if is_shuffled or (is_named and lacks_runs and 2 * held >= len(old)):
        return _Overlap(earlier, is_sure=False)
    return None


def _cut_times(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    times = new["time"].drop_nulls()
    ends = [*times.head(1), *times.tail(1)]
    cut = [end for end in ends if (times == end).sum() < (old["time"] == end).sum()]
    return pl.Series(cut, dtype=pl.Int64)


def _telling_length(rows: pl.DataFrame) -> int:
    """How long runs must be for nearly all of them to differ."""
    length = 1
    while length < _LONGEST_RUN and (
        (runs := _runs(rows, length))["key"].n_unique() < _NEARLY_ALL * len(runs)
    ):
        length *= 2
    return length


def _runs(rows: pl.DataFrame, length: int) -> pl.DataFrame:
    """The `key` of the run that starts `at` each row."""
    keys = rows["key"]
    for _ in range(1, length):
        keys = keys.hash()[:-1] ^ rows["key"].tail(max(0, len(keys) - 1))
    return keys.to_frame("key").with_row_index("at")


def _unique_runs(rows: pl.DataFrame, length: int) -> pl.DataFrame:
    return _runs(rows, length).filter(_KEY.is_unique())


def _paired(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Of equal rows, the first goes with the first, and so on."""
    old, new = (it.with_columns(repeat=_KEY.cum_count().over("key")) for it in (old, new))
    return old.join(new.drop("time"), ["key", "repeat"], how="left", maintain_order="left")


def _unclear(name: str, earlier: pl.DataFrame) -> InputError:
    return InputError(
        f"{name} has no order ids, and repeats {earlier['at'].count():,} of {len(earlier):,} "
        f"baskets from {earlier['source'][0] or 'an earlier import'}, so nothing was sent. If it "
        'is a new edition of that, pass `reused_ids="join"`. If all its orders are other ones, '
        'pass `reused_ids="split"`'
    )
