"""Times in their many spellings. Day and month are never guessed."""

from dataclasses import replace
from datetime import MAXYEAR, MINYEAR
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import NO_COLUMN, DateOrder, FileOptions

TIME = pl.Datetime("ms", "UTC")

_PLAIN_DATES = {r"^\d{4}-": "%Y-%m-%d", r"^\d{8}$": "%Y%m%d"}
_NAMED_DATES = {
    r"[A-Z]-\d\d$": "%d-%b-%y",
    r"[A-Z]-\d{4}$": "%d-%b-%Y",
    r"^[A-Z].*-\d{4}$": "%b-%d-%Y",
    r"^[A-Z]+-\d\d?-\d\d$": "%b-%d-%y",
}
_ORDERED_DATES: dict[DateOrder, dict[str, str]] = {
    "dmy": {r"-\d{4}$": "%d-%m-%Y", r"^\d\d?-\d+-\d\d$": "%d-%m-%y"},
    "mdy": {r"-\d{4}$": "%m-%d-%Y", r"^\d\d?-\d+-\d\d$": "%m-%d-%y"},
    "ymd": {r"^\d\d-\d\d-\d\d$": "%y-%m-%d"},
}
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"]
_DAY_MS = 86_400_000
_SPREADSHEET_1970 = 25_569


def parse_times(cells: pl.Series, options: FileOptions) -> pl.Series:
    """Each cell's instant, or null for an empty one. One file keeps to one date order."""
    try:
        ZoneInfo(options.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"`time_zone` {options.time_zone!r} is not a zone's name, such as Europe/Paris"
        ) from None
    cells = cells.str.strip_chars().replace("", None)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    times = _instants(distinct, options)
    if times.has_nulls():
        raise InputError(
            f"can't read the time {distinct.filter(times.is_null())[0]!r}"
            + (f' with `date_order="{options.date_order}"`' if options.date_order else "")
            + f"; correct it, or name another `time_column` ({NO_COLUMN!r} to do without)"
        )
    return cells.replace_strict(distinct, times, default=None, return_dtype=TIME)


def rough_times(cells: pl.Series, options: FileOptions) -> pl.Series:
    """Times as the file's clock shows them, for comparing. This never fails.

    What can't be read is null, and dates are read in the order that keeps them closest together.
    """
    cells = cells.str.strip_chars()
    distinct = cells.drop_nulls().unique()
    dates = dates_in(distinct)

    def misfit(order: DateOrder) -> tuple[int, int]:
        days = read_dates(dates, replace(options, date_order=order))[1].cast(pl.Int64)
        span = days.to_frame().select((pl.first().max() - pl.first().min()).fill_null(0))
        return days.null_count(), span.item()

    order = options.date_order or min(get_args(DateOrder), key=misfit)
    times = _instants(distinct, replace(options, date_order=order, time_zone="UTC"))
    return cells.replace_strict(distinct, times, default=None, return_dtype=TIME)


def dates_in(cells: pl.Series) -> pl.Series:
    """The distinct dates, still as text, from which `read_dates` can judge a whole file."""
    distinct = cells.unique(maintain_order=True).str.strip_chars().replace("", None)
    return _parts(distinct)["date"].drop_nulls().unique(maintain_order=True)


def _parts(cells: pl.Series) -> pl.DataFrame:
    """Each cell as a `date` and a `clock`, or as milliseconds in `serial` or `epoch`."""
    text = pl.first().str.normalize("NFKC")
    parts = cells.to_frame().select(text=text, cut=text.str.find(r"[Tt\s,]+\d{1,2}:\d\d"))
    text, cut, number = pl.col("text"), pl.col("cut"), pl.col("number")
    parts = parts.with_columns(
        number=text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    )
    serial = pl.when(number.is_between(20_000, 80_000)).then((number - _SPREADSHEET_1970) * _DAY_MS)
    seconds = pl.when(number.is_between(1e8, 1e10)).then(number * 1000)
    epoch = seconds.when(number.is_between(1e11, 1e13)).then(number)
    epoch = epoch.when(number.is_between(1e14, 1e16)).then(number / 1000)
    return parts.select(
        date=pl.when(serial.is_null() & epoch.is_null()).then(text.str.slice(0, cut)),
        clock=pl.when(cut.is_null()).then(pl.lit("00:00")).otherwise(text.str.slice(cut + 1)),
        serial=serial.round().cast(pl.Int64),
        epoch=epoch.round().cast(pl.Int64),
    )


