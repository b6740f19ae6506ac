"""What the text of an id or a quantity means. Callers pass each distinct value once."""

from collections.abc import Sequence

import polars as pl

from boughtwith.miner.baskets.item_ids import INVISIBLE, NO_ITEM_ID, clean_item_id
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.customer_ids import clean_customer_id

CELL_ERROR = r"#(?:N/A|(?:REF|VALUE|NUM|NULL|DIV/0|SPILL|CALC)!|NAME\?)"
"""What a spreadsheet shows for a formula that failed."""
CLOCK, MIDNIGHT = r"\d:\d\d|^\s*\d{9}", r"[T ]0?0:00(:00)?([^:]|$)"
"""A time of day, and the one that a date alone is often written with."""
TOTALS = (
    r"(?i)^\s*((grand|sub|sous|overall)[ -]?)?"
    r"(totals?|total(e|es|en)|totaa?l|sum|(gesamt|zwischen)?summe|gesamt(ergebnis)?|somme|suma)"
    r"( (general|général|geral))?\s*:?\s*$"
)
"""The caption of a row of sums."""
_STATUS = r"(?i)^\s*(wc-|(order|payment|bestellung|commande|pedido|ordine|bestelling)[ _])?"
_CANCELLED = (
    rf"{_STATUS}((customer|buyer|seller|user|admin|system|auto)[ _-]?)?"
    r"((cancell?ed|storniert|annul[ée]e?|(cancel|anul)ad[oa]|annullat[oa]|geannuleerd)(\b|_|by)"
    r"|(cancel|cancellation|void|voided|trash|storno|abgebrochen|cancellat[oa])\s*$)"
)
_UNPAID = (
    rf"{_STATUS}(failed|pending([ _-]payment)?|on[ _-]?hold|(checkout-)?draft|unpaid|declined"
    r"|awaiting[ _-]payment|(zahlung )?ausstehend|unbezahlt|fehlgeschlagen|in wartestellung|entwurf"
    r"|en attente( de paiement)?|attente paiement|[ée]chou[ée]e?|impay[ée]e?|brouillon"
    r"|pendiente( de pago)?|en espera|fallid[oa]|borrador|(pagamento )?pendente|falhad[oa]"
    r"|aguardando pagamento|malsucedido|rascunho|in attesa( di pagamento)?|in sospeso|fallit[oa]"
    r"|bozza|wachtend op betaling|in afwachting( van betaling)?|in de wacht|onbetaald|mislukt"
    r"|concept)\s*$"
)
_NOT_CANCELLED = (
    r"(?i)^\s*(|0[-0:., ]*|f|false|falsch|faux|falso|onwaar|n|no|nein|non|n[ãa]o|nee|-"
    rf"|n/?a|nan|nat|null|none|\\n|{CELL_ERROR})\s*$"
)
_UNSEEN = rf"[\s{INVISIBLE}]*"

# Programs write these for an empty cell. A product may be called "null", but no order is.
NO_VALUE = [*NO_ITEM_ID, "NULL", "NaN", "nan", "<NA>", "(not set)"]
NO_ORDER_ID = [*NO_VALUE, "null", "N/A", "n/a", "NA", "None", "undefined", "(none)", "(other)", "-"]


def says_cancelled(status: pl.Expr) -> pl.Expr:
    return status.str.contains(_CANCELLED)


def says_unpaid(status: pl.Expr) -> pl.Expr:
    """Unlike a cancelled order, this one may yet become a sale."""
    return status.str.contains(_UNPAID)


def is_filled(cell: pl.Expr) -> pl.Expr:
    return ~cell.str.contains(f"^{_UNSEEN}$")


def marks_cancelled(cell: pl.Expr) -> pl.Expr:
    """Whether a cell under a name such as `Cancelled at` holds a yes or a time."""
    return ~cell.str.contains(_NOT_CANCELLED)


def are_whole_numbers(ids: pl.Series) -> bool:
    return bool(ids.str.contains(rf"^{_UNSEEN}(\d+(\.0)?)?{_UNSEEN}$").all())


def trimmed(ids: pl.Series, missing: Sequence[str]) -> pl.Series:
    ids = ids.str.strip_chars()
    is_missing = ids.is_in(missing)
    return ids.set(is_missing, None) if is_missing.any() else ids


def clean_ids(
    ids: pl.Series, missing: Sequence[str] = ("",), *, non_numeric: bool = False
) -> pl.Series:
    """Trim ids, make `missing` ones null, and undo or refuse what a spreadsheet did to them.

    `non_numeric` says that the column has other ids than these, not all of them whole numbers.
    """
    ids = trimmed(ids, missing)
    if not ids.str.contains(r"[.,]\d|#[A-Z]").any():
        return ids
    if len(errors := ids.str.extract(rf"(?:^|\|)({CELL_ERROR})(?:$|\|)").drop_nulls()):
        raise InputError(
            f"a spreadsheet's error {errors[0]} stands in place of an id; correct or empty its cell"
        )
    if (
        rounded := ids.filter(ids.str.contains(r"^\d[.,]\d+[Ee]\+[1-9]\d$|^\d\.\d{15}E\+0\d$"))
    ).len():
        raise InputError(
            f"the id {rounded[0]!r} was rounded by a spreadsheet; export its column as text"
        )
    # Whole numbers that passed through floating point. Among other ids, "2.0" may be meant.
    return ids if non_numeric or not are_whole_numbers(ids) else ids.str.strip_suffix(".0")


def clean_item_ids(
    ids: pl.Series, missing: Sequence[str] = NO_ITEM_ID, *, non_numeric: bool = False
) -> pl.Series:
    # Printable ASCII needs only trimming, so most ids never leave Polars.
    unusual = ids.str.contains("[^ -~]").arg_true()
    cleaned = pl.Series(map(clean_item_id, ids.gather(unusual)), dtype=pl.String)
    return clean_ids(ids.clone().scatter(unusual, cleaned), missing, non_numeric=non_numeric)


def clean_customer_ids(ids: pl.Series) -> pl.Series:
    """Null for a guest. Plain numbers never leave Polars, and other ids do so once each."""
    unusual = ids.filter(~ids.str.contains("^[1-9][0-9]*$")).unique()
    return ids.replace(unusual, pl.Series(map(clean_customer_id, unusual), dtype=pl.String))


def is_purchase(quantities: pl.Series) -> pl.Series:
    """Whether each quantity is above zero or empty. Null for one that is not a number.

    Only the sign matters, so it makes no difference whether 1.234 is about one or a thousand.
    """
    text = pl.first().str.normalize("NFKC").str.replace_all(r"[\s']", "").str.replace("−", "-")
    number = r"[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
    return (
        quantities.to_frame()
        .select(
            pl.when(text == "")
            .then(True)
            .when(text.str.contains(rf"^\+?{number}$"))
            .then(text.str.contains(r"^[^eE]*[1-9]"))
            .when(text.str.contains(rf"^(-{number}|{number}-|\({number}\))$"))
            .then(False)
        )
        .to_series()
    )