def _instants(cells: pl.Series, options: FileOptions) -> pl.Series:
    """Dates and clocks are read apart, as there are far fewer of each than of their pairs."""
    parts = _parts(cells)
    dates = parts["date"].drop_nulls().unique(maintain_order=True)
    _, parsed = read_dates(dates, options)
    days = dates.to_frame().with_columns(day=parsed.cast(pl.Int64) * _DAY_MS)
    parts = parts.join(days, "date", "left", maintain_order="left")
    parts = parts.join(_clocks(parts["clock"].unique()), "clock", "left", maintain_order="left")

    day = pl.col("day")
    local = pl.coalesce(day + pl.col("local"), "serial").cast(pl.Datetime("ms"))
    # A time that falls in the hour skipped in spring is read as the hour after it.
    zoned = pl.coalesce(
        moment.dt.replace_time_zone(options.time_zone, ambiguous="earliest", non_existent="null")
        for moment in (local, local.dt.offset_by("1h"))
    )
    instant = pl.coalesce("epoch", day + pl.col("utc"), zoned.dt.epoch("ms"))
    return parts.select(_in_calendar(instant.cast(TIME))).to_series()


def _in_calendar(moment: pl.Expr) -> pl.Expr:
    """Null for a year that Polars can hold but Python can't, such as 0000."""
    return pl.when(moment.dt.year().is_between(MINYEAR, MAXYEAR)).then(moment)


def _clocks(clocks: pl.Series) -> pl.DataFrame:
    """Milliseconds from midnight: in `utc` for a clock with an offset, or else in `local`."""
    tidy = pl.col("clock").str.to_uppercase().str.replace_all(r"[\s,]", "")
    text = "1970-01-01 " + tidy.str.replace(r"(UTC|GMT)$", "Z")

    def read(offset: str) -> pl.Expr:
        attempts = (text.str.to_datetime(f"%F {form}{offset}", strict=False) for form in _CLOCKS)
        return pl.coalesce(attempts).dt.epoch("ms")

    return clocks.to_frame().with_columns(local=read(""), utc=read("%#z"))


def read_dates(dates: pl.Series, options: FileOptions) -> tuple[DateOrder, pl.Series]:
    """Read the dates in the one order of day, month and year that suits them all."""
    tidy = dates.str.to_uppercase().str.replace_all(r"[-/.,\s]+", "-")
    tidy = tidy.str.replace(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*-", "")
    tidy = tidy.str.replace(r"([A-Z]{3})[A-Z]+", "$1")

    def read(order: DateOrder) -> pl.Series:
        formats = [*_PLAIN_DATES.items(), *_NAMED_DATES.items(), *_ORDERED_DATES[order].items()]
        date = pl.first()
        attempts = (
            pl.when(date.str.contains(shape)).then(date).str.to_date(form, strict=False)
            for shape, form in formats
        )
        return tidy.to_frame().select(_in_calendar(pl.coalesce(attempts))).to_series()

    orders = [options.date_order] if options.date_order else get_args(DateOrder)
    readings = {order: read(order) for order in orders}
    fewest = min(days.null_count() for days in readings.values())
    (order, days), *others = ((o, d) for o, d in readings.items() if d.null_count() == fewest)
    for other_order, other in others:
        if (differ := (days != other).arg_true()).len():
            at = differ[0]
            raise InputError(
                f"the date {dates[at]!r} may be {days[at]:%Y-%m-%d} or {other[at]:%Y-%m-%d}; "
                f'pass `date_order="{order}"` for the first, or `date_order="{other_order}"`'
            )
    return order, days
